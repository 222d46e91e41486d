"""A step's own error: its actual result, less the exact one on its actual operands."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from ulplab._blame.steps import Step, Version, Write
from ulplab._errors import InputError
from ulplab._experiments import compare
from ulplab._judge import judge
from ulplab._options import Array

__tracebackhide__ = True

Row = dict[str, Any]

# How PyTorch says that it has no such kernel.
_REFUSALS = (RuntimeError, TypeError, ValueError, IndexError)
_VERDICTS = ("pass", "no_bound", "undecided", "fail")


@dataclass(eq=False)
class Finding:
    step: Step
    number: int  # In the order of the run.
    row: Row | None = None  # Of compare, and then of the judge.
    details: Row = field(default_factory=dict)
    makes: str | None = None  # "nan" or "inf", from operands that have none.
    masks: bool = False  # It adds the format's lowest number on purpose.


def claim(text: str, verdict: str) -> Row:
    """A bound without a measure."""
    observed = {"pass": 0, "fail": 1}.get(verdict)
    bound = {"measure": "violations", "limit": 0, "domain": "all", "source": text}
    return bound | {"observed": observed, "verdict": verdict}


def worst_verdict(verdicts: Sequence[str]) -> str:
    return max(verdicts, key=_VERDICTS.index, default="no_bound")


class Examiner:
    """Takes the steps in order. It gives their writes errors, and finds which versions vary."""

    def __init__(self, options: dict[str, Any] | None) -> None:
        """`options` are the judge's, if it is to run."""
        self.findings: list[Finding] = []
        self.origins: dict[Version, Finding] = {}  # Of NaNs and infinities that were not given.
        self._options = options

    def examine(self, step: Step, number: int) -> None:
        finding = Finding(step, number)
        for write, exact in self._exact_results(step):
            self._measure(finding, write, exact)
        follows = step.function is not None and any(place.version.varies for place in step.operands)
        for write in step.writes:
            around = write.previous is not None and write.previous.varies
            write.place.version.varies = follows or around or write.error is not None
        spoilt = [self.origins[version] for version in step.reads if version in self.origins]
        if step.function or step.unchecked:
            for write in step.roundings:
                self._survey(finding, write, spoilt)
        is_judged = step.kind != "weights" and all(origin.masks for origin in spoilt)
        if finding.row and self._options is not None and is_judged:
            self._judge(finding, finding.row, self._options)
        is_lost = step.unchecked and (step.writes or any(place.version.varies for place in step.operands))
        if finding.row or finding.makes or is_lost:
            self.findings.append(finding)

    @staticmethod
    def _exact_results(step: Step) -> list[tuple[Write, Array]]:
        if step.function is None or not step.roundings:
            return []
        try:
            results = step.evaluate([place.read() for place in step.operands], torch.float64)
        except torch.OutOfMemoryError:
            raise
        except _REFUSALS as error:
            step.function, step.unchecked = None, f"it cannot run in f64 ({str(error).splitlines()[0][:120]})"
            return []
        return [pair for pair in zip(step.writes, results, strict=True) if not pair[0].discrete]

    def _measure(self, finding: Finding, write: Write, exact: Array) -> None:
        actual = write.place.read()
        error = actual.double() - exact
        is_exact = not (error != 0).logical_and_(~exact.isnan()).logical_and_(actual.double() != exact).any()
        if is_exact and finding.step.kind != "custom":
            return
        lost = exact.isfinite() & ~actual.double().isfinite()
        if lost.any():
            finding.makes = "nan" if (lost & actual.double().isnan()).any() else "inf"
            write.overflowed = lost & actual.double().isinf()
        write.error = error.float().nan_to_num_(0, 0, 0)
        del error, lost
        (row,) = compare(actual, exact).rows
        if finding.row is None or (row["misrounded"], row["count"]) > (finding.row["misrounded"], 0):
            sizes = exact.abs()
            small = ((sizes > 0) & (sizes < torch.finfo(actual.dtype).tiny)).sum()
            finding.row = row
            finding.details["relative_l2"] = row["details"]["relative_l2"]
            finding.details["underflowed"] = int(small) / max(1, int(sizes.count_nonzero()))

    def _survey(self, finding: Finding, write: Write, spoilt: list[Finding]) -> None:
        """How near it is to overflow, and whose NaNs and infinities it has."""
        step, actual = finding.step, _ordinary(write.place.read())
        largest = torch.finfo(write.place.version.dtype).max
        low, high = map(float, actual.aminmax())
        is_finite = math.isfinite(low) and math.isfinite(high)
        if not is_finite:
            low, high = map(float, actual.nan_to_num(0, 0, 0).aminmax())
        if not is_finite or low < -0.9 * largest:
            operands = [_ordinary(p.read()) for p in step.operands if p.version.dtype.is_floating_point]
            finding.masks = any(
                (x.isfinite() & (x <= -0.99 * largest) & (x >= -largest)).any() for x in operands
            )
            finding.masks &= not (actual.isnan() | actual.isposinf()).any() or bool(spoilt)
            if not (is_finite or finding.makes or spoilt):
                if actual.isnan().any() and not any(x.isnan().any() for x in operands):
                    finding.makes = "nan"
                elif operands and not step.fills and all(x.isfinite().all() for x in operands):
                    finding.makes = "inf"
        if peak := max(high, 0 if finding.masks else -low):
            finding.details["headroom"] = min(largest / peak, finding.details.get("headroom", 1e300))
        origins = [self.origins[write.previous]] if write.previous in self.origins else []
        if not is_finite:
            origins += spoilt + [finding] * bool(finding.makes)
        if origins:
            self.origins[write.place.version] = first_of(origins)

    @staticmethod
    def _judge(finding: Finding, row: Row, options: dict[str, Any]) -> None:
        step = finding.step
        if not row["misrounded"] and not row["special_mismatches"]:
            row["bounds"], finding.details["grade"] = [claim("no element is misrounded", "pass")], "rounded"
            return
        assert step.reference is not None
        got = [write.place.read() for write in step.roundings]
        if step.kind == "custom":
            by_index = {write.index: write.place.shown(write.place.read()) for write in step.roundings}
            got = [by_index.get(index) for index in range(step.results)]
        try:
            rows = judge(
                tuple(got), *step.reference(), operands="tf32" if step.tf32 else None, **options
            ).rows
        except InputError as error:
            row["bounds"] = [claim("the judge can follow it", "undecided")]
            finding.details["unjudged"] = str(error)
            return
        finding.row = row = max(rows, key=lambda own: _VERDICTS.index(own["verdict"]))
        finding.details |= {
            key: row["details"][key] for key in ("grade", "diagnosis", "honest_share", "causes")
        }


def first_of(origins: Sequence[Finding]) -> Finding:
    return min(origins, key=lambda finding: (finding.masks, finding.number))


def _ordinary(tensor: Array) -> Array:
    """FP8 has few operations."""
    return tensor.float() if tensor.itemsize == 1 else tensor
