"""Causal flash attention with grouped heads, on [batch, heads, length, dim]."""

# ruff: noqa: ANN001, ANN201
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators
# mypy: allow-subclassing-any

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

BLOCK = 32
LOG2E = tl.constexpr(1.4426950408889634)


@triton.jit
def load_rows(ptr, head, rows, n, dim: tl.constexpr):
    offsets = (head * n + rows[:, None]) * dim + tl.arange(0, dim)[None, :]
    return tl.load(ptr + offsets, mask=rows[:, None] < n, other=0.0)


@triton.jit
def store_rows(ptr, head, rows, n, values, dim: tl.constexpr):
    offsets = (head * n + rows[:, None]) * dim + tl.arange(0, dim)[None, :]
    tl.store(ptr + offsets, values, mask=rows[:, None] < n)


@triton.jit
def forward_kernel(
    q_ptr, k_ptr, v_ptr, out_ptr, lse_ptr, n, group, scale, dim: tl.constexpr, BLOCK: tl.constexpr
):
    block, head = tl.program_id(0), tl.program_id(1)
    kv_head = head // group
    rows = block * BLOCK + tl.arange(0, BLOCK)
    q = load_rows(q_ptr, head, rows, n, dim)
    top = tl.full((BLOCK,), float("-inf"), tl.float32)
    total = tl.zeros((BLOCK,), tl.float32)
    acc = tl.zeros((BLOCK, dim), tl.float32)
    for start in range(0, (block + 1) * BLOCK, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        k = load_rows(k_ptr, kv_head, cols, n, dim)
        v = load_rows(v_ptr, kv_head, cols, n, dim)
        scores = tl.dot(q, tl.trans(k), input_precision="ieee") * (scale * LOG2E)
        scores = tl.where(cols[None, :] <= rows[:, None], scores, float("-inf"))
        new_top = tl.maximum(top, tl.max(scores, 1))
        shrink = tl.exp2(top - new_top)
        p = tl.exp2(scores - new_top[:, None])
        total = total * shrink + tl.sum(p, 1)
        acc = acc * shrink[:, None] + tl.dot(p.to(v.dtype), v, input_precision="ieee")
        top = new_top
    store_rows(out_ptr, head, rows, n, acc / total[:, None], dim)
    tl.store(lse_ptr + head * n + rows, top + tl.log2(total), mask=rows < n)


@triton.jit
def dq_kernel(
    q_ptr, k_ptr, v_ptr, out_ptr, do_ptr, lse_ptr, delta_ptr, dq_ptr, n, group, scale,
    dim: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Also writes delta, the row sums of out * do, for dkv_kernel."""
    block, head = tl.program_id(0), tl.program_id(1)
    rows = block * BLOCK + tl.arange(0, BLOCK)
    q = load_rows(q_ptr, head, rows, n, dim)
    do = load_rows(do_ptr, head, rows, n, dim)
    out = load_rows(out_ptr, head, rows, n, dim)
    lse = tl.load(lse_ptr + head * n + rows, mask=rows < n, other=0.0)
    delta = tl.sum(out.to(tl.float32) * do.to(tl.float32), 1)
    tl.store(delta_ptr + head * n + rows, delta, mask=rows < n)
    dq = tl.zeros((BLOCK, dim), tl.float32)
    for start in range(0, (block + 1) * BLOCK, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        k = load_rows(k_ptr, head // group, cols, n, dim)
        v = load_rows(v_ptr, head // group, cols, n, dim)
        scores = tl.dot(q, tl.trans(k), input_precision="ieee") * (scale * LOG2E)
        p = tl.where(cols[None, :] <= rows[:, None], tl.exp2(scores - lse[:, None]), 0.0)
        dp = tl.dot(do, tl.trans(v), input_precision="ieee")
        ds = p * (dp - delta[:, None])
        dq += tl.dot(ds.to(k.dtype), k, input_precision="ieee")
    store_rows(dq_ptr, head, rows, n, dq * scale, dim)


@triton.jit
def dkv_kernel(
    q_ptr, k_ptr, v_ptr, do_ptr, lse_ptr, delta_ptr, dk_ptr, dv_ptr, n, group, scale,
    dim: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Works on transposed tiles: keys down, queries across."""
    block, kv_head = tl.program_id(0), tl.program_id(1)
    cols = block * BLOCK + tl.arange(0, BLOCK)
    k = load_rows(k_ptr, kv_head, cols, n, dim)
    v = load_rows(v_ptr, kv_head, cols, n, dim)
    dk = tl.zeros((BLOCK, dim), tl.float32)
    dv = tl.zeros((BLOCK, dim), tl.float32)
    for head in range(kv_head * group, (kv_head + 1) * group):
        for start in range(block * BLOCK, n, BLOCK):
            rows = start + tl.arange(0, BLOCK)
            q = load_rows(q_ptr, head, rows, n, dim)
            do = load_rows(do_ptr, head, rows, n, dim)
            lse = tl.load(lse_ptr + head * n + rows, mask=rows < n, other=0.0)
            delta = tl.load(delta_ptr + head * n + rows, mask=rows < n, other=0.0)
            scores = tl.dot(k, tl.trans(q), input_precision="ieee") * (scale * LOG2E)
            p = tl.where(cols[:, None] <= rows[None, :], tl.exp2(scores - lse[None, :]), 0.0)
            dv += tl.dot(p.to(do.dtype), do, input_precision="ieee")
            dp = tl.dot(v, tl.trans(do), input_precision="ieee")
            ds = p * (dp - delta[None, :])
            dk += tl.dot(ds.to(q.dtype), q, input_precision="ieee")
    store_rows(dk_ptr, kv_head, cols, n, dk * scale, dim)
    store_rows(dv_ptr, kv_head, cols, n, dv, dim)


class Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        q, k, v = q.contiguous(), k.contiguous(), v.contiguous()
        batch, heads, n, dim = q.shape
        out = torch.empty_like(q)
        lse = torch.empty((batch, heads, n), dtype=torch.float32, device=q.device)
        ctx.sizes = (n, heads // k.shape[1], dim**-0.5, dim, BLOCK)
        forward_kernel[triton.cdiv(n, BLOCK), batch * heads](q, k, v, out, lse, *ctx.sizes)
        ctx.save_for_backward(q, k, v, out, lse)
        return out

    @staticmethod
    def backward(ctx: Any, do: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        q, k, v, out, lse = ctx.saved_tensors
        do = do.contiguous()
        batch, heads, n, _ = q.shape
        dq, dk, dv, delta = (torch.empty_like(tensor) for tensor in (q, k, v, lse))
        blocks = triton.cdiv(n, BLOCK)
        dq_kernel[blocks, batch * heads](q, k, v, out, do, lse, delta, dq, *ctx.sizes)
        dkv_kernel[blocks, batch * k.shape[1]](q, k, v, do, lse, delta, dk, dv, *ctx.sizes)
        return dq, dk, dv
