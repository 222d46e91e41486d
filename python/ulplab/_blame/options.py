"""The options of blame, checked."""

from typing import Any, NamedTuple

from ulplab._blame.measures import NAMES
from ulplab._errors import InputError

__tracebackhide__ = True


class Options(NamedTuple):
    original: Any = None
    measure: Any = "squared"
    references: Any = None
    goal: float = 0.25
    judge: bool = True
    like: str = "eager"
    memory: int | None = None


def checked(given: dict[str, Any]) -> Options:
    if unknown := given.keys() - Options._fields:
        raise InputError(f"blame has no option {min(unknown)}; it has {', '.join(Options._fields)}")
    options = Options(**{name: value for name, value in given.items() if value is not None})
    for name, is_valid, choices in (
        (
            "measure",
            callable(options.measure) or options.measure in NAMES,
            f"{', '.join(NAMES)} or a function",
        ),
        ("goal", isinstance(options.goal, float) and 0 < options.goal < 1, "a number between 0 and 1"),
        ("judge", isinstance(options.judge, bool), "True or False"),
        ("like", options.like in ("rounded", "fused", "eager"), "rounded, fused or eager"),
        ("memory", options.memory is None or isinstance(options.memory, int | float), "a number of bytes"),
    ):
        if not is_valid:
            raise InputError(f"{name}= is {choices}, not {getattr(options, name)!r}")
    return options
