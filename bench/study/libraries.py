"""Sweeps PyTorch's, Triton's and JAX's functions on a GPU, and prints one record of them all."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

import ulplab

ELEMENTARY = ("exp", "exp2", "log", "sin", "cos", "sqrt", "rsqrt", "tanh", "erf")
ACTIVATIONS = ("sigmoid", "silu", "gelu", "gelu_tanh", "softplus")
TRUTHS = {"gelu_tanh": "x == -1/0. ? -0. : x*sigmoid(2*sqrt(2/pi)*(x+0.044715*x*x*x))"}


@triton.jit
def kernel(source: tl.tensor, target: tl.tensor, NAME: tl.constexpr) -> None:
    """In f32, as Triton's functions must be. It has no activations but sigmoid."""
    places = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    x = tl.load(source + places).to(tl.float32)
    if NAME == "tanh":
        y = libdevice.tanh(x)
    elif NAME == "silu":
        y = x * tl.sigmoid(x)
    elif NAME == "gelu":
        y = 0.5 * x * (1 + tl.erf(x * 0.7071067811865476))
    elif NAME == "gelu_tanh":
        y = 0.5 * x * (1 + libdevice.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)))
    elif NAME == "softplus":
        y = tl.where(x > 20, x, tl.log(1 + tl.exp(x)))
    else:
        y = getattr(tl, NAME)(x)
    tl.store(target + places, y)


def by_triton(name: str, x: torch.Tensor) -> torch.Tensor:
    y = torch.empty_like(x)
    kernel[(len(x) // 1024,)](x, y, name)
    return y


def subjects(name: str) -> Iterator[tuple[str, Callable[..., Any], Any]]:
    """Each library's function, and the module that has its dtypes."""
    functional = torch.nn.functional
    if name.startswith("gelu"):
        tanh = name == "gelu_tanh"
        yield "torch", partial(functional.gelu, approximate="tanh" if tanh else "none"), torch
        yield "jax", jax.jit(partial(jax.nn.gelu, approximate=tanh)), jax.numpy
    else:
        yield "torch", getattr(functional if name in ACTIVATIONS else torch, name), torch
        yield "jax", jax.jit(getattr(jax.nn if name in ACTIVATIONS else jax.lax, name)), jax.numpy
    yield "triton", partial(by_triton, name), torch


def main() -> None:
    rows = []
    for name in (*ELEMENTARY, *ACTIVATIONS):
        for library, function, dtypes in subjects(name):
            for dtype in (dtypes.float32, dtypes.bfloat16, dtypes.float16):
                truth = TRUTHS.get(name, name)
                report = ulplab.sweep(
                    function, truth, dtype, name=f"{library}.{name}", device="cuda", no_binades=True
                )
                rows += report.rows
                if library == "triton":
                    rows[-1]["details"]["implementation"] = f"triton {triton.__version__}"
    record = report.record
    head = json.dumps({key: record[key] for key in ("schema", "experiment", "command", "environment")})
    lines = ",\n".join(json.dumps(row, separators=(",", ":")) for row in rows)
    sys.stdout.write(f'{head[:-1]}, "rows": [\n{lines}\n]}}\n')


if __name__ == "__main__":
    main()
