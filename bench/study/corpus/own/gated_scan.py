"""The recurrence h[t] = a[t] h[t-1] + (1 - a[t]) x[t] with a = sigmoid(gate), scanned by chunks."""

# ruff: noqa: ANN001, ANN201
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators
# mypy: allow-subclassing-any

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

CHUNK = 16
BLOCK = 32


@triton.jit
def compose(a_left, b_left, a_right, b_right):
    return a_left * a_right, b_left * a_right + b_right


@triton.jit
def forward_kernel(x_ptr, gate_ptr, y_ptr, state_ptr, n, width, chunk: tl.constexpr, BLOCK: tl.constexpr):
    cols = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[None, :]
    steps = tl.arange(0, chunk)[:, None]
    carry = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, n, chunk):
        t = start + steps
        offsets = t * width + cols
        mask = (t < n) & (cols < width)
        x = tl.load(x_ptr + offsets, mask=mask, other=0.0).to(tl.float32)
        gate = tl.load(gate_ptr + offsets, mask=mask, other=0.0).to(tl.float32)
        keep = tl.sigmoid(gate)
        fresh = tl.sigmoid(-gate) * x
        decay, local = tl.associative_scan((keep, fresh), 0, compose)
        h = local + decay * carry[None, :]
        tl.store(y_ptr + offsets, h, mask=mask)
        tl.store(state_ptr + offsets, h, mask=mask)
        carry = tl.sum(tl.where(steps == chunk - 1, h, 0.0), 0)


@triton.jit
def backward_kernel(
    x_ptr, gate_ptr, state_ptr, dy_ptr, dx_ptr, dgate_ptr, n, width, chunk: tl.constexpr, BLOCK: tl.constexpr
):
    """Scans dh[t] = dy[t] + a[t+1] dh[t+1] from the last step to the first."""
    cols = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[None, :]
    steps = tl.arange(0, chunk)[:, None]
    carry = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, n, chunk):
        t = n - 1 - start - steps
        offsets = t * width + cols
        mask = (t >= 0) & (cols < width)
        dy = tl.load(dy_ptr + offsets, mask=mask, other=0.0).to(tl.float32)
        next_gate = tl.load(gate_ptr + offsets + width, mask=mask & (t + 1 < n), other=0.0).to(tl.float32)
        decay, local = tl.associative_scan((tl.sigmoid(next_gate), dy), 0, compose)
        dh = local + decay * carry[None, :]
        carry = tl.sum(tl.where(steps == chunk - 1, dh, 0.0), 0)
        x = tl.load(x_ptr + offsets, mask=mask, other=0.0).to(tl.float32)
        gate = tl.load(gate_ptr + offsets, mask=mask, other=0.0).to(tl.float32)
        previous = tl.load(state_ptr + offsets - width, mask=mask & (t > 0), other=0.0).to(tl.float32)
        keep = tl.sigmoid(gate)
        admit = tl.sigmoid(-gate)
        tl.store(dx_ptr + offsets, dh * admit, mask=mask)
        tl.store(dgate_ptr + offsets, dh * (previous - x) * keep * admit, mask=mask)


class GatedScan(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, gate: Tensor) -> Tensor:
        x, gate = x.contiguous(), gate.contiguous()
        n, width = x.shape
        y, state = torch.empty_like(x), torch.empty_like(x, dtype=torch.float32)
        forward_kernel[(triton.cdiv(width, BLOCK),)](x, gate, y, state, n, width, CHUNK, BLOCK)
        ctx.save_for_backward(x, gate, state)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, Tensor]:
        x, gate, state = ctx.saved_tensors
        n, width = x.shape
        dx, dgate = torch.empty_like(x), torch.empty_like(gate)
        grid = (triton.cdiv(width, BLOCK),)
        backward_kernel[grid](x, gate, state, dy.contiguous(), dx, dgate, n, width, CHUNK, BLOCK)
        return dx, dgate
