"""Two Triton kernels. test_kernels.py tests them."""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax_kernel(x: tl.tensor, y: tl.tensor, stride: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    row = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    scores = tl.load(x + row * stride + columns, mask=columns < n, other=-float("inf")).to(tl.float32)
    powers = tl.exp(scores - tl.max(scores, 0))
    tl.store(y + row * n + columns, powers / tl.sum(powers, 0), mask=columns < n)


def softmax(x: torch.Tensor) -> torch.Tensor:
    """Along the rows of a matrix."""
    rows, n = x.shape
    x = x if x.stride(1) == 1 else x.contiguous()
    y = x.new_empty(rows, n)
    softmax_kernel[(rows,)](x, y, x.stride(0), n, BLOCK=triton.next_power_of_2(n))
    return y


@triton.jit
def silu_kernel(x: tl.tensor, y: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + places, mask=places < n).to(tl.float32)
    tl.store(y + places, values * tl.sigmoid(values), mask=places < n)


def silu(x: torch.Tensor) -> torch.Tensor:
    x = x.contiguous()
    y = torch.empty_like(x)
    silu_kernel[(triton.cdiv(x.numel(), 1024),)](x, y, x.numel(), BLOCK=1024)
    return y
