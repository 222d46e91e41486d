"""The C++ library. Requests, records and layouts are JSON text."""

from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")

def run(request: str, function: Callable[..., tuple[str, object]] | None, /) -> tuple[int, str]:
    """The status and the record. A sweep gives the function DLPack capsules, for a layout and its owner."""

def soundly(work: Callable[[], _Result], /) -> _Result:
    """Calls it with subnormals kept. In the caller's mode, even printing one or widening it may give 0."""

def text(record: str, details: bool, /) -> str: ...
def save(record: str, path: str, layouts: str, /) -> None: ...
def layout(capsule: object, /) -> str: ...
def operands(operation: str, /) -> str: ...
def command(words: tuple[str, ...], own_command: tuple[str, ...], /) -> int: ...
