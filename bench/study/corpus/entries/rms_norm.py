"""Liger's RMSNorm, with Llama's casts."""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from ..data import HIDDEN_SHAPES, Draw, cast
from ..kernel import Kernel, Site

NAME = "rms_norm"
EPS = 1e-5


def reference(x: Tensor, weight: Tensor) -> Tensor:
    hidden = x.float()
    hidden = hidden * torch.rsqrt(hidden.pow(2).mean(-1, keepdim=True) + EPS)
    return weight * hidden.to(x.dtype)


def call(module: ModuleType, x: Tensor, weight: Tensor) -> Any:
    in_place = False
    return module.LigerRMSNormFunction.apply(x, weight, EPS, 0.0, "llama", in_place)


def inputs(data: str, dtype: torch.dtype, seed: int) -> tuple[Tensor, ...]:
    draw = Draw(data, seed)
    rows, cols = draw.pick(HIDDEN_SHAPES)
    return cast(dtype, draw.values("hidden", rows, cols), draw.gain("input_norm", cols))


forward = Site(NAME, "forward", "_rms_norm_forward_kernel")
saving = Site(NAME, "backward", "_rms_norm_forward_kernel")
backward = Site(NAME, "backward", "_rms_norm_backward_kernel")
launch = Site(NAME, "backward", "rms_norm_backward")

BUGS = (
    forward("no_eps", "eps = 1e-5 is not added to the mean square.", "mean_square + eps", "mean_square"),
    forward(
        "eps_outside",
        "x is divided by rms + 1e-5 in place of sqrt(rms^2 + 1e-5).",
        "rsqrt(mean_square + eps)",
        "1.0 / (tl.sqrt(mean_square) + eps)",
    ),
    forward("eps_1e-6", "eps is 1e-6 in place of 1e-5.", "mean_square + eps", "mean_square + 1e-6"),
    forward(
        "n_minus_1",
        "The sum of squares is divided by n - 1 in place of n.",
        "axis=0) / n_cols",
        "axis=0) / (n_cols - 1)",
    ),
    forward(
        "block_mean",
        "The sum of squares is divided by the next power of two in place of n.",
        "axis=0) / n_cols",
        "axis=0) / BLOCK_SIZE",
    ),
    forward(
        "narrow_squares",
        "Each square is rounded to the input's type before it is summed.",
        "tl.sum(X_row * X_row,",
        "tl.sum((X_row * X_row).to(X_row_dtype).to(tl.float32),",
    ),
    forward(
        "narrow_rstd",
        "The row is scaled by 1/rms rounded to the input's type.",
        "X_row = X_row * rstd",
        "X_row = X_row * rstd.to(X_row_dtype)",
    ),
    forward(
        "last_square_lost",
        "The last column is left out of the sum of squares.",
        "tl.sum(X_row * X_row,",
        "tl.sum(tl.where(col_offsets < n_cols - 1, X_row * X_row, 0.0),",
    ),
    forward(
        "pad_ones",
        "Padding up to the next power of two counts as ones in the sum of squares.",
        "x_base + col_offsets, mask=mask, other=0",
        "x_base + col_offsets, mask=mask, other=1",
    ),
    forward(
        "one_plus_weight",
        "The output is scaled by 1 + w in place of w.",
        "(offset + W_row)",
        "(1.0 + offset + W_row)",
    ),
    forward(
        "truncated",
        "The normalised row is rounded toward zero to the input's type, not to nearest.",
        "X_row = X_row.to(X_row_dtype)",
        'X_row = X_row.to(X_row_dtype, fp_downcast_rounding="rtz")',
    ),
    saving(
        "saved_rstd_bf16",
        "The backward pass uses 1/rms rounded to bf16.",
        "tl.store(rstd_base, rstd)",
        "tl.store(rstd_base, rstd.to(tl.bfloat16))",
    ),
    saving(
        "saved_rstd_no_eps",
        "The backward pass uses 1/rms computed without eps = 1e-5.",
        "tl.store(rstd_base, rstd)",
        "tl.store(rstd_base, rsqrt(mean_square))",
    ),
    backward(
        "no_projection",
        "dx lacks the term that comes from the rms's dependence on x.",
        "dX_row += (rstd_row) *",
        "dX_row += 0.0 *",
    ),
    backward(
        "projection_rstd_squared",
        "The second term of dx has rstd^2 in place of rstd^3.",
        "* rstd_row * rstd_row * tl.sum",
        "* rstd_row * tl.sum",
    ),
    backward(
        "projection_n_minus_1",
        "The second term of dx is divided by n - 1 in place of n.",
        "-(1 / n_cols)",
        "-(1 / (n_cols - 1))",
    ),
    backward(
        "projection_no_weight",
        "The second term of dx uses sum(dy x) in place of sum(dy w x).",
        "tl.sum(m * X_row,",
        "tl.sum(dY_row * X_row,",
    ),
    backward(
        "dw_overwritten",
        "Of each program's rows only the last counts in dw, which shows above 132 rows on an H100.",
        "dW_row += dY_row * (X_row * rstd_row).to",
        "dW_row = dW_row * 0 + dY_row * (X_row * rstd_row).to",
    ),
    backward(
        "dw_unnormalised",
        "dw sums dy x in place of dy x / rms.",
        "(X_row * rstd_row).to(X_dtype)",
        "X_row.to(X_dtype)",
    ),
    backward(
        "first_rstd",
        "All of a program's rows use its first row's 1/rms, which shows above 132 rows on an H100.",
        "RSTD_ptr + row_idx *",
        "RSTD_ptr + row_start *",
    ),
    launch(
        "dw_narrow_partials",
        "The partial sums of dw are rounded to the input's type before they are added.",
        "dtype=torch.float32, device=W.device",
        "dtype=W.dtype, device=W.device",
    ),
)

KERNEL = Kernel(NAME, "liger", "rms_norm", call, reference, inputs, (0, 1), BUGS)
