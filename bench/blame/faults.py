"""Faults to plant in one module. Each takes the module, its right forward and its input."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

Forward = Callable[[torch.Tensor], torch.Tensor]

PRODUCTS = ("Linear", "Conv1D", "Conv2d")
NORMS = ("LayerNorm", "BatchNorm2d")
ACTIVATIONS = ("NewGELUActivation", "GELUActivation", "ReLU")

_NARROWER = {torch.float32: torch.float16, torch.float16: torch.bfloat16, torch.bfloat16: torch.float8_e5m2}


class Fault(NamedTuple):
    name: str
    modules: tuple[str, ...]
    forward: Callable[[Any, Forward, torch.Tensor], torch.Tensor]
    is_kernel: bool = False  # It is a wrong kernel, whose reference is the right forward.


def _channels(x: torch.Tensor) -> int:
    return 1 if x.dim() == 4 else -1


def narrow_input(_module: Any, forward: Forward, x: torch.Tensor) -> torch.Tensor:
    return forward(x.to(_NARROWER[x.dtype]).to(x.dtype))


def narrow_output(_module: Any, forward: Forward, x: torch.Tensor) -> torch.Tensor:
    return forward(x).to(_NARROWER[x.dtype]).to(x.dtype)


def shifted(_module: Any, forward: Forward, x: torch.Tensor) -> torch.Tensor:
    return forward((x + 300) - 300)


def narrow_partial_sums(_module: Any, forward: Forward, x: torch.Tensor) -> torch.Tensor:
    total = bias = forward(torch.zeros_like(x))
    places = torch.arange(x.shape[_channels(x)]).view(-1, *[1] * (2 * (x.dim() == 4)))
    for part in range(4):
        total = (total + (forward(x * (places % 4 == part)) - bias)).to(_NARROWER[x.dtype]).to(x.dtype)
    return total


def narrow_statistics(module: Any, _forward: Forward, x: torch.Tensor) -> torch.Tensor:
    """With the variance as E[x^2] - E[x]^2."""
    mean, square = (y.mean(-1, keepdim=True).to(_NARROWER[x.dtype]).to(x.dtype) for y in (x, x.float() ** 2))
    return (x - mean) * torch.rsqrt(square - mean * mean + module.eps) * module.weight + module.bias


def dropped_tail(_module: Any, forward: Forward, x: torch.Tensor) -> torch.Tensor:
    return forward(x.index_fill(_channels(x), torch.tensor([x.shape[_channels(x)] - 1]), 0))


def truncated(_module: Any, forward: Forward, x: torch.Tensor) -> torch.Tensor:
    """It clears the last three bits of each result."""
    return (forward(x).view({2: torch.int16, 4: torch.int32}[x.itemsize]) & -8).view(x.dtype)


def wrong_eps(module: Any, forward: Forward, x: torch.Tensor) -> torch.Tensor:
    eps, module.eps = module.eps, 0.01
    try:
        return forward(x)
    finally:
        module.eps = eps


def sigmoid_gelu(_module: Any, _forward: Forward, x: torch.Tensor) -> torch.Tensor:
    return x * torch.sigmoid(1.702 * x)


FAULTS = (
    Fault("a product's input in a narrower format", PRODUCTS, narrow_input),
    Fault("a norm's result in a narrower format", NORMS, narrow_output),
    Fault("an activation's input in a narrower format", ACTIVATIONS, narrow_input),
    Fault("300 added to an input and taken away", PRODUCTS + NORMS, shifted),
    Fault("partial sums in a narrower format", PRODUCTS, narrow_partial_sums),
    Fault("a norm's statistics in a narrower format", NORMS[:1], narrow_statistics),
    Fault("a kernel drops the last term", PRODUCTS, dropped_tail, True),
    Fault("a kernel truncates three bits", PRODUCTS + NORMS, truncated, True),
    Fault("a kernel has an eps of 0.01", NORMS, wrong_eps, True),
    Fault("a kernel has the sigmoid GELU", ACTIVATIONS[:2], sigmoid_gelu, True),
)
