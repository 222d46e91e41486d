"""Liger's SwiGLU."""

from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..data import MLP_SHAPES, Draw, cast
from ..kernel import Kernel, Site

NAME = "swiglu"


def reference(gate: Tensor, up: Tensor) -> Tensor:
    return F.silu(gate) * up


def call(module: ModuleType, gate: Tensor, up: Tensor) -> Any:
    # Liger's backward pass overwrites its inputs with their gradients.
    return module.LigerSiLUMulFunction.apply(gate.clone(), up.clone())


def inputs(data: str, dtype: torch.dtype, seed: int) -> tuple[Tensor, ...]:
    draw = Draw(data, seed)
    rows, cols = draw.pick(MLP_SHAPES)
    return cast(dtype, draw.values("gate", rows, cols, scale=1.5), draw.values("up", rows, cols))


silu = Site(NAME, "forward", "silu")
forward = Site(NAME, "forward", "_swiglu_forward_kernel")
backward = Site(NAME, "backward", "_swiglu_backward_kernel")

BUGS = (
    silu(
        "quick_gelu",
        "The activation is x sigmoid(1.702 x) in place of x sigmoid(x).",
        "tl.sigmoid(x)",
        "tl.sigmoid(1.702 * x)",
    ),
    silu(
        "exp2_for_exp",
        "The sigmoid uses 2^-x in place of e^-x.",
        "x * tl.sigmoid(x)",
        "x / (1 + tl.exp2(-x))",
    ),
    silu(
        "short_log2e",
        "The sigmoid's exponential uses 1.44 for log2(e) = 1.442695.",
        "x * tl.sigmoid(x)",
        "x / (1 + tl.exp2(-1.44 * x))",
    ),
    silu(
        "guarded_division",
        "The sigmoid's denominator has 1e-4 added to it.",
        "x * tl.sigmoid(x)",
        "x / (1 + tl.exp(-x) + 1e-4)",
    ),
    silu(
        "clamped_sigmoid",
        "The sigmoid's argument is clamped to [-6, 6].",
        "tl.sigmoid(x)",
        "tl.sigmoid(tl.clamp(x, -6.0, 6.0))",
    ),
    silu(
        "sigmoid_bf16",
        "The sigmoid is rounded to bf16 before it multiplies the gate.",
        "tl.sigmoid(x)",
        "tl.sigmoid(x).to(tl.bfloat16)",
    ),
    forward(
        "operands_swapped",
        "The output is silu(up) gate in place of silu(gate) up.",
        "silu(a_row).cast(b_row.dtype) * b_row",
        "silu(b_row.to(tl.float32)) * a_row",
    ),
    forward(
        "plain_glu",
        "The activation is sigmoid(gate) in place of gate sigmoid(gate).",
        "silu(a_row)",
        "tl.sigmoid(a_row)",
    ),
    forward("gate_limit", "The gate is clamped above at 7.", "silu(a_row)", "silu(tl.minimum(a_row, 7.0))"),
    forward(
        "tail_lost",
        "Columns after the last multiple of 8 read up as 0.",
        "b_ptr + col_offsets, mask=mask",
        "b_ptr + col_offsets, mask=col_offsets < n_cols // 8 * 8",
    ),
    forward(
        "truncated",
        "silu(gate) is rounded toward zero to the input's type, not to nearest.",
        ".cast(b_row.dtype)",
        '.cast(b_row.dtype, fp_downcast_rounding="rtz")',
    ),
    backward(
        "derivative_only_sigmoid",
        "The derivative of silu is taken as s in place of s + x s (1 - s), s = sigmoid(x).",
        "(silu_a * (1 - sig_a) + sig_a)",
        "sig_a",
    ),
    backward(
        "derivative_no_x",
        "The derivative of silu is taken as s + s (1 - s) in place of s + x s (1 - s).",
        "silu_a * (1 - sig_a)",
        "sig_a * (1 - sig_a)",
    ),
    backward(
        "derivative_one_minus_silu",
        "The derivative of silu has 1 - x s in place of 1 - s, s = sigmoid(x).",
        "(1 - sig_a)",
        "(1 - silu_a)",
    ),
    backward("dgate_no_up", "The gate's gradient is not multiplied by up.", "+ sig_a) * b_row", "+ sig_a)"),
    backward(
        "dup_sigmoid",
        "The gradient of up is dy sigmoid(gate) in place of dy silu(gate).",
        "dc_row * silu_a",
        "dc_row * sig_a",
    ),
    backward(
        "narrow_sigmoid",
        "The backward pass rounds the sigmoid to the input's type.",
        "tl.sigmoid(a_row)",
        "tl.sigmoid(a_row).to(b_row.dtype).to(tl.float32)",
    ),
    backward(
        "dy_f16",
        "The incoming gradient is rounded to f16 whatever its type.",
        "dc_ptr + col_offsets, mask=mask, other=0)",
        "dc_ptr + col_offsets, mask=mask, other=0).to(tl.float16).to(tl.float32)",
    ),
    backward(
        "last_dup_unwritten",
        "The last column of up's gradient holds up itself.",
        "db_row, mask=mask",
        "db_row, mask=col_offsets < n_cols - 1",
    ),
    backward(
        "negative_cutoff",
        "The backward pass takes the sigmoid as 0 below a gate of -5.",
        "tl.sigmoid(a_row)",
        "tl.where(a_row < -5.0, 0.0, tl.sigmoid(a_row))",
    ),
)

KERNEL = Kernel(NAME, "liger", "swiglu", call, reference, inputs, (0, 1), BUGS)
