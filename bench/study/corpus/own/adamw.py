"""One AdamW step, out of place, with f32 moments and a clipping factor on the gradient."""

# ruff: noqa: ANN001, ANN201
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators
# mypy: allow-subclassing-any

import triton
import triton.language as tl
from torch import Tensor

BLOCK = 1024


@triton.jit
def step_kernel(
    p_ptr, g_ptr, m_ptr, v_ptr, new_p_ptr, new_m_ptr, new_v_ptr, n,
    lr, beta1, beta2, rest1, rest2, correction1, correction2, eps, decay, clip, BLOCK: tl.constexpr,
):  # fmt: skip
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offsets < n
    p = tl.load(p_ptr + offsets, mask=mask, other=0.0).to(tl.float32)
    g = tl.load(g_ptr + offsets, mask=mask, other=0.0).to(tl.float32) * clip
    m = tl.load(m_ptr + offsets, mask=mask, other=0.0)
    v = tl.load(v_ptr + offsets, mask=mask, other=0.0)
    new_m = beta1 * m + rest1 * g
    new_v = beta2 * v + rest2 * g * g
    denominator = tl.sqrt(new_v / correction2) + eps
    update = new_m / correction1 / denominator
    new_p = p * (1 - lr * decay) - lr * update
    tl.store(new_p_ptr + offsets, new_p, mask=mask)
    tl.store(new_m_ptr + offsets, new_m, mask=mask)
    tl.store(new_v_ptr + offsets, new_v, mask=mask)


def adamw(
    p: Tensor, g: Tensor, m: Tensor, v: Tensor,
    step: int, lr: float, beta1: float, beta2: float, eps: float, decay: float, clip: float,
) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
    p, g, m, v = p.contiguous(), g.contiguous(), m.contiguous(), v.contiguous()
    new_p, new_m, new_v = p.clone(), m.clone(), v.clone()
    # In f64 here: 1 - beta2 formed in f32 would lose three digits.
    rest1, rest2 = 1 - beta1, 1 - beta2
    correction1, correction2 = 1 - beta1**step, 1 - beta2**step
    step_kernel[(triton.cdiv(p.numel(), BLOCK),)](
        p, g, m, v, new_p, new_m, new_v, p.numel(),
        lr, beta1, beta2, rest1, rest2, correction1, correction2, eps, decay, clip, BLOCK,
    )  # fmt: skip
    return new_p, new_m, new_v
