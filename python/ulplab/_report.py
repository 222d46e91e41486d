"""What every experiment returns."""

import json
import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ulplab import _core
from ulplab._errors import InputError
from ulplab._options import Array, Path
from ulplab._tensors import tensor_of

__tracebackhide__ = True

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Report:
    """An experiment's record. It prints as the command's text, and is true if it is `ok`.

    It refers to the tensors that it was made from, for `save`. A copy or a pickle of it does not.
    """

    __module__ = "ulplab"

    def __init__(self, status: int, record: str, tensors: Mapping[str, Array] | None, details: bool) -> None:
        self._status = status
        self._json = record
        self._tensors = tensors
        self._details = details

    @property
    def status(self) -> int:
        """The command's exit status: 0, 1 if a bound was broken, or 4 if something was not checked."""
        return self._status

    @property
    def ok(self) -> bool:
        """Whether the status is 0. With no bound to break, as in a bare `sweep`, it is."""
        return self._status == 0

    @cached_property
    def record(self) -> dict[str, Any]:
        """What --json writes."""
        record: dict[str, Any] = _core.soundly(lambda: json.loads(self._json))
        return record

    @property
    def rows(self) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self.record["rows"]
        return rows

    def save(self, path: Path, tensors: bool = False) -> None:
        """Writes the record as JSON or, to a .csv, its rows.

        With `tensors`, they go beside it in PATH.safetensors, where `ulplab verify` finds them.
        """
        if tensors and self._tensors is None:
            raise InputError("this is a copy of a Report, and has no tensors")
        if "\0" in os.fsdecode(path):
            raise InputError("a path cannot have a null character")
        held = [tensor_of(source, name) for name, source in (self._tensors or {}).items() if tensors]
        _core.save(self._json, os.fsdecode(path), json.dumps([tensor.layout for tensor in held]))

    def figures(self) -> "dict[str, Figure]":
        """All that ulplab-plot draws of it, by name."""
        from ulplab_plots.figures import drawings
        from ulplab_plots.records import record_of

        return {drawing.name: drawing.figure for drawing in drawings(record_of(self.record))}

    def plot(self, path: Path | None = None) -> "Figure":
        """The first of `figures`, which is also written to the path if there is one."""
        for figure in self.figures().values():
            if path is not None:
                figure.savefig(path)
            return figure
        raise InputError("this record has nothing to draw")

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return _core.text(self._json, self._details)

    def __repr__(self) -> str:
        """One line, which is what pytest shows of a failed `assert report`."""
        return _core.soundly(self._summary)

    def _summary(self) -> str:
        if self.record["experiment"] == "blame":
            row = self.rows[0]
            share = "" if row["details"]["share"] is None else f", with {row['details']['share']:.1%}"
            first = f"first is {row['subject'][:60]!r}{share}"
            return f"<Report, status {self._status}; {first}; print it for the rest>"
        order = ("fail", "undecided", "pass", "no_bound", "skipped")
        row = min(self.rows, key=lambda row: (order.index(row["verdict"]), -float(row["max_ulp"] or 0)))
        facts = [f"{row['verdict']}: {row['subject'][:40]!r} in {row['format']}"]
        if row["max_ulp"] is not None and row["worst"]:
            worst = row["worst"]
            inputs = ", ".join(f"{float.fromhex(x):.9g}" for x in worst.get("input", ()))
            place = f" at index {worst['index']}" if "index" in worst else f" at {inputs}" * bool(inputs)
            facts.append(f"{float(row['max_ulp']):.4g} ULP{place}")
        if row["special_mismatches"]:
            facts.append(f"{row['special_mismatches']:,} wrongly NaN or infinite")
        among = f"the worst of {len(self.rows)} rows is " * (len(self.rows) > 1)
        return f"<Report, status {self._status}; {among}{', '.join(facts)}; print it for the rest>"

    def _repr_html_(self) -> str:
        import html

        colour = "#009E73" if self.ok else "#D55E00"
        return (
            f'<pre style="border-left: 4px solid {colour}; padding-left: 1em">{html.escape(str(self))}</pre>'
        )

    def __reduce__(self) -> tuple[type["Report"], tuple[object, ...]]:
        # An address means nothing in another process.
        return Report, (self._status, self._json, None if self._tensors else {}, self._details)
