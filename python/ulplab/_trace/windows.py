"""Convolutions and pooling, in simpler operations of PyTorch.

Each reads windows of a plane, which is all the axes after the channels. A table has a row of addresses for
each window, with -1 for the padding. Reading through it is linear, so a gradient adds through the same table.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ulplab._options import Array
from ulplab._trace.call import Call


def _each(value: int | Sequence[int], rank: int) -> list[int]:
    values = [value] if isinstance(value, int) else list(value)
    return values * rank if len(values) == 1 else values


def _table(plane: Sequence[int], coordinates: Sequence[Array], device: Any) -> Array:
    """From the table of each axis."""
    table = torch.zeros(1, 1, dtype=torch.int64)
    for extent, own in zip(plane, coordinates, strict=True):
        outer, inner = table[:, None, :, None], own[None, :, None, :]
        inside = (outer >= 0) & (inner >= 0) & (inner < extent)
        table = torch.where(inside, outer * extent + inner, -1).flatten(2).flatten(0, 1)
    return table.to(device)


def _sliding(call: Call, source: Array, counts: Sequence[int], kernel: Sequence[int]) -> Array:
    rank = len(counts)
    kernel = _each(kernel, rank)
    steps = (
        _each(call.get(key) or usual, rank)
        for key, usual in (("stride", kernel), ("padding", 0), ("dilation", 1))
    )
    coordinates = [
        torch.arange(count)[:, None] * stride - padding + torch.arange(size) * dilation
        for count, size, stride, padding, dilation in zip(counts, kernel, *steps, strict=True)
    ]
    return _table(source.shape[-rank:], coordinates, source.device)


def _adaptive(source: Array, counts: Sequence[int]) -> Array:
    coordinates = []
    for extent, count in zip(source.shape[-len(counts) :], counts, strict=True):
        window = torch.arange(count)[:, None]
        start, end = window * extent // count, -(-(window + 1) * extent // count)
        places = start + torch.arange(int((end - start).max()))
        coordinates.append(torch.where(places < end, places, -1))
    return _table(source.shape[-len(counts) :], coordinates, source.device)


def _read(source: Array, rank: int, table: Array, fill: float) -> Array:
    values = source.flatten(-rank).index_select(-1, table.clamp(min=0).flatten()).unflatten(-1, table.shape)
    return values.masked_fill(table < 0, fill) if (table < 0).any() else values


def _added(values: Array, rank: int, table: Array, shape: Sequence[int]) -> Array:
    """In f32 at the least, as libraries do."""
    wide = values.to(torch.promote_types(values.dtype, torch.float32)).masked_fill(table < 0, 0)
    planes = wide.new_zeros(*shape[:-rank], math.prod(shape[-rank:]))
    return planes.index_add(-1, table.clamp(min=0).flatten(), wide.flatten(-2)).view(shape).to(values.dtype)


class _Convolution:
    """The three products between the plane that is read, the windows' results and the weights."""

    def __init__(self, call: Call, read: Array, results: Array) -> None:
        self.weight, self.groups = call.get("weight"), call.get("groups")
        self.rank = self.weight.dim() - 2
        self.table = _sliding(call, read, results.shape[2:], self.weight.shape[2:]).T.contiguous()
        self.matrix = self.weight.reshape(self.groups, -1, self.weight[0].numel())
        self.shapes = read.shape, results.shape

    def _grouped(self, tensor: Array) -> Array:
        return tensor.reshape(len(tensor), self.groups, -1, self.table.shape[1])

    def forward(self, read: Array) -> Array:
        return (self.matrix @ self._grouped(_read(read, self.rank, self.table, 0))).reshape(self.shapes[1])

    def transposed(self, results: Array) -> Array:
        wide = torch.promote_types(results.dtype, torch.float32)
        columns = self.matrix.mT.to(wide) @ self._grouped(results).to(wide)
        windows = columns.reshape(*self.shapes[0][:2], *self.table.shape)
        return _added(windows, self.rank, self.table, self.shapes[0]).to(results.dtype)

    def weights(self, read: Array, results: Array) -> Array:
        columns, rows = (
            self._grouped(tensor).movedim(0, 2).flatten(2)
            for tensor in (_read(read, self.rank, self.table, 0), results)
        )
        return (rows @ columns.mT).reshape(self.weight.shape)


