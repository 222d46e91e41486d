"""Conformance to IEEE 754, and the formats."""

from ulplab_plots.chapters.findings import known_breaks
from ulplab_plots.chapters.statement import Chapter, Statement, best, each
from ulplab_plots.prose import code, counted, coverage, listed, ulp_error, ulps
from ulplab_plots.records import Record, Row, grouped, printable

BIT_FOR_BIT = {"accuracy": "the basic operations", "conversions": "conversions", "integers": "conversions"}
FAULTS = ("misrounded", "special_mismatches", "flushed", "wrong_zero_signs")


def _kind(row: Row) -> str:
    """A conversion by way of f32 is there to show double rounding, and is not meant to match MPFR."""
    return "double rounding" if "by way of" in row["subject"] else printable(row["params"]["check"])


def _agreement(rows: list[Row], what: str) -> str:
    """From the counts and not the verdicts, which a user's own bound can loosen."""
    wrong = sum(any(row[fault] for fault in FAULTS) for row in rows)
    equal = [row for row in rows if not any(row[fault] for fault in (*FAULTS, "undecided"))]
    checks = f"{counted(len(rows), 'check')} of {what}"
    text = f"Of {checks}, {counted(len(equal), 'matches', 'match')}"
    text = (f"All {checks} match" if len(equal) == len(rows) > 1 else text) + " MPFR bit for bit"
    text += f", {coverage(equal)}" if equal else ""
    return text + (f"; {counted(wrong, 'does', 'do')} not." if wrong else ".")


def _checks(record: Record) -> Statement | None:
    rows = [row for row in record.measured if "check" in row["params"]]
    if not rows:
        return None
    kinds = grouped(rows, lambda row: BIT_FOR_BIT.get(_kind(row)))
    answer = [_agreement(members, what) for what, members in kinds.items() if what]
    rest = []
    if others := kinds.get(None):
        passed = counted(sum(row["verdict"] == "pass" for row in others), "passes", "pass")
        rest.append(f"Of {counted(len(others), 'check')} of {listed(grouped(others, _kind))}, {passed}.")
    if skipped := len(record.rows) - len(rows):
        rest.append(f"Another {counted(skipped, 'was', 'were')} skipped.")
    text, aside = (answer, rest) if answer else (rest, [])
    return Statement(record, " ".join(text), weight=(len(rows),), aside=" ".join(aside))


def _approximations(record: Record) -> Statement | None:
    parts = []
    for work, unit in (("terms", "term"), ("steps", "Newton step")):
        rows = [row for row in record.measured if work in row["params"]]
        for subject, curve in grouped(rows, lambda row: row["subject"]).items():
            least = min(curve, key=ulp_error)
            parts.append(
                f"{ulps(least)} for the {printable(subject)} ({counted(least['params'][work], unit)})"
            )
    if not parts:
        return None
    rows = [row for row in record.measured if row["params"].keys() & {"terms", "steps"}]
    text = f"The largest error of an approximation, {coverage(rows)}, comes down to {listed(parts)}."
    return Statement(record, text, "approximations", (len(rows),))


def _formats(record: Record) -> Statement | None:
    rows = [row for row in record.measured if row["subject"] == "format"]
    if not rows:
        return None
    rows.sort(key=lambda row: row["details"]["precision"])
    least, most = (
        f"{counted(row['details']['precision'], 'bit')} in {printable(row['format'])}"
        for row in (rows[0], rows[-1])
    )
    text = f"By their parameters, the precision of {len(rows)} formats runs from {least} to {most}."
    return Statement(record, text if len(rows) > 1 else f"The precision is {least}.", "formats", (len(rows),))


def _shown(record: Record) -> Statement | None:
    rows = [row for row in record.measured if row["subject"] == "show"]
    if not rows:
        return None
    params = rows[0]["params"]
    items = [f"{printable(row['format'])}: {code(row['details']['stored'])}" for row in rows]
    if "bits" in params:
        return Statement(record, f"The pattern {code(params['bits'])} stands for:", items=items)
    return Statement(record, f"{code(params['value'])} is stored as:", items=items)


def chapter(records: list[Record]) -> Chapter:
    checks = best(records, _checks)
    statements = [
        *checks,
        *each(records, known_breaks),
        *best(records, _approximations),
        *best(records, _formats),
        *best(records, _shown),
    ]
    question = "Does the arithmetic follow IEEE 754?" if checks else "What can each format hold?"
    return Chapter("IEEE", question, statements)
