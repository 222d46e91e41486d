"""One HTML file that needs no other: the overview, the chapters, and every record folded beneath them."""

import base64
import shlex
from dataclasses import dataclass
from itertools import groupby

from ulplab_plots.chapters import EXPERIMENTS, chapters
from ulplab_plots.chapters.statement import Chapter, Statement
from ulplab_plots.overview import overview_html, tally
from ulplab_plots.prose import code, html
from ulplab_plots.records import Record, printable, reading
from ulplab_plots.table import table_html

MOST_FIGURES = 2  # In a chapter.
STYLE = """
body { font: 16px/1.55 system-ui, sans-serif; color: #1a1a1a; background: white; }
body { max-width: 1040px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere; }
p, li { max-width: 50em; }
li { margin: .25em 0; }
ul { margin: .4em 0; padding-left: 1.3em; }
a { color: #005a8d; }
nav a { display: inline-block; margin: .2em 1.2em .2em 0; }
section { border-top: 1px solid #ccc; margin-top: 2.5em; padding-top: 1.2em; }
h2 { margin: 0 0 .6em; line-height: 1.25; }
.topic { margin: 0; color: #555; font-size: 13px; letter-spacing: .08em; text-transform: uppercase; }
.answer { font-size: 18px; max-width: 44.5em; }
.statement { margin: 1.1em 0; }
.statement p { margin: .5em 0; }
.source { max-width: none; margin: .3em 0; color: #555; font-size: 13px; }
.alarm, .calm { max-width: none; margin: 1em 0; border-left: 4px solid; }
.alarm { padding: .1em 1em; border-color: #a33f00; background: #fdf1e8; }
.calm { padding: .5em 1em; border-color: #007a59; background: #edf8f4; }
figure { margin: 1.5em 0; }
img { display: block; max-width: 100%; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: .2em .7em; text-align: left; border-bottom: 1px solid #e6e6e6; overflow-wrap: normal; }
code { background: #f0f0f0; padding: .05em .25em; font-size: .88em; }
.whole { white-space: nowrap; }
summary { cursor: pointer; padding: .35em 0; }
section > details { border-bottom: 1px solid #e6e6e6; }
details:target > summary { background: #fff7d6; }
.fail, .undecided, .recorded { color: #a33f00; font-weight: 600; }
.skipped { color: #666; }
@media (max-width: 600px) { body { margin: 1em auto; } .answer { font-size: 17px; } }
"""


@dataclass(frozen=True)
class Image:
    name: str
    title: str
    kind: str  # Its media type.
    data: bytes


@dataclass(frozen=True)
class Section:
    name: str  # It is safe in HTML.
    record: Record
    images: list[Image]


class Gallery:
    """It embeds each image once, and links to that place afterwards."""

    def __init__(self) -> None:
        self._anchors: dict[bytes, str] = {}

    def show(self, image: Image) -> str:
        if image.data in self._anchors:
            return f'<p>Shown above: <a href="#{self._anchors[image.data]}">{html(image.title)}</a></p>'
        # No record's name has a colon, so none can take this anchor.
        anchor = self._anchors[image.data] = f"figure:{len(self._anchors) + 1}"
        source = f"data:{image.kind};base64,{base64.b64encode(image.data).decode()}"
        return f'<figure id="{anchor}"><img alt="{html(image.title)}" src="{source}"></figure>\n'


def _origin(record: Record) -> str:
    return f'<span class="{"recorded" * record.recorded}">{html(record.origin)}</span>'


def _anchor(chapter: Chapter) -> str:
    return "chapter:" + chapter.topic.lower().replace(" ", "-")


def _statement_html(statement: Statement, leads: bool) -> str:
    mark = '<span class="recorded">RECORDED:</span> ' * statement.record.recorded
    items = "".join(f"<li>{html(item)}</li>" for item in statement.items)
    aside = statement.aside and f"<p>{mark}{html(statement.aside.strip())}</p>"
    text = f'<p class="{"answer" * leads}">{mark}{html(statement.text)}</p>'
    return text + aside + (items and f"<ul>{items}</ul>")


def _chapter_html(chapter: Chapter, sections: dict[Record, Section], gallery: Gallery) -> str:
    parts = []
    shown: list[Image] = []
    for record, group in groupby(chapter.statements, lambda statement: statement.record):
        statements, section = list(group), sections[record]
        text = "".join(_statement_html(said, said is chapter.statements[0]) for said in statements)
        source = f'<p class="source">{_origin(record)} · <a href="#{section.name}">{section.name}</a></p>'
        parts.append(f'<div class="statement">{text}{source}</div>\n')
        for said in statements:
            image = next((image for image in section.images if image.name == said.figure), None)
            if image and len(shown) < MOST_FIGURES:
                shown.append(image)
                parts.append(gallery.show(image))
    return f"""<section id="{_anchor(chapter)}"><p class="topic">{chapter.topic}</p>
<h2>{chapter.question}</h2>
{"".join(parts)}</section>
"""


def _record_html(section: Section, gallery: Gallery, unfolded: bool) -> str:
    record = section.record
    environment = record.environment
    facts = ", ".join(f"{key} {environment[key]}" for key in ("mpfr", "commit", "seed") if key in environment)
    with reading(record):
        command = code(shlex.join(["ulplab", *record.command]) if record.command else "import ulplab", 500)
        table = table_html(record.rows)
    state = " open" * (unfolded or bool(record.alarming))
    kind = "fail" if record.alarming else "recorded" * record.recorded
    return f"""<details id="{section.name}"{state}><summary><span class="{kind}">{section.name}</span>
<span class="source">{tally(record.rows)}</span></summary>
<p class="source">{_origin(record)} ({html(printable(facts))})</p><p>{html(command)}</p>
{"".join(map(gallery.show, section.images))}{table}</details>
"""


def _place(section: Section) -> tuple[bool, bool, int]:
    record = section.record
    return not record.alarming, record.recorded, [*EXPERIMENTS, record.experiment].index(record.experiment)


def report_html(sections: list[Section]) -> str:
    by_record = {section.record: section for section in sections}
    written = chapters(list(by_record))
    gallery = Gallery()
    body = "".join(_chapter_html(chapter, by_record, gallery) for chapter in written)
    records = "".join(_record_html(section, gallery, not written) for section in sorted(sections, key=_place))
    links = "".join(f'<a href="#{_anchor(chapter)}">{chapter.topic}</a>' for chapter in written)
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>ulplab report</title><style>{STYLE}</style></head><body>
<h1>ulplab report</h1>
{overview_html({record: section.name for record, section in by_record.items()})}
<p>A ULP error is the distance from the exact result, in units of the last place: a correctly rounded result
has at most 0.5.</p>
<nav>{links}<a href="#chapter:records">Every record</a></nav>
{body}<section id="chapter:records"><h2>Every record</h2>
<p>Each has its command, its other figures and all of its rows. An expected failure is a known break of a
bound, or a breakdown that the run set out to show.</p>
{records}</section></body></html>
"""
