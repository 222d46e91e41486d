"""The command line of ulplab-plot."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from ulplab_plots.figures import drawings
from ulplab_plots.records import BadInputError, Record, load, number, printable, reading
from ulplab_plots.report import Image, Section, report_html

VERSION = "0.1.0"  # A test holds it to the build's.
MEDIA = {"png": "image/png", "svg": "image/svg+xml"}
EXAMPLES = """examples:
  ulplab-plot records --out report
  ulplab-plot old.json new.json --out report --format svg"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ulplab-plot",
        description="Draw ulplab's records, and write one self-contained report.html.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"ulplab-plot {VERSION}")
    parser.add_argument("records", nargs="+", type=Path, metavar="RECORD_OR_DIR")
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="where the figures and the report go"
    )
    parser.add_argument("--format", choices=MEDIA, default="png", help="of the figures (default: png)")
    parser.add_argument(
        "--recorded",
        action="append",
        default=[],
        type=Path,
        metavar="RECORD",
        help="also show this record from another machine, marked as recorded",
    )
    return parser


def _fresh_name(text: str, taken: set[str]) -> str:
    """It is safe in a path and in HTML, whatever the record holds."""
    stem = re.sub(r"[^A-Za-z0-9_.]+", "-", text).strip("-.")[:100] or "record"
    name = stem
    for suffix in range(2, len(taken) + 2):
        if name.lower() not in taken:
            break
        name = f"{stem}-{suffix}"
    taken.add(name.lower())
    return name


def _files(records: list[Record], kind: str) -> dict[str, bytes]:
    files = {}
    sections = []
    taken: set[str] = set()
    for record in records:
        name = _fresh_name("recorded-" * record.recorded + record.path.stem, taken)
        images = []
        with reading(record):
            for drawing in drawings(record):
                images.append(Image(drawing.name, drawing.title, MEDIA[kind], drawing.figure.rendered(kind)))
                files[f"{_fresh_name(f'{name}-{drawing.name}', taken)}.{kind}"] = images[-1].data
        sections.append(Section(name, record, images))
    return files | {"report.html": report_html(sections).encode()}


def _intrinsic_lines(records: list[Record]) -> Iterator[str]:
    """What the terminal shows of the intrinsics, where no GPU here ran them."""
    for record in records:
        if not (record.recorded or record.environment.get("emulated")):
            continue
        rows = [
            row
            for row in record.measured
            if row["subject"].startswith("__") and row["details"].get("binades")
        ]
        if rows:
            yield record.origin + ":"
        for row in rows:
            parts = row["details"].get("regions") or [row | {"domain": "all inputs"}]
            figures = (
                f"{part['domain']}: {number(part['max_ulp']):.3g} ULP, abs {number(part['max_abs']):.3g}"
                for part in parts
            )
            yield "  " + printable(f"{row['subject']:<8} {'; '.join(figures)}")


def main(words: list[str]) -> int:
    arguments = _parser().parse_args(words)
    try:
        records = load(arguments.records) + load(arguments.recorded, recorded=True)
        if not records:
            raise BadInputError("these are all benchmarks' records, which have no errors in them")
        arguments.out.mkdir(parents=True, exist_ok=True)
        # Everything is drawn before anything is written, so a damaged record leaves an earlier report whole.
        files = _files(records, arguments.format)
        for name, data in files.items():
            (arguments.out / name).write_bytes(data)
    except (BadInputError, OSError) as error:
        cause = (
            f"cannot write '{error.filename or arguments.out}': {error.strerror}"
            if isinstance(error, OSError)
            else error
        )
        print(f"ulplab-plot: {printable(cause, 1000)}", file=sys.stderr)
        return 2
    for line in dict.fromkeys(_intrinsic_lines(records)):
        print(line)
    print(f"The report, with {len(files) - 1} figures, is {printable(arguments.out / 'report.html', 1000)}")
    return 0
