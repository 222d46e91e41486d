"""One AdamW step. The parameter and its gradient have the type asked for, and the moments are f32."""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from ..data import Draw, cast
from ..kernel import Kernel, Site

NAME = "adamw"
STEP, LR, BETA1, BETA2, EPS, DECAY, CLIP = 100, 3e-3, 0.9, 0.999, 1e-8, 0.1, 0.8
SHAPES = ((50, 333), (64, 576), (64, 256), (37, 500), (61, 401))


def reference(p: Tensor, grad: Tensor, m: Tensor, v: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    g = grad.float() * CLIP
    m = BETA1 * m + (1 - BETA1) * g
    v = BETA2 * v + (1 - BETA2) * g * g
    m_hat, v_hat = m / (1 - BETA1**STEP), v / (1 - BETA2**STEP)
    new_p = p.float() * (1 - LR * DECAY) - LR * m_hat / (v_hat.sqrt() + EPS)
    return new_p.to(p.dtype), m, v


def call(module: ModuleType, p: Tensor, grad: Tensor, m: Tensor, v: Tensor) -> Any:
    return module.adamw(p, grad, m, v, STEP, LR, BETA1, BETA2, EPS, DECAY, CLIP)


def inputs(data: str, dtype: torch.dtype, seed: int) -> tuple[Tensor, ...]:
    draw = Draw(data, seed)
    rows, cols = draw.pick(SHAPES)
    p = draw.values("weight", rows, cols, scale=0.05)
    grad, first, second = (draw.values(f"gradient{i}", rows, cols, scale=1e-3) for i in range(3))
    # Moments of the size that the earlier steps would have left, made from two other gradients.
    m = 0.2 * (first + second)
    v = (1 - BETA2 ** (STEP - 1)) * (first.square() + second.square()) / 2
    return (*cast(dtype, p, grad), m, v)


step = Site(NAME, "forward", "step_kernel")
launch = Site(NAME, "forward", "adamw")

BUGS = (
    step(
        "eps_inside_root",
        "The denominator is sqrt(v_hat + 1e-8) in place of sqrt(v_hat) + 1e-8.",
        "correction2) + eps",
        "correction2 + eps)",
    ),
    step(
        "eps_before_correction",
        "eps = 1e-8 is added before the bias correction, which makes it 3.24 times larger.",
        "tl.sqrt(new_v / correction2) + eps",
        "(tl.sqrt(new_v) + eps) / tl.sqrt(correction2)",
    ),
    step("eps_1e-6", "eps is 1e-6 in place of 1e-8.", "+ eps", "+ 1e-6"),
    step(
        "correction_outside_root",
        "sqrt(v) is divided by 1 - 0.999^100 in place of its square root.",
        "tl.sqrt(new_v / correction2)",
        "tl.sqrt(new_v) / correction2",
    ),
    step(
        "no_first_correction",
        "The first moment is not divided by 1 - 0.9^100 = 0.999973.",
        "new_m / correction1",
        "new_m",
    ),
    step(
        "stale_second_moment",
        "The step uses the second moment from before this gradient.",
        "tl.sqrt(new_v /",
        "tl.sqrt(v /",
    ),
    step(
        "nesterov",
        "The step uses 0.9 m + 0.1 g of the new first moment m in place of m.",
        "new_m / correction1",
        "(beta1 * new_m + rest1 * g) / correction1",
    ),
    step("no_decay", "The weight decay, a factor of 1 - 3e-4, is left out.", "p * (1 - lr * decay)", "p"),
    step(
        "decay_without_lr",
        "The parameter is decayed by 1 - 0.1 in place of 1 - 3e-3 * 0.1.",
        "(1 - lr * decay)",
        "(1 - decay)",
    ),
    step(
        "decay_after_step",
        "The decay of 1 - 3e-4 multiplies the update as well as the parameter.",
        "p * (1 - lr * decay) - lr * update",
        "(p - lr * update) * (1 - lr * decay)",
    ),
    step(
        "coupled_decay",
        "The first moment is fed g + 0.1 p in place of g, on top of the decoupled decay.",
        "rest1 * g",
        "rest1 * (g + decay * p)",
    ),
    step(
        "second_moment_unclipped",
        "The second moment uses the gradient before its clipping factor of 0.8.",
        "rest2 * g * g",
        "rest2 * (g / clip) * (g / clip)",
    ),
    step(
        "square_in_f16",
        "The gradient's square is rounded to f16, which loses squares below 3e-8.",
        "rest2 * g * g",
        "rest2 * (g * g).to(tl.float16).to(tl.float32)",
    ),
    step(
        "rest_in_f32",
        "1 - 0.999 is formed in f32, giving 0.00099998713 in place of 0.001.",
        "rest2 * g * g",
        "(1 - beta2) * g * g",
    ),
    step(
        "first_moment_bf16",
        "The stored first moment is rounded to bf16.",
        "offsets, new_m,",
        "offsets, new_m.to(tl.bfloat16),",
    ),
    step(
        "truncated",
        "The new parameter is rounded toward zero, not to nearest.",
        "offsets, new_p,",
        'offsets, new_p.to(p_ptr.dtype.element_ty, fp_downcast_rounding="rtz"),',
    ),
    step(
        "update_clipped",
        "The update m_hat / sqrt(v_hat) is clamped to [-1, 1].",
        "lr * update",
        "lr * tl.clamp(update, -1.0, 1.0)",
    ),
    launch(
        "step_off_by_one",
        "The bias corrections are those of step 99 in place of 100.",
        "1 - beta1**step, 1 - beta2**step",
        "1 - beta1 ** (step - 1), 1 - beta2 ** (step - 1)",
    ),
    launch(
        "ragged_block_skipped",
        "Elements after the last multiple of 1024 are not updated.",
        "triton.cdiv(p.numel(), BLOCK)",
        "p.numel() // BLOCK",
    ),
)

KERNEL = Kernel(NAME, "own", "adamw", call, reference, inputs, (), BUGS)
