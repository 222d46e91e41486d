"""Known breaks of documented bounds. Only one that holds however its bound is read counts as a finding."""

from ulplab_plots.chapters.statement import Statement
from ulplab_plots.prose import apart, code, counted, listed
from ulplab_plots.records import Record, Row, broken, grouped, number, printable

MEASURES = {"abs": "absolute error", "rel": "relative error", "ulp": "ULP error", "steps": "steps"}
FINDING, CONDITIONAL, UNSTATED = range(3)


def _known(row: Row) -> list[Row]:
    return [bound for bound in broken(row) if bound.get("known")]


def _standing(bound: Row) -> int:
    if "reading" not in bound:
        return UNSTATED
    return FINDING if bound["reading"] is None else CONDITIONAL


def _decisive(row: Row) -> Row:
    """A row is a finding if any of its bounds is, and rests on a reading only if all of them do."""
    return min(_known(row), key=lambda bound: (FINDING, UNSTATED, CONDITIONAL).index(_standing(bound)))


def _evidence(row: Row, bound: Row) -> str:
    if row["details"].get("observed"):
        return printable(row["details"]["observed"])
    if wrong := bound.get("special_mismatches"):
        witness = bound["special_mismatch"]
        text = counted(wrong, "result is", "results are") + " wrongly NaN or infinite, or wrongly finite"
        text += f", such as {code(witness['got'])} for {code(witness['rounded'])}"
    else:
        witness = bound.get("witness")
        observed, limit = number(bound["observed"]), number(bound["limit"])
        text = (
            f"{MEASURES.get(bound['measure'], printable(bound['measure']))} {apart(observed, limit)} "
            f"against {apart(limit, observed)}"
        )
        text += f" on {printable(bound['domain'])}" * (bound["domain"] != "all")
    return text + (f", at {code(','.join(witness['input']))}" if witness else "")


def _item(row: Row) -> str:
    bound = _decisive(row)
    name = f"{code(row['subject'])} {'to' if row['subject'].startswith('from ') else 'in'} "
    name += printable(row["format"]) + ", saturating" * bool(row["params"].get("saturate"))
    text = f"{name}: {_evidence(row, bound)}."
    if _standing(bound) == CONDITIONAL:
        readings = dict.fromkeys(printable(known["reading"], 500).rstrip(".") for known in _known(row))
        return f"{text} This is a break only if {', or if '.join(readings)}."
    return "Finding: " * (_standing(bound) == FINDING) + text


def known_breaks(record: Record) -> Statement | None:
    rows = sorted((row for row in record.rows if _known(row)), key=lambda row: _standing(_decisive(row)))
    if not rows:
        return None
    words = {
        FINDING: ("is a finding (a break on every reading)", "are findings (breaks on every reading)"),
        CONDITIONAL: ("is a break only on a certain reading", "are breaks only on a certain reading"),
        UNSTATED: (
            "is not counted as a finding, as the record does not say if it holds on every reading",
            "are not counted as findings, as the record does not say if they hold on every reading",
        ),
    }
    groups = grouped(rows, lambda row: _standing(_decisive(row)))
    parts = listed(counted(len(members), *words[standing]) for standing, members in groups.items())
    text = f"Of {len(rows):,} known breaks of a bound, {parts}."
    if len(groups) == 1:
        one, many = words[next(iter(groups))]
        text = f"The {counted(len(rows), 'known break')} of a bound {one if len(rows) == 1 else many}."
    if record.experiment == "math" and not record.environment.get("libm"):
        text += " NVIDIA calls its tables “not guaranteed”."
    return Statement(record, text, items=list(map(_item, rows)))
