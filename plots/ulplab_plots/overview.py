"""The top of the report: what ran where, and whatever a reader must not miss."""

from ulplab_plots.prose import apart, code, counted, html, listed, outcomes
from ulplab_plots.records import Record, Row, grouped, number, outcome, printable, reading
from ulplab_plots.table import params_text

MOST_ROWS = 5  # Of one record. Its table, which is then unfolded, has them all.


def _cause(row: Row) -> str:
    details = row["details"]
    if details.get("status", "solved") != "solved":
        return printable(details["status"]).replace("_", " ")
    for bound in row["bounds"]:
        observed, limit = number(bound["observed"]), number(bound["limit"])
        if bound["verdict"] == row["verdict"] and observed > limit:
            measure = printable(bound["measure"]).replace("_", " ")
            return f"{measure} {apart(observed, limit)} against a limit of {apart(limit, observed)}"
    if wrong := row["special_mismatches"]:
        return counted(wrong, "wrong NaN or infinity", "wrong NaNs or infinities")
    return ""


def _alarm(row: Row) -> str:
    verdict = "fails" if row["verdict"] == "fail" else "is undecided"
    params = f" ({params_text(row)})" if params_text(row) else ""
    cause = f": {_cause(row)}" if _cause(row) else ""
    return html(f"{code(row['subject'])} in {printable(row['format'])}{params} {verdict}{cause}.")


def _alarms(record: Record, name: str) -> str:
    rows = record.alarming
    with reading(record):
        items = list(map(_alarm, rows[:MOST_ROWS]))
    if len(rows) > MOST_ROWS:
        items.append(f'<a href="#{name}">And {len(rows) - MOST_ROWS:,} more.</a>')
    heading = f'<a href="#{name}">{name}</a>, {html(record.origin)}'
    return f"<p>{heading}</p><ul>{''.join(f'<li>{item}</li>' for item in items)}</ul>"


def _status(names: dict[Record, str]) -> str:
    found = [outcome(row) for record in names for row in record.rows]
    kinds = {
        "fail": ("row fails unexpectedly", "rows fail unexpectedly"),
        "undecided": ("row is undecided", "rows are undecided"),
    }
    if parts := [counted(found.count(kind), *words) for kind, words in kinds.items() if kind in found]:
        lists = "".join(_alarms(record, name) for record, name in names.items() if record.alarming)
        return f'<div class="alarm"><p><strong>{listed(parts)}.</strong></p>{lists}</div>'
    if set(found) <= {"skipped"}:
        return '<div class="alarm"><p><strong>Nothing was measured.</strong></p></div>'
    return '<p class="calm">No row fails unexpectedly, and none is undecided.</p>'


def tally(rows: list[Row]) -> str:
    return counted(len(rows), "row") + ": " * bool(rows) + ", ".join(outcomes(rows))


def overview_html(names: dict[Record, str]) -> str:
    """The names are those of the records' anchors."""
    lines = [
        f'<p class="source"><span class="{"recorded" * records[0].recorded}">{html(origin)}.</span> '
        f"{counted(len(records), 'record')}, {tally([row for record in records for row in record.rows])}.</p>"
        for origin, records in grouped(names, lambda record: record.origin).items()
    ]
    causes = (record.environment.get("gpu_unused") for record in names if not record.recorded)
    unused = [
        f'<div class="alarm"><p><strong>A GPU is present and was not used:</strong> {html(cause)}.</p></div>'
        for cause in dict.fromkeys(printable(cause, 1000).rstrip(".") for cause in causes if cause)
    ]
    return "\n".join([*unused, _status(names), *lines])
