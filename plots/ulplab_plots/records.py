"""Records, read and checked."""

import json
import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

SCHEMA = 1
SIZE_LIMIT = 256 << 20
VERDICTS = ("pass", "no_bound", "fail", "undecided", "skipped")

Row = dict[str, Any]
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


class BadInputError(Exception):
    """Its message names the file and the cause."""


@dataclass(frozen=True, eq=False)
class Record:
    path: Path
    experiment: str
    command: list[str]
    environment: dict[str, Any]
    rows: list[Row]
    recorded: bool = False  # It was kept from another machine, and is shown beside a fresh run.
    summary: dict[str, Any] = field(default_factory=dict)  # The record's field blame.

    @property
    def measured(self) -> list[Row]:
        return [row for row in self.rows if row["verdict"] != "skipped"]

    @property
    def alarming(self) -> list[Row]:
        """The rows that failed unexpectedly, or stayed undecided."""
        return [row for row in self.rows if outcome(row) in ("fail", "undecided")]

    @property
    def origin(self) -> str:
        # A wheel has the oldest runtime built in, and uses the toolkit that it finds.
        cuda = self.environment.get("nvrtc") or self.environment.get("cuda")
        library = f"CUDA {cuda}" if cuda else None
        device = printable(
            ", ".join(filter(None, [self.environment["device"], library or self.environment.get("libm")]))
        )
        return f"RECORDED on {device}; not run on this machine" if self.recorded else device


def printable(text: object, most: int = 200) -> str:
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text)[: most + 1])
    return shown if len(shown) <= most else shown[:most] + "…"


def number(figure: float | str | None) -> float:
    """A figure or a hex float of a record. NaN stands for null."""
    if figure is None:
        return math.nan
    return float.fromhex(figure) if isinstance(figure, str) and "0x" in figure else float(figure)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def broken(row: Row) -> list[Row]:
    return [bound for bound in row["bounds"] if bound["verdict"] == "fail"]


def outcome(row: Row) -> str:
    """The verdict, with "expected" for a breakdown that a run set out to show, or a known finding."""
    known = bool(broken(row)) and all(bound.get("known") for bound in broken(row))
    return (
        "expected"
        if row["verdict"] == "fail" and (known or row["details"].get("expected"))
        else str(row["verdict"])
    )


@contextmanager
def reading(record: Record) -> Iterator[None]:
    """Loading checks only the fields that all rows share, so damage to another shows when it is used."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise BadInputError(
            f"{record.path}: the record is damaged: a detail is missing or wrong: {error!r}"
        ) from error


def _require(place: str, value: object, kinds: dict[str, type | tuple[type, ...]]) -> None:
    for key, kind in kinds.items():
        if not isinstance(value, dict) or key not in value:
            raise ValueError(f"{place} has no '{key}'")
        if not isinstance(value[key], kind):
            raise ValueError(f"{place} has a '{key}' of the wrong kind")  # noqa: TRY004


def _check(document: dict[str, Any]) -> None:
    figure = (int, float, str, type(None))
    _require(
        "it", document, {"schema": int, "experiment": str, "command": list, "environment": dict, "rows": list}
    )
    _require("its environment", document["environment"], {"device": str})
    for index, row in enumerate(document["rows"], 1):
        place = f"row {index}"
        _require(place, row, {"subject": str, "format": str, "params": dict, "details": dict, "bounds": list})
        _require(place, row, {"count": int, "misrounded": int, "special_mismatches": int, "verdict": str})
        _require(
            place, row, {"max_ulp": figure, "max_abs": figure, "seconds": figure, "worst": (dict, type(None))}
        )
        if row["verdict"] not in VERDICTS:
            raise ValueError(f"{place} has an unknown verdict")
        if any(number(row[key]) < 0 for key in ("max_ulp", "max_abs", "seconds")):
            raise ValueError(f"{place} has a negative figure")
        for bound in row["bounds"]:
            _require(
                f"a bound of {place}",
                bound,
                {"measure": str, "limit": figure, "observed": figure, "verdict": str},
            )


def _parse(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > SIZE_LIMIT:
            raise BadInputError(f"{path}: it is larger than the limit of 256 MiB for a record")
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise BadInputError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise BadInputError(f"{path}: it is damaged, or not a record: {error}") from error
    return document if isinstance(document, dict) else {}


def record_of(document: dict[str, Any], path: Path = Path("record"), recorded: bool = False) -> Record:
    if "schema" not in document:
        raise BadInputError(f"{path}: it is not the record of an experiment: it has no 'schema'")
    schema = document["schema"]
    if isinstance(schema, int) and schema > SCHEMA:
        raise BadInputError(
            f"{path}: it has schema {schema}, and this version reads up to {SCHEMA}; install a later one"
        )
    try:
        _check(document)
    except (ValueError, OverflowError) as error:
        raise BadInputError(f"{path}: the record is damaged: {error}") from error
    return Record(
        path,
        document["experiment"],
        document["command"],
        document["environment"],
        document["rows"],
        recorded,
        document.get("blame", {}),
    )


def load(paths: list[Path], recorded: bool = False) -> list[Record]:
    """Each path is a record, or a folder with records anywhere below it and perhaps other JSON."""
    records = []
    for path in paths:
        if not path.is_dir():
            document = _parse(path)
            if (
                len(paths) == 1 or "benchmark" not in document
            ):  # A shell's *.json takes in the benchmarks too.
                records.append(record_of(document, path, recorded))
            continue
        files = sorted(
            file for file in path.rglob("*.json") if file.is_file() and not file.name.startswith(".")
        )
        documents = ((file, _parse(file)) for file in files)
        found = [
            record_of(doc, file, recorded)
            for file, doc in documents
            if "schema" in doc or "experiment" in doc
        ]
        if not found:
            raise BadInputError(f"{path}: the folder holds no records")
        records += found
    return records
