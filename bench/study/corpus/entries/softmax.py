"""Liger's softmax, on rows that fit one block."""

from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..data import Draw, cast
from ..kernel import Kernel, Site

NAME = "softmax"


def reference(x: Tensor) -> Tensor:
    return F.softmax(x, dim=-1, dtype=torch.float32).to(x.dtype)


def call(module: ModuleType, x: Tensor) -> Any:
    return module.LigerSoftmaxFunction.apply(x)


def inputs(data: str, dtype: torch.dtype, seed: int) -> tuple[Tensor, ...]:
    draw = Draw(data, seed)
    return cast(dtype, draw.labelled_logits()[0])


forward = Site(NAME, "forward", "_softmax_single_block_forward_kernel")
backward = Site(NAME, "backward", "_softmax_single_block_backward_kernel")
saving = Site(NAME, "backward", "LigerSoftmaxFunction")

BUGS = (
    forward(
        "pad_zero",
        "Padding up to the next power of two counts as logits of 0 in the denominator.",
        'other=-float("inf")',
        "other=0.0",
    ),
    forward(
        "pad_minus_ten",
        "Padding up to the next power of two counts as logits of -10 in the denominator.",
        'other=-float("inf")',
        "other=-10.0",
    ),
    forward(
        "no_maximum",
        "The maximum is not subtracted, so a logit above 88.7 overflows.",
        "tl.exp(x - m)",
        "tl.exp(x.to(tl.float32))",
    ),
    forward("base_two", "The exponential is 2^x in place of e^x.", "tl.exp(x - m)", "tl.exp2(x - m)"),
    forward(
        "short_log2e",
        "The exponential uses 1.4427 for log2(e) = 1.442695.",
        "tl.exp(x - m)",
        "tl.exp2((x - m) * 1.4427)",
    ),
    forward(
        "narrow_difference",
        "x - max is rounded to the input's type before the exponential.",
        "tl.exp(x - m)",
        "tl.exp((x - m).to(x.dtype).to(tl.float32))",
    ),
    forward("guarded_division", "The denominator has 1e-6 added to it.", "e / d", "e / (d + 1e-6)"),
    forward(
        "plus_one",
        "The denominator has 1 added to it, as if the maximum occurred once more.",
        "e / d",
        "e / (d + 1.0)",
    ),
    forward(
        "narrow_reciprocal",
        "The reciprocal of the denominator is rounded to the input's type.",
        "e / d",
        "e * (1.0 / d).to(x.dtype)",
    ),
    forward(
        "last_term_lost",
        "The last column is left out of the denominator.",
        "tl.sum(e,",
        "tl.sum(tl.where(offs < n_cols - 1, e, 0.0),",
    ),
    forward(
        "floor",
        "x - max is clamped below at -15.",
        "tl.exp(x - m)",
        "tl.where(mask, tl.exp(tl.maximum(x - m, -15.0)), 0.0)",
    ),
    backward(
        "no_dot",
        "Away from the row's maximum dx is y dy in place of y (dy - sum(y dy)).",
        "y * (dy - dot)",
        "y * dy",
    ),
    backward(
        "diagonal_only",
        "Away from the row's maximum dx is y (1 - y) dy, the Jacobian's diagonal alone.",
        "y * (dy - dot)",
        "y * (1 - y) * dy",
    ),
    backward(
        "mean_for_dot",
        "Away from the row's maximum dx subtracts the plain mean of dy in place of sum(y dy).",
        "tl.sum(dy * y, axis=0)",
        "tl.sum(dy, axis=0) / n_cols",
    ),
    backward(
        "dot_misses_first",
        "The first column is left out of sum(y dy).",
        "tl.sum(dy * y,",
        "tl.sum(tl.where(offs > 0, dy * y, 0.0),",
    ),
    backward(
        "maximum_sign", "dx at the row's maximum has the wrong sign.", "y * (dy_k - dy)", "y * (dy - dy_k)"
    ),
    backward(
        "maximum_unscaled",
        "dx at the row's maximum lacks its factor y.",
        "dx_k = y_k * tl.sum",
        "dx_k = tl.sum",
    ),
    backward(
        "maximum_cancels",
        "dx at the row's maximum is y (dy - sum(y dy)) in the input's type, which cancels as y nears 1.",
        "dx = tl.where(is_max, dx_k, dx)",
        "pass",
    ),
    saving(
        "saved_f16",
        "The backward pass uses probabilities rounded to f16, which loses those below 3e-8.",
        "save_for_backward(y)",
        "save_for_backward(y.half().to(y.dtype))",
    ),
)

KERNEL = Kernel(NAME, "liger", "softmax", call, reference, inputs, (0,), BUGS)
