"""gelu(x @ weight.T + bias) by tiles, for x of [m, k] and weight of [n, k]."""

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
def load_tile(ptr, rows, cols, height, width):
    mask = (rows[:, None] < height) & (cols[None, :] < width)
    return tl.load(ptr + rows[:, None] * width + cols[None, :], mask=mask, other=0.0)


@triton.jit
def store_tile(ptr, rows, cols, height, width, values):
    mask = (rows[:, None] < height) & (cols[None, :] < width)
    tl.store(ptr + rows[:, None] * width + cols[None, :], values, mask=mask)


@triton.jit
def forward_kernel(x_ptr, w_ptr, bias_ptr, z_ptr, y_ptr, m, n, k, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    acc = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, k, BLOCK):
        inner = start + tl.arange(0, BLOCK)
        x = load_tile(x_ptr, rows, inner, m, k)
        w = load_tile(w_ptr, cols, inner, n, k)
        acc += tl.dot(x, tl.trans(w), input_precision="ieee")
    bias = tl.load(bias_ptr + cols, mask=cols < n, other=0.0).to(tl.float32)
    z = acc + bias[None, :]
    store_tile(z_ptr, rows, cols, m, n, z)
    y = 0.5 * z * (1 + tl.erf(z * 0.7071067811865476))
    store_tile(y_ptr, rows, cols, m, n, y)


@triton.jit
def dz_kernel(dy_ptr, z_ptr, dz_ptr, dbias_ptr, m, n, BLOCK: tl.constexpr):
    cols = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    dbias = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, m, BLOCK):
        rows = start + tl.arange(0, BLOCK)
        dy = load_tile(dy_ptr, rows, cols, m, n).to(tl.float32)
        z = load_tile(z_ptr, rows, cols, m, n).to(tl.float32)
        cdf = 0.5 * (1 + tl.erf(z * 0.7071067811865476))
        pdf = 0.3989422804014327 * tl.exp(-0.5 * z * z)
        dz = dy * (cdf + z * pdf)
        store_tile(dz_ptr, rows, cols, m, n, dz)
        dbias += tl.sum(dz, 0)
    tl.store(dbias_ptr + cols, dbias, mask=cols < n)


@triton.jit
def dx_kernel(dz_ptr, w_ptr, dx_ptr, m, n, k, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    acc = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, n, BLOCK):
        inner = start + tl.arange(0, BLOCK)
        dz = load_tile(dz_ptr, rows, inner, m, n)
        w = load_tile(w_ptr, inner, cols, n, k)
        acc += tl.dot(dz, w, input_precision="ieee")
    store_tile(dx_ptr, rows, cols, m, k, acc)


@triton.jit
def dw_kernel(dz_ptr, x_ptr, dw_ptr, m, n, k, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    acc = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, m, BLOCK):
        inner = start + tl.arange(0, BLOCK)
        dz = load_tile(dz_ptr, inner, rows, m, n)
        x = load_tile(x_ptr, inner, cols, m, k)
        acc += tl.dot(tl.trans(dz), x, input_precision="ieee")
    store_tile(dw_ptr, rows, cols, n, k, acc)


class LinearGelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        x, weight, bias = x.contiguous(), weight.contiguous(), bias.contiguous()
        (m, k), n = x.shape, len(weight)
        z, y = x.new_empty((m, n)), x.new_empty((m, n))
        forward_kernel[triton.cdiv(m, BLOCK), triton.cdiv(n, BLOCK)](x, weight, bias, z, y, m, n, k, BLOCK)
        ctx.save_for_backward(x, weight, z)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, weight, z = ctx.saved_tensors
        (m, k), n = x.shape, len(weight)
        dz, dx, dw, dbias = torch.empty_like(z), torch.empty_like(x), torch.empty_like(weight), x.new_empty(n)
        dz_kernel[(triton.cdiv(n, BLOCK),)](dy.contiguous(), z, dz, dbias, m, n, BLOCK)
        dx_kernel[triton.cdiv(m, BLOCK), triton.cdiv(k, BLOCK)](dz, weight, dx, m, n, k, BLOCK)
        dw_kernel[triton.cdiv(n, BLOCK), triton.cdiv(k, BLOCK)](dz, x, dw, m, n, k, BLOCK)
        return dx, dw, dbias
