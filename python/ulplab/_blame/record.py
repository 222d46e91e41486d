"""The record of a blame. docs/record.md describes each field."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from ulplab._blame.finding import Finding, Row, worst_verdict
from ulplab._blame.steps import Step
from ulplab._tensors import FORMATS, dtype_name

_COUNTS = ("misrounded", "special_mismatches", "flushed", "wrong_zero_signs", "undecided")
_MAXIMA = ("max_ulp", "max_ulp_upper", "max_steps", "max_abs")


def figure(value: float | None) -> float | str | None:
    if value is None or math.isnan(value):
        return None
    return value if math.isfinite(value) else str(value)


def described(step: Step, folded: bool = False) -> Row:
    module, folded_module, line = step.where
    return {
        "operation": "weights" if step.kind == "weights" else step.operation,
        "module": folded_module if folded else module,
        "source": line and line.json(),
    }


def row_of(finding: Finding, share: float | None) -> Row:
    step = finding.step
    places = [write.place for write in step.roundings or step.writes] or step.operands
    formats = (FORMATS.get(dtype_name(place.version.dtype)) for place in places)
    unmeasured: Row = dict.fromkeys(_MAXIMA) | dict.fromkeys(_COUNTS, 0) | {"bounds": [], "worst": None}
    blank = {"count": 0, "exhaustive": False} | unmeasured | {"verdict": "no_bound", "seconds": 0.0}
    joint = "." if step.kind == "weights" else ": "
    row: Row = {
        "subject": f"{step.where.module}{joint}{step.operation}".removeprefix(joint),
        "format": next(filter(None, formats), "f64"),
        "params": {"step": finding.number},
    } | {key: (finding.row or blank)[key] for key in blank}
    row["verdict"] = worst_verdict([bound["verdict"] for bound in row["bounds"]])
    if step.unchecked:
        row |= {"verdict": "skipped", "reason": step.unchecked}
    details = (
        {"share": figure(share), "custom": step.kind == "custom"}
        | described(step)
        | {"shape": places[0].shape if places else ()}
    )
    return row | {
        "details": details
        | finding.details
        | {key: value for key in ("makes", "overflows", "masks") if (value := getattr(finding, key))}
    }


def add_bound(row: Row, bound: Row) -> None:
    row["bounds"].append(bound)
    row["verdict"] = worst_verdict([own["verdict"] for own in row["bounds"]])


def _grouped(
    steps: Sequence[Step], shares: dict[Step, float], fields: Sequence[str], key: Callable[[Step], Hashable]
) -> list[Row]:
    groups: dict[Hashable, list[Step]] = {}
    for step in steps:
        groups.setdefault(key(step), []).append(step)
    rows: list[Row] = []
    for own in groups.values():
        first = described(own[0], folded=len({step.where.module for step in own}) > 1)
        share = figure(sum(shares.get(step, 0) for step in own))
        rows.append({name: first[name] for name in fields} | {"steps": len(own), "share": share})
    return sorted(rows, key=lambda row: -float(row["share"] or 0))


def folded(steps: Sequence[Step], shares: dict[Step, float]) -> list[Row]:
    """The steps of one operation and line, in all the repeats of a layer."""
    return _grouped(
        steps,
        shares,
        ("operation", "module", "source"),
        lambda step: (step.where.folded, step.where.line, step.kind == "weights" or step.operation),
    )


def rankings(findings: Sequence[Finding], shares: dict[Step, float]) -> dict[str, Any]:
    steps = [finding.step for finding in findings if not finding.step.unchecked]
    weights = [shares.get(step, 0) for step in steps if step.kind == "weights"]
    return {
        "folded": folded(steps, shares),
        "modules": _grouped(steps, shares, ("module",), lambda step: step.where.folded),
        "lines": _grouped(
            [s for s in steps if s.where.line], shares, ("source",), lambda step: step.where.line
        ),
        "weights": figure(sum(weights)) if weights else None,
    }
