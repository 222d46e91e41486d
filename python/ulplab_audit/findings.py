"""What one comparison would also accept, and what it would wrongly reject. `compare` does the arithmetic."""

import contextlib
import sys
from collections.abc import Iterator, Mapping
from typing import Any, TypedDict

import numpy as np

import ulplab
from ulplab_audit.watch import Seen

FLAWS = {
    "zeros": "accepts zeros",
    "scale": "accepts a 10% error",
    "precision": "accepts a lower precision",
    "tight": "rejects a correctly rounded result",
}


class Finding(TypedDict):
    flaws: list[str]
    format: str
    given: list[float]  # rtol and atol.
    least: list[float] | None


def _pairs(actual: Any, expected: Any) -> Iterator[tuple[Any, Any]]:
    """assert_close takes sequences and mappings of tensors too."""
    if isinstance(actual, Mapping):
        for key in actual:
            yield from _pairs(actual[key], expected[key])
    elif isinstance(actual, list | tuple) and actual and not np.isscalar(actual[0]):
        for pair in zip(actual, expected, strict=True):
            yield from _pairs(*pair)
    else:
        yield actual, expected


def _arrays(actual: Any, expected: Any) -> tuple[Any, Any]:
    torch = sys.modules.get("torch")
    if torch and isinstance(actual, torch.Tensor) and isinstance(expected, torch.Tensor):
        first, second = torch.broadcast_tensors(actual.detach(), expected.detach())
    else:
        first, second = np.broadcast_arrays(np.asarray(actual), np.asarray(expected))
    return first, second


def _tolerance(seen: Seen, actual: Any, expected: Any) -> tuple[float, float]:
    if seen.rtol is not None:
        return float(seen.rtol), float(seen.atol)
    torch = sys.modules["torch"]
    dtypes = [getattr(torch, str(x.dtype).removeprefix("torch.")) for x in (actual, expected)]
    rtol, atol = torch.testing._comparison.default_tolerances(torch.promote_types(*dtypes))
    return float(rtol), float(atol)


def _compared(actual: Any, expected: Any, rtol: float, atol: float) -> dict[str, Any]:
    """A narrow result is often widened for the test. Values that even e4m3 holds are simple, not narrow."""
    for name in ("e4m3", "bf16", "f16", "f32") if np.prod(actual.shape) >= 16 else ():
        with contextlib.suppress(ulplab.InputError):
            row = ulplab.compare(actual, expected, rtol=rtol, atol=atol, format=name).rows[0]
            if name != "e4m3":
                return row
            break
    return ulplab.compare(actual, expected, rtol=rtol, atol=atol).rows[0]


def findings_of(seen: Seen) -> Iterator[Finding]:
    """One for each pair of floating arrays. A call that failed is only asked whether it had to."""
    for pair in _pairs(seen.actual, seen.expected):
        actual, expected = _arrays(*pair)
        if "complex" in str(actual.dtype):
            raise ulplab.InputError("it is complex")
        if "float" not in str(actual.dtype) or 0 in actual.shape:
            continue
        rtol, atol = _tolerance(seen, actual, expected)
        row = _compared(actual, expected, rtol, atol)
        tolerance = row["details"]["tolerance"]
        loose = seen.passed and "all zeros" in tolerance["planted"]
        found = {
            "zeros": loose and "all zeros" in tolerance["accepts"],
            "scale": loose and float(tolerance["catches_scale"]) >= 0.1,
            "precision": seen.passed
            and any(name.startswith("the result in") for name in tolerance["accepts"]),
            "tight": bool(tolerance["rejects"]),
        }
        same = row["details"]["inputs"][1]["format"] == row["format"] != "f64"
        least = tolerance["against"]["rounded" if same else "f64"]
        yield {
            "flaws": [flaw for flaw, is_found in found.items() if is_found],
            "format": row["format"],
            "given": [rtol, atol],
            "least": [least["rtol"], least["atol"]] if "rtol" in least else None,
        }
