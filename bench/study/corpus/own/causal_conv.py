"""A causal depthwise convolution with bias and SiLU, for x of [batch, length, width]."""

# ruff: noqa: ANN001, ANN201
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators
# mypy: allow-subclassing-any

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

BLOCK = 32


@triton.jit
def tile(n, width, BLOCK: tl.constexpr):
    """This program's steps (a column), its channels (a row) and their offsets."""
    t = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    return t, cols, (tl.program_id(2) * n + t) * width + cols


@triton.jit
def forward_kernel(x_ptr, w_ptr, bias_ptr, z_ptr, y_ptr, n, width, taps: tl.constexpr, BLOCK: tl.constexpr):
    t, cols, offsets = tile(n, width, BLOCK)
    mask = (t < n) & (cols < width)
    z = tl.zeros((BLOCK, BLOCK), tl.float32)
    for tap in tl.static_range(taps):
        lag = taps - 1 - tap
        x = tl.load(x_ptr + offsets - lag * width, mask=mask & (t >= lag), other=0.0)
        w = tl.load(w_ptr + cols * taps + tap, mask=cols < width, other=0.0)
        z += x.to(tl.float32) * w.to(tl.float32)
    bias = tl.load(bias_ptr + cols, mask=cols < width, other=0.0).to(tl.float32)
    z += bias
    tl.store(z_ptr + offsets, z, mask=mask)
    tl.store(y_ptr + offsets, z * tl.sigmoid(z), mask=mask)


@triton.jit
def dz_kernel(x_ptr, z_ptr, dy_ptr, dz_ptr, sums_ptr, n, width, taps: tl.constexpr, BLOCK: tl.constexpr):
    """Also writes this tile's share of the gradients of each tap and, after them, of the bias."""
    t, cols, offsets = tile(n, width, BLOCK)
    mask = (t < n) & (cols < width)
    z = tl.load(z_ptr + offsets, mask=mask, other=0.0).to(tl.float32)
    dy = tl.load(dy_ptr + offsets, mask=mask, other=0.0).to(tl.float32)
    sigmoid = tl.sigmoid(z)
    dz = dy * sigmoid * (1 + z * (1 - sigmoid))
    tl.store(dz_ptr + offsets, dz, mask=mask)
    share = tl.program_id(2) * tl.num_programs(0) + tl.program_id(0)
    slots = sums_ptr + (share * width + cols) * (taps + 1)
    for tap in tl.static_range(taps):
        lag = taps - 1 - tap
        x = tl.load(x_ptr + offsets - lag * width, mask=mask & (t >= lag), other=0.0).to(tl.float32)
        tl.store(slots + tap, tl.sum(dz * x, 0)[None, :], mask=cols < width)
    tl.store(slots + taps, tl.sum(dz, 0)[None, :], mask=cols < width)


@triton.jit
def dx_kernel(dz_ptr, w_ptr, dx_ptr, n, width, taps: tl.constexpr, BLOCK: tl.constexpr):
    t, cols, offsets = tile(n, width, BLOCK)
    mask = (t < n) & (cols < width)
    dx = tl.zeros((BLOCK, BLOCK), tl.float32)
    for tap in tl.static_range(taps):
        lag = taps - 1 - tap
        dz = tl.load(dz_ptr + offsets + lag * width, mask=mask & (t + lag < n), other=0.0)
        w = tl.load(w_ptr + cols * taps + tap, mask=cols < width, other=0.0)
        dx += dz * w.to(tl.float32)
    tl.store(dx_ptr + offsets, dx, mask=mask)


class CausalConv(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        x, weight, bias = x.contiguous(), weight.contiguous(), bias.contiguous()
        batch, n, width = x.shape
        y, z = torch.empty_like(x), torch.empty_like(x, dtype=torch.float32)
        ctx.grid = (triton.cdiv(n, BLOCK), triton.cdiv(width, BLOCK), batch)
        forward_kernel[ctx.grid](x, weight, bias, z, y, n, width, weight.shape[1], BLOCK)
        ctx.save_for_backward(x, weight, z)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, weight, z = ctx.saved_tensors
        (batch, n, width), taps = x.shape, weight.shape[1]
        dx, dz = torch.empty_like(x), torch.empty_like(z)
        shares = z.new_empty((batch * ctx.grid[0], width, taps + 1))
        dz_kernel[ctx.grid](x, z, dy.contiguous(), dz, shares, n, width, taps, BLOCK)
        dx_kernel[ctx.grid](dz, weight, dx, n, width, taps, BLOCK)
        sums = shares.sum(0).to(weight.dtype)
        return dx, sums[:, :taps].contiguous(), sums[:, taps].contiguous()
