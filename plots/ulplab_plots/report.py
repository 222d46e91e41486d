"""One HTML file that needs no other."""

import base64
import math
import shlex
from collections import Counter
from dataclasses import dataclass
from html import escape

from ulplab_plots.records import Record, Row, number, outcome, printable

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; background: white; }
body { max-width: 1040px; margin: 2em auto; padding: 0 1em; }
h2 { border-top: 1px solid #ccc; margin-top: 2em; padding-top: 1em; }
img { display: block; max-width: 100%; margin: 1.5em 0; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: .2em .7em; text-align: left; border-bottom: 1px solid #e6e6e6; }
code { background: #f0f0f0; padding: .1em .3em; overflow-wrap: anywhere; }
summary { cursor: pointer; }
.fail, .recorded { color: #a33f00; font-weight: 600; }
.skipped { color: #666; }
"""
OUTCOMES = ("pass", "no_bound", "expected", "fail", "undecided", "skipped")


@dataclass(frozen=True)
class Image:
    title: str
    kind: str  # Its media type.
    data: bytes


@dataclass(frozen=True)
class Section:
    name: str
    record: Record
    images: list[Image]


def _text(value: object, most: int = 200) -> str:
    return escape(printable(value, most))


def _figure(value: float | str | None) -> str:
    return "" if math.isnan(number(value)) else f"{number(value):.4g}".replace("inf", "∞")


def _table(headings: list[str], lines: list[tuple[str, list[str]]]) -> str:
    """Each line has a class, and cells that are HTML already."""
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join(
        f'<tr class="{kind}">{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>\n' for kind, cells in lines
    )
    return f'<div class="scroll"><table><tr>{head}</tr>\n{body}</table></div>'


def _row(row: Row) -> tuple[str, list[str]]:
    details = row["details"]
    params = " ".join(
        f"{key}={printable(value, 60)}" for key, value in row["params"].items() if "hash" not in key
    )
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
        params,
        *(figures if row["count"] else [""] * 5),
        verdict,
        "; ".join(map(str, filter(None, notes))),
    ]
    return outcome(row), [_text(cell) for cell in cells]


def section_html(section: Section) -> str:
    record = section.record
    facts = ", ".join(
        f"{key} {record.environment[key]}" for key in ("mpfr", "commit", "seed") if key in record.environment
    )
    headings = [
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
    ]
    sources = [
        f"data:{image.kind};base64,{base64.b64encode(image.data).decode()}" for image in section.images
    ]
    images = [
        f'<img alt="{_text(image.title)}" src="{source}">'
        for image, source in zip(section.images, sources, strict=True)
    ]
    unfolded = " open" if not images or any(outcome(row) == "fail" for row in record.rows) else ""
    return f"""<h2 id="{section.name}">{_text(section.name)}</h2>
<p><span class="{"recorded" if record.recorded else ""}">{_text(record.origin)}</span> ({_text(facts)})<br>
<code>{_text(shlex.join(["ulplab", *record.command]), 500)}</code></p>
{"".join(images)}
<details{unfolded}><summary>The rows ({len(record.rows):,})</summary>
{_table(headings, list(map(_row, record.rows)))}</details>
"""


def report_html(sections: list[Section], bodies: list[str]) -> str:
    lines = []
    for section in sections:
        counts = Counter(map(outcome, section.record.rows))
        link = f'<a href="#{section.name}">{_text(section.name)}</a>'
        kind = "fail" if counts["fail"] else "recorded" * section.record.recorded
        lines.append(
            (kind, [link, _text(section.record.origin), *(str(counts[key] or "") for key in OUTCOMES)])
        )
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>ulplab report</title><style>{STYLE}</style></head><body>
<h1>ulplab report</h1>
<p>A ULP error is the distance from the exact result, in units of the last place: a correctly rounded result
has at most 0.5. The table counts each record's rows by verdict. An expected failure is a known finding, or a
breakdown that the run set out to show.</p>
{_table(["record", "device", *(key.replace("_", " ") for key in OUTCOMES)], lines)}
{"".join(bodies)}</body></html>
"""
