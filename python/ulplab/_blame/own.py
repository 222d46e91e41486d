"""A step's own error: its actual result, less the exact one on its actual operands."""

from typing import Any

import torch

from ulplab._blame.finding import VERDICTS, Finding, Row, claim
from ulplab._blame.specials import Specials
from ulplab._blame.steps import Step, Write
from ulplab._errors import InputError
from ulplab._experiments import compare
from ulplab._judge import judge
from ulplab._options import Array

__tracebackhide__ = True

# How PyTorch says that it has no such kernel.
_REFUSALS = (RuntimeError, TypeError, ValueError, IndexError)


class Examiner:
    """Takes the steps in order. It gives their writes errors, and finds which versions vary."""

    def __init__(self, options: dict[str, Any] | None) -> None:
        """`options` are the judge's, if it is to run."""
        self.findings: list[Finding] = []
        self.specials = Specials()
        self._options = options

    def examine(self, step: Step, number: int) -> None:
        finding = Finding(step, number)
        for write, exact in self._exact_results(step):
            self._measure(finding, write, exact)
        follows = step.function is not None and any(place.version.varies for place in step.operands)
        for write in step.writes:
            around = write.previous is not None and write.previous.varies
            write.place.version.varies = follows or around or write.error is not None
        if step.function or step.unchecked:
            for write in step.roundings:
                self.specials.survey(finding, write)
        is_spoilt = finding.makes == "given" or not all(origin.masks for origin in self.specials.before(step))
        is_judged = step.kind != "weights" and not is_spoilt
        if finding.row and self._options is not None and is_judged:
            self._judge(finding, finding.row, self._options)
        is_lost = step.unchecked and (
            step.writes or not step.harmless_if_exact or any(v.varies for v in step.reads)
        )
        if finding.row or finding.makes or is_lost:
            self.findings.append(finding)

    @staticmethod
    def _exact_results(step: Step) -> list[tuple[Write, Array]]:
        if step.function is None or not (step.roundings or step.kind == "custom"):
            return []
        try:
            results = step.evaluate([place.read() for place in step.operands], torch.float64)
        except torch.OutOfMemoryError:
            raise
        except _REFUSALS as error:
            step.function, step.unchecked = None, f"it cannot run in f64 ({str(error).splitlines()[0][:120]})"
            return []
        return [
            pair
            for pair in zip(step.writes, results, strict=True)
            if not pair[0].discrete or step.kind == "custom"
        ]

    def _measure(self, finding: Finding, write: Write, exact: Array) -> None:
        actual = write.place.read()
        wide = actual.double()
        if finding.step.kind != "custom" and ((wide == exact) | exact.isnan()).all():
            return
        if write.discrete:
            actual, exact = wide, exact.double()
            finding.strays |= not torch.equal(actual, exact)
        else:
            write.error = (wide - exact).float().nan_to_num_(0, 0, 0)
            if (lost := exact.isfinite() & ~wide.isfinite()).any():
                write.lost = torch.where(lost, wide, 0).float()
                finding.makes, finding.overflows = "nan" if write.lost.isnan().any() else "inf", True
        del wide
        (row,) = compare(actual, exact).rows
        if finding.step.kind == "weights" and (row["max_steps"] or 0) > 1:
            name = f"{finding.step.where.module}.{finding.step.operation}".lstrip(".")
            raise InputError(f"{name} is not the original's, rounded: it is up to {row['max_abs']} from it")
        if finding.row is None or (row["misrounded"], row["count"]) > (finding.row["misrounded"], 0):
            sizes = exact.abs()
            small = ((sizes > 0) & (sizes < torch.finfo(actual.dtype).tiny)).sum()
            finding.row = row | {"bounds": []}
            finding.details["relative_l2"] = row["details"]["relative_l2"]
            finding.details["underflowed"] = int(small) / max(1, int(sizes.count_nonzero()))

    @staticmethod
    def _judge(finding: Finding, row: Row, options: dict[str, Any]) -> None:
        step = finding.step
        if not row["misrounded"] and not row["special_mismatches"]:
            row["bounds"], finding.details["grade"] = [claim("no element is misrounded", "pass")], "rounded"
            return
        assert step.reference is not None
        got = [write.place.read() for write in step.roundings]
        if step.kind == "custom":
            by_index = {write.index: write.place.shown(write.place.read()) for write in step.writes}
            got = [by_index.get(index) for index in range(step.results)]
        try:
            rows = judge(
                tuple(got), *step.reference(), operands="tf32" if step.tf32 else None, **options
            ).rows
        except InputError as error:
            row["bounds"] = [claim("the judge can follow it", "undecided")]
            finding.details["unjudged"] = str(error)
            return
        finding.row = row = max(rows, key=lambda own: VERDICTS.index(own["verdict"]))
        finding.details |= {
            key: row["details"][key] for key in ("grade", "diagnosis", "honest_share", "causes")
        }
