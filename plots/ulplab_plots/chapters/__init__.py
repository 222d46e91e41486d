"""The report's questions, and their answers from the records. One module answers one question."""

from ulplab_plots.chapters import (
    elimination,
    ieee,
    intrinsics,
    models,
    outputs,
    products,
    quantisation,
    reductions,
)
from ulplab_plots.chapters.statement import Chapter
from ulplab_plots.records import Record

CHAPTERS = (
    (("sum",), reductions.chapter),
    (("math",), intrinsics.chapter),
    (("ieee",), ieee.chapter),
    (("lu",), elimination.chapter),
    (("matmul",), products.chapter),
    (("quantize",), quantisation.chapter),
    (("judge", "compare"), outputs.chapter),
    (("blame",), models.chapter),
)
EXPERIMENTS = [experiment for experiments, _ in CHAPTERS for experiment in experiments]


def _subjects(record: Record) -> set[tuple[str, str]]:
    return {(row["subject"], row["format"]) for row in record.measured}


def _speaking(records: list[Record]) -> list[Record]:
    """The fresh records, and those recorded ones that have a subject which no fresh one measured."""
    measured = {subject for record in records if not record.recorded for subject in _subjects(record)}
    return [record for record in records if not record.recorded or _subjects(record) - measured]


def chapters(records: list[Record]) -> list[Chapter]:
    """Those with something to say. One that rests on recorded results alone follows the reader's own."""
    written = [
        write(_speaking([record for record in records if record.experiment in experiments]))
        for experiments, write in CHAPTERS
    ]
    return sorted(
        (chapter for chapter in written if chapter.statements),
        key=lambda chapter: all(statement.record.recorded for statement in chapter.statements),
    )
