"""From a run to its record: find each step's own error, split the output's, and try a remedy."""

import contextlib
import json
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from ulplab._blame import keeping, record
from ulplab._blame.finding import Finding, Row, claim
from ulplab._blame.measures import measure_of, relative_l2
from ulplab._blame.options import Options, checked
from ulplab._blame.own import Examiner
from ulplab._blame.replay import TOLERANCE, Replay
from ulplab._blame.run import Run, recorded
from ulplab._blame.steps import Step
from ulplab._errors import MachineError
from ulplab._experiments import compare
from ulplab._options import Array
from ulplab._report import Report
from ulplab._trace.reference import Arguments, name_of

__tracebackhide__ = True


@contextlib.contextmanager
def _plainly() -> Iterator[None]:
    try:
        with (
            torch.inference_mode(False),
            torch.no_grad(),
            torch.autocast("cpu", enabled=False),
            torch.autocast("cuda", enabled=False),
        ):
            yield
    except torch.OutOfMemoryError as error:
        raise MachineError(f"blame ran out of memory; give it a shorter input ({error})") from None


class Analysis:
    def __init__(self, run: Run, options: Options) -> None:
        steps, outputs = run.steps, run.outputs
        self._options = options
        examiner = Examiner({"like": options.like} if options.judge else None)
        for number, step in enumerate(steps):
            examiner.examine(step, number)
        # A record has at least one row.
        last = next(k for k in reversed(range(len(steps))) if steps[k].roundings)
        self.findings = examiner.findings or [Finding(steps[last], last)]
        self._got = [place.read().double() for place in outputs.places]
        self._specials, self._versions = examiner.specials, [place.version for place in outputs.places]
        self._replay = Replay(steps, outputs.places, run.segment_bytes)
        self._truth, self._flips = self._replay.truth()
        for finding in self.findings:
            if finding.strays:  # It is the kernel that changed them, and no rounding.
                self._flips.pop(finding.step, None)
        self._measure = measure_of(options.measure, outputs, self._truth)
        self._numbers = {step: number for number, step in enumerate(steps)}

    def summary(self) -> tuple[Row, dict[Step, float] | None]:
        """Also the shares, unless the error is not finite."""
        error = float(self._measure(self._got))
        summary = self._errors(self._got) | {"not_finite": self._not_finite(), "flips": self._choices()}
        shares: dict[Step, float] = {}
        kept: list[Step] = []
        if not math.isfinite(error):
            kept, outputs = keeping.rescue(self._replay, {f.step for f in self.findings if f.masks})
        elif error != 0:
            shares, points = self._replay.shares(lambda values: self._measure(values) / error)
            total = sum(shares.values())
            summary["sum"] = {
                "shares": record.figure(total),
                "magnitudes": record.figure(sum(map(abs, shares.values()))),
                "points": points,
                "tolerance": TOLERANCE,
                "adds_up": abs(total - 1) <= TOLERANCE,
            }
            kept, outputs = keeping.fewest(
                self._replay, shares, self._options.goal, lambda own: abs(float(self._measure(own)) / error)
            )
        summary |= record.rankings(self.findings if shares else [], shares)
        if kept:
            left = abs(float(self._measure(outputs)))
            summary["keep"] = self._errors(outputs) | {
                "reached": left <= self._options.goal * abs(error)
                if math.isfinite(error)
                else math.isfinite(left),
                "steps": sorted(self._numbers[step] for step in kept),
                "replaced": sum(step.kind == "custom" for step in kept),
                "folded": record.folded(kept, shares),
            }
        return summary, shares if math.isfinite(error) else None

    def environment(self) -> Row:
        one = self._got[0].new_ones(1)
        return dict(compare(one, one).record["environment"], torch=str(torch.__version__))

    def _errors(self, values: Sequence[Array]) -> Row:
        relative = relative_l2(values, self._truth)
        return {"error": record.figure(float(self._measure(values))), "relative_l2": record.figure(relative)}

    def _not_finite(self) -> Row | None:
        """The origin of the output's NaNs and infinities, or else the first step that makes any."""
        origins = [self._specials.origins.get(version) for version in self._versions]
        is_given = any(origin and origin.makes == "given" for origin in origins)
        # An infinity that the truth has too, as the logarithm of 0, may be meant.
        pairs = zip(self._got, self._truth, strict=True)
        count = sum(
            int((got.isnan() | (got.isinf() & ((got != truth) | is_given))).sum()) for got, truth in pairs
        )
        found = (
            self._specials.culprit(self._versions, self._replay, self._truth)
            if count
            else self._specials.first()
        )
        return {"step": found and found.number, "in_output": count} if found or count else None

    def _choices(self) -> Row | None:
        if not self._flips:
            return None
        first, (free, turned) = next(iter(self._flips)), self._replay.with_own_choices()
        for step in turned:
            step.unchecked = (
                "Python reads a choice here that f64 makes otherwise, so it may take another path"
            )
            self.findings.append(Finding(step, self._numbers[step]))
        return record.described(first) | {
            "steps": len(self._flips),
            "choices": sum(self._flips.values()),
            "relative_l2": record.figure(None if free is None else relative_l2(self._got, free)),
        }


def blame(model: Callable[..., Any], arguments: Arguments, given: dict[str, Any]) -> Report:
    options = checked(given)
    model = getattr(model, "_orig_mod", getattr(model, "_torchdynamo_orig_callable", model))
    run = recorded(model, arguments, options)
    with _plainly():
        analysis = Analysis(run, options)
        summary, shares = analysis.summary()
    rows = [record.row_of(f, None if shares is None else shares.get(f.step, 0.0)) for f in analysis.findings]
    spoilt = (summary["not_finite"] or {}).get("in_output")
    culprit = summary["not_finite"]["step"] if spoilt else None
    rows.sort(key=lambda row: (row["params"]["step"] != culprit, -float(row["details"]["share"] or 0)))
    if first := next((row for row in rows if row["verdict"] != "skipped"), None):
        if first["params"]["step"] == culprit and first["details"]["makes"] != "given":
            record.add_bound(first, claim("it makes no NaN or infinity that reaches the output", "fail"))
        elif spoilt or shares is None or not summary.get("sum", {}).get("adds_up", True):
            record.add_bound(first, claim("the shares add to 1, over the whole output", "undecided"))
    verdicts = {row["verdict"] for row in rows}
    measure = options.measure if isinstance(options.measure, str) else name_of(options.measure)
    document = {
        "schema": 1,
        "experiment": "blame",
        "command": [],
        "options": dict.fromkeys(("format", "max_ulp", "max_abs"))
        | {"measure": measure.replace("the reference", "function"), "original": options.original is not None}
        | {name: getattr(options, name) for name in ("goal", "judge", "like")},
        "environment": analysis.environment(),
        "tensors": None,
        "blame": {"model": name_of(model).replace("the reference", "the function")} | run.facts | summary,
        "rows": rows,
    }
    status = 1 if "fail" in verdicts else 4 if verdicts & {"undecided", "skipped"} else 0
    return Report(status, json.dumps(document, allow_nan=False), {}, False)
