"""What is known of one step."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ulplab._blame.steps import Step

Row = dict[str, Any]

VERDICTS = ("pass", "no_bound", "undecided", "fail")


@dataclass(eq=False)
class Finding:
    step: Step
    number: int  # In the order of the run.
    row: Row | None = None  # Of compare, and then of the judge.
    details: Row = field(default_factory=dict)
    makes: str | None = (
        None  # "nan" or "inf", from operands that have none; or it reads one that was "given".
    )
    overflows: bool = False  # That is, where the exact result is finite.
    strays: bool = False  # It is a custom step, and its choices are not its reference's.
    masks: bool = False  # It adds the format's lowest number on purpose.


def claim(text: str, verdict: str) -> Row:
    """A bound without a measure."""
    observed = {"pass": 0, "fail": 1}.get(verdict)
    bound = {"measure": "violations", "limit": 0, "domain": "all", "source": text}
    return bound | {"observed": observed, "verdict": verdict}


def worst_verdict(verdicts: Sequence[str]) -> str:
    return max(verdicts, key=VERDICTS.index, default="no_bound")
