"""A user's own outputs, as judge and compare found them."""

from ulplab_plots.chapters.statement import Chapter, Statement, each
from ulplab_plots.prose import OUTCOMES, code, figure, listed, outcomes, ulp_error, ulps
from ulplab_plots.records import Record, Row, number, outcome, printable

MOST_RECORDS = 4
MOST_ROWS = 5


def _urgency(row: Row) -> tuple[int, float]:
    return -list(OUTCOMES).index(outcome(row)), ulp_error(row) if row["count"] else 0


def _output(row: Row) -> str:
    details = row["details"]
    text = f"{code(row['subject'])} {OUTCOMES[outcome(row)][0]}"
    if missing := details.get("missing"):
        return f"{text}: it is missing from {printable(missing).upper()}."
    if not row["count"]:
        cause = row.get("reason") or (details.get("status") and f"the system is {details['status']}")
        return f"{text}: {printable(cause)}." if cause else f"{text}."
    text += ": its error" if row["count"] == 1 else f": its largest error in {row['count']:,} elements"
    text += f" is {ulps(row)}"
    text += (
        "."
        if row["max_abs"] is None or row["special_mismatches"]
        else f", or {figure(number(row['max_abs']))} absolute."
    )
    if row["verdict"] == "fail":
        for match in details.get("matches", [])[:1]:
            same = "bits" if match["kind"] == "bits" else "size of error"
            text += f" It has the same {same} as a replay with {printable(match['name'])}."
    tolerance = details.get("tolerance", {})
    if tolerance.get("audit") and tolerance.get("rejects"):
        text += f" The given tolerance is too tight: it rejects {printable(tolerance['rejects'][0])}."
    if tolerance.get("audit") and tolerance.get("accepts"):
        text += f" The given tolerance is too loose: it accepts {printable(tolerance['accepts'][0])}."
    return text


def _figure_name(record: Record, row: Row) -> str:
    if record.experiment == "judge":
        return f"diagnosis-{row['format']}"
    if len(record.measured) > 1:
        return "tensors"
    return "histogram" if row["count"] > 1 else ""  # One element's histogram adds nothing to the sentence.


def _outputs(record: Record) -> Statement | None:
    rows = sorted(record.rows, key=_urgency, reverse=True)
    if not record.measured:
        return None
    params = record.measured[0]["params"]
    truth = (
        f"the exact {printable(params['op'])}"
        if record.experiment == "judge"
        else code(params.get("input", "WANT"))
    )
    name, weight = _figure_name(record, rows[0]), (_urgency(rows[0])[0], sum(row["count"] for row in rows))
    if len(rows) == 1:
        return Statement(record, f"Against {truth}, {_output(rows[0])}", name, weight)
    items = list(map(_output, rows[:MOST_ROWS]))
    if len(rows) > MOST_ROWS:
        items.append(f"The record's table has the other {len(rows) - MOST_ROWS:,}.")
    return Statement(
        record,
        f"Of {len(rows):,} outputs set against {truth}, {listed(outcomes(rows))}.",
        name,
        weight,
        items=items,
    )


def chapter(records: list[Record]) -> Chapter:
    return Chapter(
        "Outputs", "Are these outputs as accurate as they should be?", each(records, _outputs)[:MOST_RECORDS]
    )
