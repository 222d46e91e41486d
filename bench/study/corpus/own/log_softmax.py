"""log_softmax(x / temperature) over rows, with a running maximum and sum."""

# ruff: noqa: ANN001, ANN201
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators
# mypy: allow-subclassing-any

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

BLOCK = 128


@triton.jit
def forward_kernel(x_ptr, y_ptr, lse_ptr, n, temperature, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    top = float("-inf")
    total = 0.0
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        raw = tl.load(x_ptr + row * n + cols, mask=cols < n, other=float("-inf"))
        x = raw.to(tl.float32) / temperature
        new_top = tl.maximum(top, tl.max(x, 0))
        total = total * tl.exp(top - new_top) + tl.sum(tl.exp(x - new_top), 0)
        top = new_top
    log_total = tl.log(total)
    tl.store(lse_ptr + row, top + log_total)
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        logits = tl.load(x_ptr + row * n + cols, mask=cols < n, other=0.0).to(tl.float32)
        y = (logits / temperature - top) - log_total
        tl.store(y_ptr + row * n + cols, y, mask=cols < n)


@triton.jit
def backward_kernel(x_ptr, lse_ptr, dy_ptr, dx_ptr, n, temperature, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    lanes = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        lanes += tl.load(dy_ptr + row * n + cols, mask=cols < n, other=0.0).to(tl.float32)
    dy_sum = tl.sum(lanes, 0)
    lse = tl.load(lse_ptr + row)
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + row * n + cols, mask=cols < n, other=0.0).to(tl.float32)
        dy = tl.load(dy_ptr + row * n + cols, mask=cols < n, other=0.0).to(tl.float32)
        p = tl.exp(x / temperature - lse)
        dx = (dy - p * dy_sum) / temperature
        tl.store(dx_ptr + row * n + cols, dx, mask=cols < n)


class LogSoftmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, temperature: float) -> Tensor:
        x = x.contiguous()
        rows, n = x.shape
        y = torch.empty_like(x)
        lse = torch.empty(rows, dtype=torch.float32, device=x.device)
        forward_kernel[(rows,)](x, y, lse, n, temperature, BLOCK)
        ctx.save_for_backward(x, lse)
        ctx.temperature = temperature
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, None]:
        x, lse = ctx.saved_tensors
        rows, n = x.shape
        dx = torch.empty_like(x)
        backward_kernel[(rows,)](x, lse, dy.contiguous(), dx, n, ctx.temperature, BLOCK)
        return dx, None
