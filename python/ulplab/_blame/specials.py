"""NaNs, infinities and nearness to overflow: which step makes them, and whose reach the output."""

import math
from collections.abc import Sequence

import torch

from ulplab._blame.finding import Finding
from ulplab._blame.operations import PRODUCTS
from ulplab._blame.replay import Replay
from ulplab._blame.steps import Step, Version, Write
from ulplab._options import Array

_MOST_TRIED = 8


def _ordinary(tensor: Array) -> Array:
    """FP8 has few operations."""
    return tensor.float() if tensor.itemsize == 1 else tensor


def _precedence(finding: Finding) -> tuple[bool, int]:
    return finding.masks, finding.number


def _made_of(step: Step, actual: Array, operands: Sequence[Array]) -> str | None:
    """A minus infinity that is given is taken for a mask, unless it changes its sign or is mixed in."""
    is_mixed = step.operation in (*PRODUCTS, "convolution") or "norm" in step.operation
    has_minus = any(x.isneginf().any() for x in operands)
    if any((x.isnan() | x.isposinf()).any() for x in operands) or (
        has_minus and (is_mixed or actual.isposinf().any())
    ):
        return "given"
    if actual.isnan().any():
        return "nan"
    return "inf" if operands and not step.fills and not has_minus else None


class Specials:
    def __init__(self) -> None:
        self.origins: dict[Version, Finding] = {}  # The first step whose NaNs or infinities it may have.
        self._makers: list[Finding] = []

    def before(self, step: Step) -> list[Finding]:
        return [self.origins[version] for version in step.reads if version in self.origins]

    def survey(self, finding: Finding, write: Write) -> None:
        step, actual = finding.step, _ordinary(write.place.read())
        largest, earlier = torch.finfo(write.place.version.dtype).max, self.before(step)
        low, high = map(float, actual.aminmax())
        is_finite = math.isfinite(low) and math.isfinite(high)
        if not is_finite:
            low, high = map(float, actual.nan_to_num(0, 0, 0).aminmax())
        if not is_finite or low < -0.9 * largest:
            operands = [_ordinary(p.read()) for p in step.operands if p.version.dtype.is_floating_point]
            finding.masks = any(((x <= -0.99 * largest) & (x >= -largest)).any() for x in operands)
            finding.masks &= not (actual.isnan() | actual.isposinf()).any() or bool(earlier)
            if not (is_finite or finding.makes or earlier):
                finding.makes = _made_of(step, actual, operands)
        if peak := max(high, 0 if finding.masks else -low):
            finding.details["headroom"] = min(largest / peak, finding.details.get("headroom", 1e300))
        origins = [self.origins[write.previous]] if write.previous in self.origins else []
        if not is_finite:
            own = [finding] * bool(finding.makes)
            origins += earlier + own
            self._makers += own
        if origins:
            self.origins[write.place.version] = min(origins, key=_precedence)

    def first(self) -> Finding | None:
        return next((own for own in self._makers if own.makes != "given" and not own.masks), None)

    def culprit(self, outputs: Sequence[Version], replay: Replay, truth: Sequence[Array]) -> Finding | None:
        """Some are harmless, so each is tried in f64: an overflow is put in, or a true NaN taken out."""
        origins = [self.origins[version] for version in outputs if version in self.origins]

        def count(values: Sequence[Array], infinite: bool) -> int:
            return sum(int((~x.isfinite() if infinite else x.isnan()).sum()) for x in values)

        makers = sorted(self._makers, key=_precedence) if origins else []
        for own in [own for own in makers if own.overflows][:_MOST_TRIED]:
            found = replay.changed(own.step, lambda write, x: x if write.lost is None else x + write.lost)
            if count(found, True) > count(truth, True):
                return own
        for own in [own for own in makers if not own.overflows and count(truth, False)][:_MOST_TRIED]:
            found = replay.changed(own.step, lambda _, x: x.nan_to_num(1, 1, 1))
            if count(found, False) < count(truth, False):
                return own
        return min(origins, key=_precedence, default=None)
