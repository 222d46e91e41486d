"""Soft-capped sliding-window attention of the last queries over a cache, with the keys split in parts."""

# ruff: noqa: ANN001, ANN201
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators
# mypy: allow-subclassing-any

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra.libdevice import tanh

BLOCK = 32
SPLIT = 64


@triton.jit
def split_kernel(
    q_ptr, k_ptr, v_ptr, part_ptr, lse_ptr, queries, keys, group, window, scale, cap,
    dim: tl.constexpr, split: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Attention over one part of the keys, with its log-sum-exp: -inf for a query that sees none."""
    block, head, part = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    rows = block * BLOCK + tl.arange(0, BLOCK)
    dims = tl.arange(0, dim)[None, :]
    q = tl.load(
        q_ptr + (head * queries + rows[:, None]) * dim + dims, mask=rows[:, None] < queries, other=0.0
    )
    position = keys - queries + rows
    top = tl.full((BLOCK,), -1e30, tl.float32)
    total = tl.zeros((BLOCK,), tl.float32)
    acc = tl.zeros((BLOCK, dim), tl.float32)
    for start in range(part * split, (part + 1) * split, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        offsets = (head // group * keys + cols[:, None]) * dim + dims
        k = tl.load(k_ptr + offsets, mask=cols[:, None] < keys, other=0.0)
        v = tl.load(v_ptr + offsets, mask=cols[:, None] < keys, other=0.0)
        scores = tl.dot(q, tl.trans(k), input_precision="ieee") * scale
        scores = cap * tanh(scores / cap)
        distance = position[:, None] - cols[None, :]
        scores = tl.where((distance >= 0) & (distance < window), scores, float("-inf"))
        new_top = tl.maximum(top, tl.max(scores, 1))
        shrink = tl.exp(top - new_top)
        p = tl.exp(scores - new_top[:, None])
        total = total * shrink + tl.sum(p, 1)
        acc = acc * shrink[:, None] + tl.dot(p.to(v.dtype), v, input_precision="ieee")
        top = new_top
    out = acc / tl.where(total > 0, total, 1.0)[:, None]
    lse = top + tl.log(total)
    slots = (part * tl.num_programs(1) + head) * queries + rows
    tl.store(part_ptr + slots[:, None] * dim + dims, out, mask=rows[:, None] < queries)
    tl.store(lse_ptr + slots, lse, mask=rows < queries)


@triton.jit
def merge_kernel(part_ptr, lse_ptr, out_ptr, parts, dim: tl.constexpr, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    index = tl.arange(0, BLOCK)
    dims = tl.arange(0, dim)
    slots = index * tl.num_programs(0) + row
    live = index < parts
    lse = tl.load(lse_ptr + slots, mask=live, other=float("-inf"))
    values = tl.load(part_ptr + slots[:, None] * dim + dims[None, :], mask=live[:, None], other=0.0)
    weights = tl.exp(lse - tl.max(lse, 0))
    out = tl.sum(values * weights[:, None], 0) / tl.sum(weights, 0)
    tl.store(out_ptr + row * dim + dims, out)


def window_attention(q: Tensor, k: Tensor, v: Tensor, window: int, cap: float) -> Tensor:
    q, k, v = q.contiguous(), k.contiguous(), v.contiguous()
    batch, heads, queries, dim = q.shape
    keys, group = k.shape[2], heads // k.shape[1]
    parts = triton.cdiv(keys, SPLIT)
    partial = torch.empty((parts, *q.shape), dtype=torch.float32, device=q.device)
    lse = torch.empty(partial.shape[:-1], dtype=torch.float32, device=q.device)
    out = torch.empty_like(q)
    split_kernel[triton.cdiv(queries, BLOCK), batch * heads, parts](
        q, k, v, partial, lse, queries, keys, group, window, dim**-0.5, cap, dim, SPLIT, BLOCK
    )
    merge_kernel[(batch * heads * queries,)](partial, lse, out, parts, dim, triton.next_power_of_2(parts))
    return out
