"""Scans and products along an axis, in a few steps however long it is."""

from collections.abc import Callable
from typing import Any

import torch

from ulplab._options import Array, Dtype


def running(values: Array, dim: int, combine: Callable[[Array, Array], Array]) -> Array:
    """Kogge and Stone's scan. Each result has as many roundings behind it as a serial one."""
    reach = 1
    while values.dim() and reach < values.shape[dim]:
        rest = values.shape[dim] - reach
        later = combine(values.narrow(dim, reach, rest), values.narrow(dim, 0, rest))
        values, reach = torch.cat([values.narrow(dim, 0, reach), later], dim), 2 * reach
    return values.clone()


def pairwise_product(values: Array, dim: int) -> Array:
    """The axis stays."""
    values = values.movedim(dim, 0)
    while len(values) > 1:
        half = len(values) // 2
        pairs = values[:half] * values[half : 2 * half]
        values = torch.cat([pairs, values[2 * half :]]) if len(values) % 2 else pairs
    return values.movedim(0, dim).clone()


def _products(values: Array, dim: int, scans: bool) -> Array:
    return running(values, dim, torch.mul) if scans else pairwise_product(values, dim)


class _Products(torch.autograd.Function):  # type: ignore[misc]
    """PyTorch's gradient divides the products by each factor that is not 0, which magnifies what they lose
    to underflow. In a trace it would take another way, and a scan as many steps as its length squared."""

    @staticmethod
    def forward(context: Any, values: Array, dim: int, scans: bool) -> Array:
        products = _products(values, dim, scans)
        context.save_for_backward(values, products)
        context.how = dim, scans
        return products

    @staticmethod
    def backward(context: Any, gradient: Array) -> tuple[Array, None, None]:
        (values, products), (dim, scans) = context.saved_tensors, context.how
        with torch.enable_grad():
            again = _products(values, dim, scans)
        (at_zeros,) = torch.autograd.grad(again, values, gradient, create_graph=torch.is_grad_enabled())
        weighted, zero = products * gradient, values == 0
        weighted = weighted.flip(dim).cumsum(dim).flip(dim) if scans else weighted
        return torch.where(zero, at_zeros, weighted / values.masked_fill(zero, 1)), None, None


def _cumprod(values: Array, dim: int, dtype: Dtype = None) -> Array:
    return _Products.apply(values.to(dtype or values.dtype), dim, True)


def _prod(values: Array, dim: int | None = None, keepdim: bool = False, dtype: Dtype = None) -> Array:
    if dim is None:
        return _prod(values.flatten(), 0, dtype=dtype)
    product = _Products.apply(values.to(dtype or values.dtype), dim, False)
    return product if keepdim else product.squeeze(dim)


def with_own_gradient(name: str, args: Any, kwargs: Any) -> Array | None:
    """The result of one of PyTorch's functions, if it is such a product."""
    if name not in ("cumprod", "prod") or not args or not set(kwargs) <= {"dim", "keepdim", "dtype"}:
        return None
    values = args[0]
    if not (values.requires_grad and values.is_floating_point() and values.dim() and values.numel()):
        return None
    return _cumprod(*args, **kwargs) if name == "cumprod" else _prod(*args, **kwargs)
