"""What a chapter is made of, and the choice between records that could answer its question."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ulplab_plots.records import Record, reading


@dataclass(frozen=True)
class Statement:
    """It rests on one record, so that one device stands for all of it."""

    record: Record
    text: str
    figure: str = ""  # The name of the record's drawing that shows it; the first, if several have that name.
    weight: tuple[float, ...] = ()  # Greater for a record that has more to say.
    aside: str = ""  # What qualifies the text, kept apart so that the answer stays short.
    items: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Chapter:
    topic: str
    question: str
    statements: list[Statement]  # The first is the answer, and the others add to it.


Say = Callable[[Record], Statement | None]


def each(records: list[Record], say: Say) -> list[Statement]:
    """Fresh before recorded, and then by weight."""
    statements = []
    for record in records:
        with reading(record):
            statements.append(say(record))
    return sorted(
        filter(None, statements), key=lambda said: (not said.record.recorded, said.weight), reverse=True
    )


def best(records: list[Record], say: Say) -> list[Statement]:
    return each(records, say)[:1]
