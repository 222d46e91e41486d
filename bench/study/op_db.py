"""Judges PyTorch's own kernels, on the samples of its test database, each against itself.

python bench/study/op_db.py results/bench-op-db.json
"""

import argparse
import collections
import json
import random
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

import ulplab

DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}

# From the best down. An operation has the worst outcome of its samples.
OUTCOMES = ("proven", "estimated", "undecided", "refused", "inaccurate", "fail")


def name_of(op: Any) -> str:
    return f"{op.name}.{op.variant_test_name}".rstrip(".")


def differentiable() -> list[Any]:
    return [op for op in op_db if op.supports_autograd and op.supports_dtype(torch.float32, "cpu")]


def _size(sample: Any) -> int:
    sizes = [leaf.numel() for leaf in tree_leaves(sample.input) if isinstance(leaf, torch.Tensor)]
    return min(sizes, default=1)


def _samples(op: Any, dtype: Any, device: str, count: int) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Seeded, with their outputs. Those of more than one element come first."""
    torch.manual_seed(1)
    samples = [sample for sample in op.sample_inputs(device, dtype) if 0 < _size(sample) <= 20_000]
    random.Random(name_of(op)).shuffle(samples)
    for sample in sorted(samples, key=lambda sample: _size(sample) == 1):
        try:
            result = op(sample.input, *sample.args, **sample.kwargs)
        except RuntimeError:
            continue
        outputs = tuple(leaf for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor))
        if any(out.numel() for out in outputs):
            yield sample, outputs
            if (count := count - 1) == 0:
                return


def _dense(out: Any) -> Any:
    out = out.to_dense() if out.layout != torch.strided else out
    return torch.view_as_real(out.resolve_conj()) if out.is_complex() else out


def _confirmed(reference: Any, inputs: tuple[Any, ...], outputs: tuple[Any, ...]) -> dict[str, Any]:
    """A real inaccuracy: PyTorch's own f64 result is over half an ULP away, and passes once it is rounded."""
    # One that reads memory outside its inputs differs on copies of them, and not by rounding.
    again = reference(*tree_map_only(torch.Tensor, torch.clone, inputs))
    if not all(
        torch.allclose(a.double(), b.double(), 0.5, 1e-2, True) for a, b in zip(again, outputs, strict=True)
    ):
        return {}
    wide = reference(
        *tree_map_only(torch.Tensor, lambda x: x.double() if x.is_floating_point() else x, inputs)
    )
    pairs = [(out, own) for out, own in zip(outputs, wide, strict=True) if out.numel()]
    most = max(float(ulplab.compare(out, own).rows[0]["max_ulp"] or 0) for out, own in pairs)
    rounded = tuple(own.to(out.dtype) for out, own in zip(outputs, wide, strict=True))
    real = most > 0.5 and ulplab.judge(rounded, reference, inputs).ok
    return {"outcome": "inaccurate", "max_ulp": most} if real else {}


def _judge(op: Any, sample: Any, outputs: tuple[Any, ...]) -> dict[str, Any]:
    def reference(first: Any, rest: Any, keywords: Any) -> list[Any]:
        leaves = tree_leaves(op(first, *rest, **keywords))
        return [_dense(leaf) for leaf in leaves if isinstance(leaf, torch.Tensor)]

    inputs, outputs = (sample.input, sample.args, sample.kwargs), tuple(map(_dense, outputs))
    try:
        report = ulplab.judge(outputs, reference, inputs)
    except ulplab.InputError as error:
        return {"outcome": "refused", "why": str(error)[:160]}
    details = [row["details"] for row in report.rows]
    found: dict[str, Any] = {"opaque": sorted({name for row in details for name in row.get("opaque", ())})}
    if not report.ok:
        shares = [float(row["honest_share"]) for row in details]
        found |= {"outcome": "fail" if report.status == 1 else "undecided", "share": max(shares)}
        return found | (_confirmed(reference, inputs, outputs) if report.status == 1 else {})
    found["outcome"] = "proven" if all(row["truth"] == "proven" for row in details) else "estimated"
    if any(out.is_floating_point() and out.nan_to_num(0, 0, 0).any() for out in outputs):
        scaled = tuple(out * 1.05 if out.is_floating_point() else out for out in outputs)
        found["rejects"] = not ulplab.judge(scaled, reference, inputs).ok
    return found


def study(op: Any, format_: str, device: str = "cpu", count: int = 2) -> dict[str, Any] | None:
    """Nothing if PyTorch lacks the operation in that format."""
    if not op.supports_dtype(DTYPES[format_], device):
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = [_judge(op, *pair) for pair in _samples(op, DTYPES[format_], device, count)]
    worst = max(found, key=lambda one: OUTCOMES.index(one["outcome"]), default=None)
    if worst and (rejections := [one["rejects"] for one in found if "rejects" in one]):
        worst["rejects"] = all(rejections)
    return worst and {key: value for key, value in worst.items() if value != []}


def summary(rows: dict[str, dict[str, Any]]) -> dict[str, int]:
    counts = collections.Counter(row["outcome"] for row in rows.values())
    scaled = [row["rejects"] for row in rows.values() if "rejects" in row and row["outcome"] in OUTCOMES[:2]]
    return {
        "operations": len(rows),
        **{key: counts[key] for key in OUTCOMES},
        "scaled": len(scaled),
        "rejected": sum(scaled),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--samples", type=int, default=2)
    parser.add_argument("--only", nargs="*", help="names of operations")
    arguments = parser.parse_args()
    chosen = [op for op in differentiable() if not arguments.only or name_of(op) in arguments.only]
    record = {
        "benchmark": "op-db",
        "torch": torch.__version__,
        "device": arguments.device,
        "samples": arguments.samples,
    }
    for format_ in DTYPES:
        rows = {}
        for op in chosen:
            if row := study(op, format_, arguments.device, arguments.samples):
                rows[name_of(op)] = row
                print(format_, name_of(op), row, flush=True)
        record[format_] = {"summary": summary(rows), "operations": rows}
        print(format_, summary(rows))
    arguments.out.write_text(json.dumps(record, separators=(",", ":")).replace('},"', '},\n"') + "\n")


if __name__ == "__main__":
    main()
