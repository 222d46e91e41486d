"""The line of the user's source that each operation comes from."""

import contextlib
import inspect
import linecache
import os
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

import torch

_OWN = f"{Path(__file__).parents[1]}{os.sep}"
_LIBRARIES = (_OWN, f"{Path(torch.__file__).parent}{os.sep}", contextlib.__file__)
_CALLER = str(Path(__file__).with_name("reference.py"))


class Line(NamedTuple):
    file: str
    number: int
    backward: bool = False  # It is autograd's gradient of that line.

    def json(self) -> dict[str, Any]:
        """A record is passed around, so it has no more of the path than leads from the current folder."""
        path = Path(self.file)
        return {
            "file": str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else path.name,
            "line": self.number,
            "code": linecache.getline(self.file, self.number).strip()[:200],
            "backward": self.backward,
        }


current_line: ContextVar[Line | None] = ContextVar("current_line", default=None)


def _users_line() -> Line | None:
    """The innermost, within the reference."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename != _CALLER:
        if not frame.f_code.co_filename.startswith(_LIBRARIES):
            return Line(frame.f_code.co_filename, frame.f_lineno or 0)
        frame = frame.f_back
    return None


class Lines:
    def __init__(self) -> None:
        self._by_node: dict[int, Line | None] = {}  # By autograd's sequence number.

    @contextlib.contextmanager
    def of_this_call(self) -> Iterator[None]:
        """Autograd has made an operation's node before the operation runs."""
        line = current_line.get() or _users_line()
        if (node := torch._C._current_autograd_node()) is None:
            self._by_node.setdefault(torch.autograd._get_sequence_nr() - 1, line)
        elif line is None and (forward := self._by_node.get(node._sequence_nr())):
            line = forward._replace(backward=True)
        token = current_line.set(line)
        try:
            yield
        finally:
            current_line.reset(token)
