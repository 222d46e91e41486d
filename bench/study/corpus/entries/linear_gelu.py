"""A tiled matrix product with bias and exact GELU."""

from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..data import Draw, cast
from ..kernel import Kernel, Site

NAME = "linear_gelu"
# Rows, input features, output features.
SHAPES = ((173, 250, 130), (100, 576, 104), (150, 320, 160), (256, 192, 192), (97, 400, 141))


def reference(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.gelu(F.linear(x, weight, bias))


def call(module: ModuleType, x: Tensor, weight: Tensor, bias: Tensor) -> Any:
    return module.LinearGelu.apply(x, weight, bias)


def inputs(data: str, dtype: torch.dtype, seed: int) -> tuple[Tensor, ...]:
    draw = Draw(data, seed)
    m, k, n = draw.pick(SHAPES)
    weight = draw.values("weight", n, k) if draw.real else draw.normal(n, k) * k**-0.5
    return cast(dtype, draw.values("mlp_input", m, k), weight, draw.bias(n))


forward = Site(NAME, "forward", "forward_kernel")
saving = Site(NAME, "backward", "forward_kernel")
dz = Site(NAME, "backward", "dz_kernel")
dx = Site(NAME, "backward", "dx_kernel")
dw = Site(NAME, "backward", "dw_kernel")

BUGS = (
    forward(
        "ragged_block_lost",
        "Input features after the last multiple of 32 are left out of the product.",
        "range(0, k, BLOCK)",
        "range(0, k // BLOCK * BLOCK, BLOCK)",
    ),
    forward(
        "last_feature_lost",
        "The last input feature is left out of the product.",
        "tl.dot(x,",
        "tl.dot(tl.where(inner[None, :] < k - 1, x, 0.0),",
    ),
    forward(
        "narrow_accumulator",
        "The accumulator is rounded to the input's type after each block of 32 features.",
        'acc += tl.dot(x, tl.trans(w), input_precision="ieee")',
        'acc = (acc + tl.dot(x, tl.trans(w), input_precision="ieee")).to(x.dtype).to(tl.float32)',
    ),
    forward("tf32", "For f32 inputs the forward product is computed in TF32.", '"ieee"', '"tf32"'),
    forward(
        "weight_tile_transposed", "Each 32 by 32 tile of the weight is used transposed.", "tl.trans(w)", "w"
    ),
    forward(
        "bias_first_tile",
        "Output column j gets the bias of column j mod 32.",
        "bias_ptr + cols,",
        "bias_ptr + cols % BLOCK,",
    ),
    forward(
        "bias_after_gelu",
        "The bias is added after the GELU in place of before it.",
        "0.5 * z * (1 + tl.erf(z * 0.7071067811865476))",
        "0.5 * acc * (1 + tl.erf(acc * 0.7071067811865476)) + bias[None, :]",
    ),
    forward(
        "tanh_form",
        "The forward pass uses the tanh form of GELU in place of the exact one.",
        "0.5 * z * (1 + tl.erf(z * 0.7071067811865476))",
        "z * tl.sigmoid(1.5957691216057308 * (z + 0.044715 * z * z * z))",
    ),
    forward("short_constant", "1/sqrt(2) is 0.707 in place of 0.707107.", "0.7071067811865476", "0.707"),
    forward(
        "truncated",
        "The output is rounded toward zero, not to nearest.",
        "m, n, y)",
        'm, n, y.to(y_ptr.dtype.element_ty, fp_downcast_rounding="rtz"))',
    ),
    saving(
        "saved_without_bias",
        "The GELU's derivative is taken at the product without the bias.",
        "m, n, z)",
        "m, n, acc)",
    ),
    dz(
        "cdf_only", "The GELU's derivative is cdf(z) in place of cdf(z) + z pdf(z).", "(cdf + z * pdf)", "cdf"
    ),
    dz("pdf_no_half", "The density has exp(-z^2) in place of exp(-z^2 / 2).", "-0.5 * z * z", "-z * z"),
    dz("pdf_short_constant", "1/sqrt(2 pi) is 0.4 in place of 0.398942.", "0.3989422804014327", "0.4"),
    dz(
        "dbias_skips_gelu",
        "The bias's gradient sums dy without the GELU's derivative.",
        "tl.sum(dz, 0)",
        "tl.sum(dy, 0)",
    ),
    dz(
        "dbias_last_block",
        "The bias's gradient sums only the last block of 32 rows.",
        "dbias += ",
        "dbias = ",
    ),
    dx(
        "dx_ragged_block_lost",
        "Output features after the last multiple of 32 are left out of dx.",
        "range(0, n, BLOCK)",
        "range(0, n // BLOCK * BLOCK, BLOCK)",
    ),
    dx(
        "dx_operands_bf16",
        "The operands of dx's product are rounded to bf16 whatever their type.",
        "tl.dot(dz, w,",
        "tl.dot(dz.to(tl.bfloat16), w.to(tl.bfloat16),",
    ),
    dw(
        "dw_narrow_partials",
        "Each block of 32 rows' share of dw is rounded to the input's type before it is added.",
        'input_precision="ieee")',
        'input_precision="ieee").to(x.dtype)',
    ),
    dw("dw_last_row_lost", "The last row is left out of dw.", "inner, cols, m, k)", "inner, cols, m - 1, k)"),
)

KERNEL = Kernel(NAME, "own", "linear_gelu", call, reference, inputs, (0, 1, 2), BUGS)
