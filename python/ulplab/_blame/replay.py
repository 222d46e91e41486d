"""The run again in f64, with a part t of each step's own error added back.

At t = 0 it gives the truth, and at t = 1 the actual output. So the error is the integral of the measure's
derivative by t, which is a sum with one term for each step: that step's share.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from ulplab._blame.memory import segments_of
from ulplab._blame.steps import Place, Step, Values, Version, Write, advance, needed
from ulplab._errors import InputError
from ulplab._options import Array

__tracebackhide__ = True

Results = Callable[[Step, list[Array]], list[Array]]

# One point is exact while the errors pass through the model linearly, since the measure is then quadratic.
POINTS = (1, 2, 8, 24)
TOLERANCE = 0.02  # Of the sum of the shares.


def as_ran(step: Step, operands: list[Array], dtype: torch.dtype | None) -> list[Array]:
    """Its results, with each choice as the run made it."""
    computes = step.function is not None and step.roundings
    results = step.evaluate(operands, dtype) if computes else [None] * len(step.writes)
    return [
        write.place.read() if result is None or write.discrete else result
        for write, result in zip(step.writes, results, strict=True)
    ]


def _with_error(exact: Array, write: Write, part: Array) -> Array:
    result = exact + part * write.error
    if write.lost is not None:  # Then 1 / sqrt(result) goes straight to its actual value, 0.
        result = torch.where(write.lost.isinf(), exact / (1 - part) ** 2, result)
    if result.requires_grad:  # An element that is masked has a derivative of 0 times infinity.
        result.register_hook(lambda gradient: gradient.nan_to_num(0, 0, 0))
    return result


class Replay:
    def __init__(self, steps: Sequence[Step], outputs: Sequence[Place], segment_bytes: float) -> None:
        """It takes over the steps' values, and drops those that it will make again."""
        self._outputs = outputs
        varying = [step for step in steps if any(write.place.version.varies for write in step.writes)]
        self._branches = [step for step in steps if step.kind == "branch" and step.operands[0].version.varies]
        wanted = {place.version for place in (*outputs, *(step.operands[0] for step in self._branches))}
        self.steps = needed(varying, wanted)
        self._segments = segments_of(self.steps, segment_bytes)
        last = {version: step for step in self.steps for version in step.reads}
        self._ends: dict[Step, list[Version]] = {}
        for version in last.keys() - wanted:
            self._ends.setdefault(last[version], []).append(version)
        for step in varying:
            for version in (write.place.version for write in step.roundings):
                if version.varies and step.function and step.kind != "weights":
                    version.values = None

    def outputs(self, results_of: Results) -> list[Array]:
        made: Values = {}
        self._advance(self.steps, made, results_of)
        return self._read(made)

    def truth(self) -> tuple[list[Array], dict[Step, int]]:
        """Also how many of each step's choices f64 would have made otherwise."""
        flips: dict[Step, int] = {}

        def results_of(step: Step, operands: list[Array]) -> list[Array]:
            if step.function and len(step.roundings) < len(step.writes):
                for write, own in zip(step.writes, step.evaluate(operands, torch.float64), strict=True):
                    if write.discrete:
                        actual = write.place.read()
                        count = (
                            int((own.to(actual) != actual).sum())
                            if own.shape == actual.shape
                            else own.numel()
                        )
                        flips.update({step: count} if count else {})
            return as_ran(step, operands, torch.float64)

        return self.outputs(results_of), flips

    def changed(self, chosen: Step, change: Callable[[Write, Array], Array]) -> list[Array]:
        """The truth, but for a change to one step's results."""

        def results_of(step: Step, operands: list[Array]) -> list[Array]:
            pairs = zip(step.writes, as_ran(step, operands, torch.float64), strict=True)
            return [change(write, x) if step is chosen and not write.discrete else x for write, x in pairs]

        return self.outputs(results_of)

    def with_own_choices(self) -> tuple[list[Array] | None, list[Step]]:
        """The truth if f64 makes the choices too, unless that changes a shape or those branches."""

        def results_of(step: Step, operands: list[Array]) -> list[Array]:
            results = (
                step.evaluate(operands, torch.float64) if step.function else as_ran(step, operands, None)
            )
            if [tuple(x.shape) for x in results] != [write.place.shape for write in step.writes]:
                raise _ShapeError
            return results

        made: Values = {}
        try:
            self._advance(self.steps, made, results_of)
        except _ShapeError:
            return None, []
        turned = [
            step
            for step in self._branches
            if not torch.equal(step.operands[0].read(made), step.operands[0].read())
        ]
        return None if turned else self._read(made), turned

    def shares(self, measure: Callable[[list[Array]], Array]) -> tuple[dict[Step, float], int]:
        """By Gauss-Legendre quadrature, with its number of points. The measure runs from 0 to 1."""
        for points in POINTS:
            shares: dict[Step, float] = {}
            for node, weight in zip(*np.polynomial.legendre.leggauss(points), strict=True):
                for step, slope in self._slopes(measure, float(node + 1) / 2):
                    shares[step] = shares.get(step, 0) + slope * float(weight) / 2
            if abs(sum(shares.values()) - 1) <= TOLERANCE:
                break
        return shares, points

    def _slopes(self, measure: Callable[[list[Array]], Array], t: float) -> Iterator[tuple[Step, float]]:
        """Autograd holds one segment at a time, from the last; each starts from the values kept for it."""
        parts: dict[Step, Array] = {}

        def results_of(step: Step, operands: list[Array]) -> list[Array]:
            results = as_ran(step, operands, torch.float64)
            for k, write in enumerate(step.writes):
                if write.error is not None:
                    if step not in parts:
                        parts[step] = results[k].new_full((), t).requires_grad_()
                    results[k] = _with_error(results[k], write, parts[step])
            return results

        segments, starts = self._segments, [Values()]
        for segment in segments[:-1]:
            starts.append(dict(starts[-1]))
            self._advance(segment, starts[-1], results_of)
        gradients: Values | None = None
        for segment in reversed(segments):
            with torch.enable_grad():
                start = {v: x.detach().requires_grad_(x.is_floating_point()) for v, x in starts.pop().items()}
                made = dict(start)
                self._advance(segment, made, results_of)
                if gradients is None:
                    _differentiate([(measure(self._read(made)), None)])
                else:
                    _differentiate([(made[version], gradient) for version, gradient in gradients.items()])
            gradients = {version: x.grad for version, x in start.items() if x.grad is not None}
        return ((step, float(part.grad)) for step, part in parts.items() if part.grad is not None)

    def _advance(self, steps: Sequence[Step], made: Values, results_of: Results) -> None:
        for step in steps:
            advance([step], made, results_of)
            for version in self._ends.get(step, ()):
                made.pop(version, None)

    def _read(self, made: Values) -> list[Array]:
        return [place.read(made).double() for place in self._outputs]


class _ShapeError(Exception):
    pass


def _differentiate(pairs: list[tuple[Array, Array | None]]) -> None:
    if pairs := [pair for pair in pairs if pair[0].requires_grad]:
        try:
            torch.autograd.backward(*zip(*pairs, strict=True))
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            raise InputError(f"a step of the model has no derivative in PyTorch: {error}") from None
