"""Steps and views of them, and their JSON, which docs/record.md describes."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from ulplab._errors import InputError
from ulplab._options import Array, Dtype
from ulplab._tensors import FORMATS, dtype_name
from ulplab._trace.lines import Line, current_line

_clock = itertools.count()


@dataclass(eq=False)
class Step:
    """Its elements lie in C order. One that has an `array` is an input."""

    entry: dict[str, Any]
    operands: Sequence["View"] = ()
    exact: bool = True  # No step up to it rounds, so the run has its true values.
    varies: bool = False  # It depends on a floating input.
    array: Array = None
    evaluate: Callable[[Sequence[Array]], Array] | None = None  # Of an opaque step.
    time: int = field(default_factory=_clock.__next__)
    line: Line | None = field(default_factory=current_line.get)

    def dense(self, shape: Sequence[int]) -> "View":
        return View(self, 0, tuple(shape), tuple(math.prod(shape[k + 1 :]) for k in range(len(shape))))


@dataclass(frozen=True)
class View:
    step: Step
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def expanded(self, shape: Sequence[int]) -> "View":
        kept = [0 if extent == 1 else stride for extent, stride in zip(self.shape, self.strides, strict=True)]
        return View(self.step, self.offset, tuple(shape), (0,) * (len(shape) - len(kept)) + tuple(kept))


def format_of(dtype: Dtype) -> str | None:
    if dtype is None or not (dtype.is_floating_point or dtype.is_complex):
        return None
    name = dtype_name(dtype.to_real() if dtype.is_complex else dtype)
    if name not in FORMATS:
        raise InputError(f"the reference uses {name}, and the choices are {', '.join(FORMATS)}")
    return FORMATS[name]


def formula(
    text: str, operands: Sequence[View], dtype: Dtype, shape: Sequence[int], rounds: bool = True
) -> View:
    """Over a, b, c and so on. It is one step of the reference, whose result has that dtype."""
    steps = [view.step for view in operands]
    type_ = format_of(dtype)
    exact = not (rounds and type_) and all(step.exact for step in steps)
    return Step({"formula": text, "type": type_}, operands, exact, any(s.varies for s in steps)).dense(shape)


def number(value: float, dtype: Dtype = None) -> View:
    exact = format_of(dtype) is None or torch.tensor(value, dtype=dtype).item() == value
    return Step({"number": float(value).hex(), "type": format_of(dtype)}, exact=exact).dense(())


def counter(offset: int, shape: Sequence[int], strides: Sequence[int]) -> View:
    """Its elements are their own addresses."""
    count = offset + 1 + sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True))
    return View(formula(f"iota({count})", (), None, ()).step, offset, tuple(shape), tuple(strides))


def given(array: Array, name: str | None = None) -> View:
    return Step({"name": name}, varies=array.is_floating_point(), array=array).dense(array.shape)


def unwritten() -> View:
    return Step({"number": "0x0p+0", "type": None, "unwritten": True}).dense(())


def _behind(views: Sequence[View]) -> set[Step]:
    found: set[Step] = set()
    pending = [view.step for view in views]
    while pending:
        if (step := pending.pop()) not in found:
            found.add(step)
            pending += [view.step for view in step.operands]
    return found


class Listing:
    """The steps on which the results depend, with the inputs first.

    It also has the floating inputs of results that are `left_out`, since a faulty kernel may use those.
    """

    def __init__(self, results: Sequence[View], left_out: Sequence[View] = ()) -> None:
        needed = _behind(results)
        self._refuse_unwritten(results)
        for step in needed:
            if not step.entry.get("formula", "").startswith(("put(", "gather(")):
                self._refuse_unwritten(step.operands)
        needed |= {step for step in _behind(left_out) if step.array is not None and step.varies}
        if all(step.array is None for step in needed):
            needed.add(given(torch.zeros(()), "nothing").step)  # The judge wants some input.
        self.steps = sorted(needed, key=lambda step: (step.array is None, step.time))
        self.results = results

    @staticmethod
    def _refuse_unwritten(views: Sequence[View]) -> None:
        if any("unwritten" in view.step.entry for view in views):
            raise InputError(
                "the reference reads memory that no PyTorch operation has written, as a Triton kernel's "
                "output is; write it in plain PyTorch"
            )

    @functools.cached_property
    def inputs(self) -> dict[str, Array]:
        found: dict[str, Array] = {}
        for step in itertools.takewhile(lambda step: step.array is not None, self.steps):
            name = step.entry["name"] or ("constant" if step.varies else "indices")
            taken = itertools.chain([name], (f"{name} {k}" for k in itertools.count(2)))
            found[next(free for free in taken if free not in found)] = step.array
        return found

    def json(self) -> dict[str, Any]:
        places = {step: index for index, step in enumerate(self.steps)}

        def seen(views: Sequence[View]) -> list[Any]:
            return [[places[view.step], view.offset, view.shape, view.strides] for view in views]

        lines: dict[Line, int] = {}
        steps = [
            step.entry
            | ({} if "number" in step.entry else {"of": seen(step.operands)})
            | ({"line": lines.setdefault(step.line, len(lines))} if step.line else {})
            for step in self.steps[len(self.inputs) :]
        ]
        return {"steps": steps, "results": seen(self.results), "lines": [line.json() for line in lines]}
