"""The fewest steps to keep in f32. Each proposal is run, with PyTorch's own kernels."""

import itertools
from collections.abc import Callable, Container, Sequence

import torch

from ulplab._blame.operations import widened
from ulplab._blame.replay import Replay, as_ran
from ulplab._blame.steps import Step
from ulplab._options import Array

_MOST_RUNS = 8


def _results(step: Step, operands: list[Array], kept: bool) -> list[Array]:
    """A step that reads a kept value computes in f32, and rounds its own result as it did before."""
    if step.kind == "weights" and not kept:
        return [step.writes[0].place.read()]
    is_fed = any(x.dtype != place.version.dtype for x, place in zip(operands, step.operands, strict=True))
    if not (kept or is_fed or step.kind == "custom"):
        return as_ran(step, operands, None)
    results = as_ran(step, operands, torch.float32)
    for k, write in enumerate(step.writes):
        if not kept and write.error is not None:
            # The kernel of a custom step cannot be called again, so it is given the error that it had.
            result = results[k] + write.error if step.kind == "custom" else results[k]
            results[k] = result.to(write.place.version.dtype)
    return results


def run_keeping(replay: Replay, kept: Container[Step]) -> list[Array]:
    return replay.outputs(lambda step, operands: _results(step, operands, step in kept))


def fewest(
    replay: Replay, shares: dict[Step, float], goal: float, left: Callable[[list[Array]], float]
) -> tuple[list[Step], list[Array]]:
    """The largest shares, as many as bring `left` down to the goal, and the outputs with those kept."""
    ranked = sorted(
        (step for step, share in shares.items() if share > 0 and (step.is_narrow or step.kind == "custom")),
        key=lambda step: -shares[step],
    )
    if not ranked:
        return [], []
    sums = itertools.accumulate(shares[step] for step in ranked)
    count = next((k for k, total in enumerate(sums, 1) if total >= 1 - goal), len(ranked))
    too_few, enough, best = 0, None, []
    for _ in range(_MOST_RUNS):
        kept = set(ranked[:count])
        outputs = run_keeping(replay, kept)
        if left(outputs) <= goal:
            enough, best = count, outputs
        else:
            too_few = count
        if enough is None and count == len(ranked):
            # Shares below 0 are chance, and once the others are gone those steps make all the error.
            rest = [step for step in shares if step.is_narrow and step not in kept]
            if not rest:
                return ranked, outputs
            ranked += sorted(rest, key=shares.__getitem__)
        if enough is not None and enough - too_few <= max(1, enough // 20):
            break
        count = min(2 * count, len(ranked)) if enough is None else (too_few + enough) // 2
    return (ranked[:enough], best) if enough else (ranked, run_keeping(replay, set(ranked)))


def rescue(replay: Replay, masks: Container[Step]) -> tuple[list[Step], list[Array]]:
    """The steps that need f32 to stay finite, found in one run, and its outputs."""
    kept: list[Step] = []

    def lost(results: Sequence[Array]) -> int:
        return sum(int((~widened(x, torch.float32).isfinite()).sum()) for x in results)

    def results_of(step: Step, operands: list[Array]) -> list[Array]:
        results = _results(step, operands, False)
        if step.is_narrow and step not in masks and (count := lost(results)):
            wide = _results(step, operands, True)
            if lost(wide) < count:
                kept.append(step)
                return wide
        return results

    return kept, replay.outputs(results_of)