def _convolution(call: Call) -> Array:
    source, (out,), bias = call.values[0], call.outputs, call.get("bias")
    if call.get("transposed"):
        result = _Convolution(call, out, source).transposed(source)
    else:
        result = _Convolution(call, source, out).forward(source)
    return result if bias is None else result + bias.view(-1, *[1] * (out.dim() - 2))


def _convolution_backward(call: Call) -> list[Array | None]:
    gradient, source = call.values[:2]
    sides = (gradient, source) if call.get("transposed") else (source, gradient)
    products = _Convolution(call, *sides)
    makers: list[Callable[[], Array]] = [
        lambda: (products.forward if call.get("transposed") else products.transposed)(gradient),
        lambda: products.weights(*sides),
        lambda: gradient.sum([0, *range(2, gradient.dim())]),
    ]
    return [None if out is None else make() for make, out in zip(makers, call.result, strict=True)]


def _pool(call: Call, results: Array) -> tuple[int, Array]:
    rank, source = 2 if "2d" in call.name else 3, call.get("self")
    counts = results.shape[-rank:]
    return rank, _adaptive(source, counts) if "adaptive" in call.name else _sliding(
        call, source, counts, call.get("kernel_size")
    )


def _divisors(call: Call, results: Array) -> Array:
    """Whether the padding counts has many rules, so PyTorch's own mean of ones tells."""
    rank, table = _pool(call, results)
    inside = (table >= 0).sum(-1)
    if "adaptive" in call.name:
        return inside
    forward = getattr(torch.ops.aten, f"avg_pool{rank}d")
    options = {key: value for key, value in call.named.items() if not isinstance(value, torch.Tensor)}
    with torch.utils._python_dispatch._disable_current_modes():
        means = forward(torch.ones(1, *call.get("self").shape[-rank:], dtype=torch.float64), **options)
        return (inside.cpu() / means.flatten()).round().to(table.device, torch.int64)


def _average_pool(call: Call) -> Array:
    (out,) = call.outputs
    rank, table = _pool(call, out)
    wide = torch.promote_types(out.dtype, torch.float32)
    sums = _read(call.get("self"), rank, table, 0).sum(-1, dtype=wide)
    return (sums / _divisors(call, out)).view(out.shape).to(out.dtype)


def _average_pool_backward(call: Call) -> Array:
    gradient = call.values[0]
    rank, table = _pool(call, gradient)
    shares = gradient.flatten(-rank) / _divisors(call, gradient)
    return _added(
        shares[..., None].expand(*shares.shape, table.shape[1]), rank, table, call.get("self").shape
    )


def _max_pool(call: Call) -> list[Array]:
    rank, table = _pool(call, call.outputs[0])
    values, places = _read(call.get("self"), rank, table, -math.inf).max(-1, keepdim=True)
    addresses = table.expand(*places.shape[:-1], -1).gather(-1, places)
    return [found.view(call.outputs[0].shape) for found in (values, addresses)]


def _max_pool_backward(call: Call) -> Array:
    rank, source = 2 if "2d" in call.name else 3, call.get("self")
    planes = source.new_zeros(source.flatten(-rank).shape)
    return planes.scatter_add(-1, call.get("indices").flatten(-rank), call.values[0].flatten(-rank)).view(
        source.shape
    )


WINDOWS: dict[str, Callable[[Call], Any]] = {
    "convolution": _convolution,
    "_convolution": _convolution,
    "convolution_backward": _convolution_backward,
} | {
    name.format(rank): rule
    for rank in (2, 3)
    for name, rule in {
        "avg_pool{}d": _average_pool,
        "_adaptive_avg_pool{}d": _average_pool,
        "avg_pool{}d_backward": _average_pool_backward,
        "_adaptive_avg_pool{}d_backward": _average_pool_backward,
        "max_pool{}d_with_indices": _max_pool,
        "adaptive_max_pool{}d": _max_pool,
        "max_pool{}d_with_indices_backward": _max_pool_backward,
        "adaptive_max_pool{}d_backward": _max_pool_backward,
    }.items()
}
