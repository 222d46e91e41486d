"""Liger's GeGLU, with the tanh form of GELU."""

from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..data import MLP_SHAPES, Draw, cast
from ..kernel import Kernel, Site

NAME = "geglu"


def reference(gate: Tensor, up: Tensor) -> Tensor:
    return F.gelu(gate, approximate="tanh") * up


def call(module: ModuleType, gate: Tensor, up: Tensor) -> Any:
    # Liger's backward pass overwrites its inputs with their gradients.
    return module.LigerGELUMulFunction.apply(gate.clone(), up.clone())


def inputs(data: str, dtype: torch.dtype, seed: int) -> tuple[Tensor, ...]:
    draw = Draw(data, seed)
    rows, cols = draw.pick(MLP_SHAPES)
    return cast(dtype, draw.values("gate", rows, cols, scale=1.5), draw.values("up", rows, cols))


forward = Site(NAME, "forward", "_geglu_tanh_forward_kernel")
backward = Site(NAME, "backward", "_geglu_tanh_backward_kernel")

BUGS = (
    forward(
        "erf_form",
        "The forward pass uses the exact erf GELU in place of the tanh form.",
        "tanh(tanh_arg)",
        "tl.erf(a_row * 0.7071067811865476)",
    ),
    forward(
        "digits_swapped",
        "The cubic coefficient is 0.047415 in place of 0.044715.",
        "0.044715 * a_cubed",
        "0.047415 * a_cubed",
    ),
    forward(
        "zero_dropped",
        "The cubic coefficient is 0.44715 in place of 0.044715.",
        "0.044715 * a_cubed",
        "0.44715 * a_cubed",
    ),
    forward("short_constant", "sqrt(2 / pi) is 0.8 in place of 0.797885.", "0.7978845608028654", "0.8"),
    forward(
        "square_for_cube",
        "The tanh's argument has x^2 in place of x^3.",
        "a_row * a_row * a_row",
        "a_row * a_row",
    ),
    forward(
        "parenthesis",
        "The cubic term is not multiplied by sqrt(2 / pi).",
        "sqrt_2_over_pi * (a_row + 0.044715 * a_cubed)",
        "sqrt_2_over_pi * a_row + 0.044715 * a_cubed",
    ),
    forward(
        "narrow_tanh",
        "The tanh is rounded to the input's type before 1 is added to it.",
        "tanh(tanh_arg)",
        "tanh(tanh_arg).to(b_row.dtype).to(tl.float32)",
    ),
    forward(
        "tanh_overflows",
        "tanh is computed as (e^2z - 1) / (e^2z + 1), which is NaN for a gate above about 10.",
        "tanh(tanh_arg)",
        "(tl.exp(2 * tanh_arg) - 1) / (tl.exp(2 * tanh_arg) + 1)",
    ),
    forward(
        "saturates_early",
        "The tanh's argument is clamped to [-3, 3].",
        "tanh(tanh_arg)",
        "tanh(tl.clamp(tanh_arg, -3.0, 3.0))",
    ),
    forward(
        "up_row_zero", "Every row is multiplied by the first row of up.", "b += program_id * stride", "b += 0"
    ),
    backward(
        "no_three",
        "The derivative of the cubic term has 0.044715 in place of 3 * 0.044715.",
        "1 + 3 * 0.044715 * a_row",
        "1 + 0.044715 * a_row",
    ),
    backward(
        "rounded_product",
        "The derivative of the cubic term has 0.134 in place of 0.134145.",
        "3 * 0.044715 * a_row",
        "0.134 * a_row",
    ),
    backward(
        "tanh_not_squared",
        "The derivative of tanh is 1 - tanh in place of 1 - tanh^2.",
        "tanh_result * tanh_result",
        "tanh_result",
    ),
    backward(
        "no_inner_constant",
        "The second term of the derivative lacks the factor sqrt(2 / pi).",
        "(sqrt_2_over_pi * (1 + 3",
        "((1 + 3",
    ),
    backward(
        "no_half",
        "The second term of the derivative lacks the factor 0.5.",
        "term2 = 0.5 * a_row",
        "term2 = a_row",
    ),
    backward(
        "backward_short_constant",
        "The backward pass has 0.7979 for sqrt(2 / pi) = 0.7978846.",
        "0.7978845608028654",
        "0.7979",
    ),
    backward(
        "backward_no_cubic",
        "The backward pass leaves the cubic term out of the tanh's argument.",
        "(a_row + 0.044715 * a_cubed)",
        "a_row",
    ),
    backward(
        "dup_sigmoid_form",
        "The gradient of up uses x sigmoid(1.702 x) in place of the tanh form of GELU.",
        "0.5 * a_row * (1 + tanh_result)",
        "a_row * tl.sigmoid(1.702 * a_row)",
    ),
    backward(
        "narrow_tanh_square",
        "tanh^2 is rounded to the input's type before it is subtracted from 1.",
        "(1 - tanh_sq)",
        "(1 - tanh_sq.to(b_row.dtype).to(tl.float32))",
    ),
    backward(
        "dgate_parenthesis",
        "The second term of the gate's gradient is not multiplied by dy up.",
        "b_row * (term1 + term2)",
        "b_row * term1 + term2",
    ),
)

KERNEL = Kernel(NAME, "liger", "geglu", call, reference, inputs, (0, 1), BUGS)
