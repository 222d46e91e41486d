"""A record's rows, as a table in HTML."""

import math

from ulplab_plots.prose import html
from ulplab_plots.records import Row, number, outcome, printable

HEADINGS = (
    "subject",
    "format",
    "params",
    "results",
    "max ULP",
    "max abs",
    "misrounded",
    "special",
    "verdict",
    "note",
)


def _figure(value: float | str | None) -> str:
    return "" if math.isnan(number(value)) else f"{number(value):.4g}".replace("inf", "∞")


def params_text(row: Row) -> str:
    params = row["params"].items()
    return " ".join(f"{printable(key)}={printable(value, 60)}" for key, value in params if "hash" not in key)


def _row(row: Row) -> str:
    details = row["details"]
    status = details.get("status") if details.get("status") != "solved" else None
    notes = (
        row.get("reason"),
        status,
        details.get("step") and f"step {details['step']}",
        details.get("expected_because"),
        details.get("observed"),
        details.get("diagnosis"),
        *(f"same {match['kind']} as {match['name']}" for match in details.get("matches", [])[:1]),
        (audit := details.get("tolerance", {}).get("audit")) and f"tolerance {audit.replace('_', ' ')}",
    )
    verdict = "fail (expected)" if outcome(row) == "expected" else outcome(row).replace("_", " ")
    count = f"{row['count']:,}" + ("" if row.get("exhaustive") else " (a sample)")
    figures = [
        count,
        _figure(row["max_ulp"]),
        _figure(row["max_abs"]),
        f"{row['misrounded']:,}",
        f"{row['special_mismatches']:,}",
    ]
    cells = [
        row["subject"],
        row["format"],
        params_text(row),
        *(figures if row["count"] else [""] * 5),
        verdict,
        "; ".join(map(str, filter(None, notes))),
    ]
    line = "".join(f"<td>{html(printable(cell))}</td>" for cell in cells)
    return f'<tr class="{outcome(row)}">{line}</tr>\n'


def table_html(rows: list[Row]) -> str:
    head = "".join(f"<th>{heading}</th>" for heading in HEADINGS)
    return f'<div class="scroll"><table><tr>{head}</tr>\n{"".join(map(_row, rows))}</table></div>'
