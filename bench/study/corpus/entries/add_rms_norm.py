"""Liger's fused residual addition and RMSNorm, with Gemma's casts and its weight of 1 + w."""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from ..data import HIDDEN_SHAPES, Draw, cast
from ..kernel import Kernel, Site

NAME = "add_rms_norm"
EPS = 1e-6


def reference(x: Tensor, residual: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    total = x + residual
    hidden = total.float()
    hidden = hidden * torch.rsqrt(hidden.pow(2).mean(-1, keepdim=True) + EPS)
    return (hidden * (1.0 + weight.float())).type_as(x), total


def call(module: ModuleType, x: Tensor, residual: Tensor, weight: Tensor) -> Any:
    return module.LigerFusedAddRMSNormFunction.apply(x, residual, weight, EPS, 1.0, "gemma")


def inputs(data: str, dtype: torch.dtype, seed: int) -> tuple[Tensor, ...]:
    draw = Draw(data, seed)
    rows, cols = draw.pick(HIDDEN_SHAPES)
    x, residual = draw.values("attention_out", rows, cols, scale=0.5), draw.values("hidden", rows, cols)
    return cast(dtype, x, residual, draw.gain("mlp_norm", cols) - 1)


forward = Site(NAME, "forward", "_fused_add_rms_norm_forward_kernel")
backward = Site(NAME, "backward", "_fused_add_rms_norm_backward_kernel")
launch = Site(NAME, "backward", "fused_add_rms_norm_backward")
saving = Site(NAME, "backward", "LigerFusedAddRMSNormFunction")

BUGS = (
    forward(
        "stores_x",
        "The new residual is x in place of x + residual.",
        "S_ptr + col_offsets, S_row,",
        "S_ptr + col_offsets, X_row,",
    ),
    forward(
        "rms_of_residual",
        "The rms is that of the old residual in place of x + residual.",
        "tl.sum(S_row * S_row,",
        "tl.sum(R_row.to(tl.float32) * R_row.to(tl.float32),",
    ),
    forward("eps_1e-5", "eps is 1e-5 in place of 1e-6.", "mean_square + eps", "mean_square + 1e-5"),
    forward(
        "eps_as_floor",
        "The mean square is clamped below at 1e-6 in place of having 1e-6 added.",
        "mean_square + eps",
        "tl.maximum(mean_square, eps)",
    ),
    forward(
        "centred",
        "The variance about the row's mean is used in place of the mean square.",
        "rstd = rsqrt(mean_square + eps)",
        "mean = tl.sum(S_row, axis=0) / n_cols\n    rstd = rsqrt(mean_square - mean * mean + eps)",
    ),
    forward(
        "narrow_gain",
        "1 + w is rounded to the input's type before it scales the row.",
        "(offset + W_row)",
        "(offset + W_row).to(S_row_dtype)",
    ),
    forward("no_offset", "The output is scaled by w in place of 1 + w.", "(offset + W_row)", "W_row"),
    forward(
        "narrow_mean_square",
        "The mean square is rounded to bf16.",
        "mean_square + eps",
        "mean_square.to(tl.bfloat16).to(tl.float32) + eps",
    ),
    forward(
        "residual_bf16",
        "The old residual is rounded to bf16 whatever its type.",
        "X_row + R_row",
        "X_row + R_row.to(tl.bfloat16).to(X_row.dtype)",
    ),
    forward(
        "rounded_twice",
        "The normalised row is rounded to the input's type before the weight, as well as after it.",
        "S_row = S_row * rstd",
        "S_row = (S_row * rstd).to(S_row_dtype)",
    ),
    backward(
        "no_residual_gradient",
        "The gradient that arrives through the new residual is not added to dx.",
        "if has_dS_out:",
        "if not has_dS_out:",
    ),
    backward(
        "residual_gradient_scaled",
        "The gradient that arrives through the new residual is multiplied by 1/rms.",
        "dX_row += dS_out_row",
        "dX_row += rstd_row * dS_out_row",
    ),
    backward(
        "backward_no_offset",
        "dx is computed with w in place of 1 + w.",
        "W_row + tl.cast(offset, tl.float32)",
        "W_row.to(tl.float32)",
    ),
    backward(
        "projection_sign", "The term of dx along x + residual has the wrong sign.", "c = -(1.0", "c = (1.0"
    ),
    backward(
        "projection_block",
        "The term of dx along x + residual is divided by the next power of two in place of n.",
        "(1.0 / n_cols)",
        "(1.0 / BLOCK_SIZE)",
    ),
    backward(
        "narrow_dot",
        "The row's sum of dy (1 + w) (x + residual) is rounded to the input's type.",
        "dot = tl.sum(m * X_row, axis=0)",
        "dot = tl.sum(m * X_row, axis=0).to(X_dtype)",
    ),
    backward(
        "dw_with_gain",
        "dw is multiplied by 1 + w.",
        "dW_row += dY_row * (X_row * rstd_row)\n",
        "dW_row += dY_row * W_row * (X_row * rstd_row)\n",
    ),
    launch(
        "dw_first_partial_lost",
        "The first program's rows (1 to 3 rows on an H100) are left out of dw.",
        "_dW.sum(dim=0)",
        "_dW[1:].sum(dim=0)",
    ),
    launch(
        "residual_skips_norm",
        "The residual's gradient lacks the part that flows through the norm.",
        "return dX, dX, dW",
        "return dX, dS_out.view(*shape), dW",
    ),
    saving(
        "saves_residual",
        "The backward pass uses the old residual in place of x + residual.",
        "save_for_backward(S,",
        "save_for_backward(R,",
    ),
)

KERNEL = Kernel(NAME, "liger", "fused_add_rms_norm", call, reference, inputs, (0, 1, 2), BUGS)
