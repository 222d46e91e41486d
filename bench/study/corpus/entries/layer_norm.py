"""Liger's LayerNorm."""

from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..data import HIDDEN_SHAPES, Draw, cast
from ..kernel import Kernel, Site

NAME = "layer_norm"
EPS = 1e-5


def reference(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:], weight, bias, EPS)


def call(module: ModuleType, x: Tensor, weight: Tensor, bias: Tensor) -> Any:
    return module.LigerLayerNormFunction.apply(x, weight, bias, EPS)


def inputs(data: str, dtype: torch.dtype, seed: int) -> tuple[Tensor, ...]:
    draw = Draw(data, seed)
    rows, cols = draw.pick(HIDDEN_SHAPES)
    return cast(dtype, draw.values("hidden", rows, cols), draw.gain("mlp_norm", cols), draw.bias(cols))


forward = Site(NAME, "forward", "_layer_norm_forward_kernel")
saving = Site(NAME, "backward", "_layer_norm_forward_kernel")
backward = Site(NAME, "backward", "_layer_norm_backward_kernel")
launch = Site(NAME, "backward", "layer_norm_backward")

BUGS = (
    forward(
        "unbiased",
        "The variance is divided by n - 1 in place of n.",
        "X_centered_masked, axis=0) / n_cols",
        "X_centered_masked, axis=0) / (n_cols - 1)",
    ),
    forward(
        "padding_in_variance",
        "Each padding column up to the next power of two adds mean^2 / n to the variance.",
        "tl.where(mask, X_centered, 0.0)",
        "X_centered",
    ),
    forward(
        "block_mean",
        "The mean is the sum divided by the next power of two in place of n.",
        "tl.sum(X_f32, axis=0) / n_cols",
        "tl.sum(X_f32, axis=0) / BLOCK_SIZE",
    ),
    forward(
        "uncentred_variance",
        "The mean square of x is used in place of its variance.",
        "tl.where(mask, X_centered, 0.0)",
        "X_f32",
    ),
    forward("eps_1e-12", "eps is 1e-12 in place of 1e-5.", "tl.cast(eps, tl.float32)", "1e-12"),
    forward(
        "eps_on_std",
        "The row is divided by std + 1e-5 in place of sqrt(var + 1e-5).",
        "rsqrt(var + tl.cast(eps, tl.float32))",
        "1.0 / (tl.sqrt(var) + eps)",
    ),
    forward(
        "narrow_mean",
        "The mean is rounded to the input's type before it is subtracted.",
        "X_f32 - mean",
        "X_f32 - mean.to(X_row.dtype)",
    ),
    forward(
        "bias_before_weight",
        "The output is (x_hat + b) w in place of x_hat w + b.",
        "X_centered * rstd * W_f32 + B_f32",
        "(X_centered * rstd + B_f32) * W_f32",
    ),
    forward(
        "last_bias_lost",
        "The last column gets no bias.",
        "B_ptr + col_offsets, mask=mask",
        "B_ptr + col_offsets, mask=col_offsets < n_cols - 1",
    ),
    forward(
        "mean_not_subtracted",
        "The output uses x in place of x - mean, with the right variance.",
        "Y_f32 = X_centered *",
        "Y_f32 = X_f32 *",
    ),
    forward(
        "through_f16",
        "The output is rounded to f16 before it is converted to the input's type.",
        "Y_f32.to(X_row.dtype)",
        "Y_f32.to(tl.float16).to(X_row.dtype)",
    ),
    saving(
        "saved_mean_narrow",
        "The backward pass uses the mean rounded to the input's type.",
        "tl.store(row_Mean_ptr, mean)",
        "tl.store(row_Mean_ptr, mean.to(X_row.dtype))",
    ),
    backward("no_mean_term", "dx lacks the term -mean(w dy) / std.", "(x_hat * c1 + c2)", "(x_hat * c1)"),
    backward(
        "terms_swapped",
        "mean(x_hat w dy) and mean(w dy) are exchanged in dx.",
        "(x_hat * c1 + c2)",
        "(x_hat * c2 + c1)",
    ),
    backward(
        "mean_term_no_weight",
        "dx subtracts mean(dy) in place of mean(w dy).",
        "c2 = tl.sum(wdy,",
        "c2 = tl.sum(dy_f32,",
    ),
    backward(
        "variance_term_unbiased",
        "In dx the sum of x_hat w dy is divided by n - 1 in place of n.",
        "x_hat * wdy, axis=0) / n_cols",
        "x_hat * wdy, axis=0) / (n_cols - 1)",
    ),
    backward(
        "narrow_wdy",
        "The product w dy is rounded to the input's type.",
        "wdy = w_f32 * dy_f32",
        "wdy = (w * dy).to(tl.float32)",
    ),
    backward(
        "dw_uncentred",
        "dw sums dy x / std in place of dy (x - mean) / std.",
        "dw = dy_f32 * x_hat",
        "dw = dy_f32 * x_f32 * rstd_f32",
    ),
    backward("db_weighted", "db sums w dy in place of dy.", "db = dy_f32", "db = wdy"),
    backward(
        "db_last_row_lost",
        "The last row is left out of db.",
        "db_row += db",
        "db_row += tl.where(row_idx < n_rows - 1, db, 0.0)",
    ),
    launch(
        "dw_through_bf16",
        "dw is rounded to bf16 whatever the weight's type.",
        "_DW.sum(dim=0).to",
        "_DW.sum(dim=0).bfloat16().to",
    ),
)

KERNEL = Kernel(NAME, "liger", "layer_norm", call, reference, inputs, (0, 1, 2), BUGS)
