"""Operations in terms of simpler ones. Ours come first, where PyTorch has none, or one with other errors."""

from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import decomposition_table

from ulplab._options import Array
from ulplab._trace.call import Call
from ulplab._trace.complex import by_parts
from ulplab._trace.products import pairwise_product, running
from ulplab._trace.windows import WINDOWS


def _product(call: Call) -> Array:
    values, dim = call.values[0].to(call.result.dtype), call.get("dim")
    values, dim = (values.flatten(), 0) if dim is None or not values.dim() else (values, dim)
    return pairwise_product(values, dim).reshape(call.result.shape)


def _scaled_product(call: Call) -> Any:
    a, b, scale_a, scale_b = call.values[:4]
    by_rows = all(
        scale.numel() in (1, extent) for scale, extent in ((scale_a, len(a)), (scale_b, b.shape[1]))
    )
    if not by_rows or scale_a.dtype != torch.float32 or call.get("scale_result") is not None:
        return NotImplemented
    product = (a.float() @ b.float()) * scale_a.reshape(-1, 1) * scale_b.reshape(1, -1)
    return (product if call.get("bias") is None else product + call.get("bias")).to(call.result.dtype)


def _places_read(call: Call, source: Array) -> tuple[int, Array]:
    """Of a padding or a nearest neighbour's interpolation: the size of a plane, and where it reads one."""
    name = call.name.removesuffix("_backward")
    plane = source.shape[-int(name[-2]) :]
    options = [
        value
        for key, value in call.named.items()
        if key != "input_size" and not isinstance(value, torch.Tensor)
    ]
    # At a tie the choice depends on the dtype.
    dtype = torch.promote_types(source.dtype, torch.float32 if plane.numel() <= 2**24 else torch.float64)
    with torch.utils._python_dispatch._disable_current_modes():
        addresses = torch.arange(plane.numel(), device=source.device).to(dtype).view(1, 1, *plane)
        return plane.numel(), getattr(torch.ops.aten, name)(addresses, *options).flatten().long()


def _nearest(call: Call) -> Array:
    size, places = _places_read(call, call.values[0])
    return call.values[0].reshape(-1, size).index_select(1, places).view(call.result.shape)


def _adjoint(call: Call) -> Array:
    """It adds where the forward operation reads."""
    gradient, out = call.values[0], call.result
    size, places = _places_read(call, out)
    sums = out.new_zeros(out.numel() // size, size).index_add(1, places, gradient.reshape(-1, len(places)))
    return sums.view(out.shape)


def _interpolation_backward(call: Call) -> Array:
    """Along each axis it is a matrix, which the forward operation makes of the identity."""
    gradient, sizes, shape, corners, *scales = call.values
    forward = getattr(torch.ops.aten, call.name.removesuffix("_backward"))
    gradient = gradient.to(torch.promote_types(gradient.dtype, torch.float32))
    for axis, extent in enumerate(shape[2:]):

        def alone(values: Any, otherwise: Any, axis: int = axis) -> list[Any]:
            return [value if k == axis else otherwise for k, value in enumerate(values)]

        identity = torch.eye(extent, dtype=gradient.dtype, device=gradient.device)
        matrix = forward(
            identity.view(1, extent, *alone(shape[2:], 1)), alone(sizes, 1), corners, *alone(scales, None)
        )
        gradient = (gradient.movedim(axis + 2, -1) @ matrix.reshape(extent, -1).T).movedim(-1, axis + 2)
    return gradient.to(call.result.dtype)


def _scatter_reduced(call: Call) -> Any:
    target, dim, index, source, how = call.values[:5]
    if how not in ("sum", "mean"):
        return NotImplemented
    counts = torch.zeros_like(target, dtype=torch.int64).scatter_add(dim, index, torch.ones_like(index))
    own = call.get("include_self")
    sums = (target if own else target.masked_fill(counts > 0, 0)).scatter_add(dim, index, source)
    return sums if how == "sum" else sums / (counts + int(own)).clamp(min=1)


def _pairwise_distances(call: Call) -> Array:
    points = call.values[0]
    first, second = torch.triu_indices(len(points), len(points), 1, device=points.device)
    return torch.linalg.vector_norm(points[first] - points[second], call.get("p"), -1)


def _trilinear(call: Call) -> Array:
    factors = call.values[:3]
    for k, axes in enumerate(call.values[3:6]):
        for axis in sorted(axes):
            factors[k] = factors[k].unsqueeze(axis)
    return (factors[0] * factors[1] * factors[2]).sum(call.get("sumdim"))


def _one_by_one(call: Call) -> Any:
    """An operation on lists of tensors, as the optimisers use."""
    name, values, options = call.name.removeprefix("_foreach_"), list(call.args), dict(call.kwargs)
    name = {"maximum": "clamp_min", "minimum": "clamp_max"}.get(name, name)  # These take numbers too.
    if name in ("addcdiv", "addcmul") and len(values) == 4:
        options["value"] = values.pop()
    if isinstance(options.get("value"), torch.Tensor):
        return NotImplemented

    def own(value: Any, k: int) -> Any:
        return value[k] if isinstance(value, list | tuple) else value

    return [
        getattr(torch.ops.aten, name)(
            *(own(v, k) for v in values), **{key: own(v, k) for key, v in options.items()}
        )
        for k in range(len(call.outputs))
    ]


def in_turn(call: Call) -> None:
    """Such an operation in place, where a tensor may come twice and each item sees those before it."""

    def own(name: str, value: Any, k: int) -> Any:
        return value[k : k + 1] if isinstance(value, list | tuple) or name == "scalars" else value

    for k in range(len(call.values[0])):
        call.op(**{name: own(name, value, k) for name, value in call.named.items()})


_OWN: dict[str, Callable[[Call], Any]] = {
    **WINDOWS,
    **{
        f"{name}{rank}d_backward": _adjoint
        for name in ("reflection_pad", "replication_pad", "upsample_nearest", "_upsample_nearest_exact")
        for rank in (1, 2, 3)
    },
    **{
        f"{name}{rank}d": _nearest
        for name in ("upsample_nearest", "_upsample_nearest_exact")
        for rank in (1, 2, 3)
    },
    **{
        f"upsample_{kind}_backward": _interpolation_backward
        for kind in ("linear1d", "bilinear2d", "bicubic2d", "trilinear3d")
    },
    "cumprod": lambda call: running(call.values[0].to(call.result.dtype), call.get("dim"), torch.mul),
    "logcumsumexp": lambda call: running(call.values[0], call.get("dim"), torch.logaddexp),
    "prod": _product,
    "embedding": lambda call: (
        call.values[0].index_select(0, call.values[1].flatten()).view(call.result.shape)
    ),
    "addbmm": lambda call: torch.addmm(
        call.values[0],
        call.values[1].transpose(0, 1).flatten(1),
        call.values[2].flatten(0, 1),
        beta=call.get("beta"),
        alpha=call.get("alpha"),
    ),
    "scatter_reduce": _scatter_reduced,
    "_cdist_forward": lambda call: torch.linalg.vector_norm(
        call.values[0][..., None, :] - call.values[1][..., None, :, :], call.get("p"), -1
    ),
    "_pdist_forward": _pairwise_distances,
    "_trilinear": _trilinear,
    "_scaled_mm": _scaled_product,
}


def decomposed(call: Call) -> Any:
    """NotImplemented if there is no way."""
    op = call.op
    if call.name.startswith("_foreach_") and op.namespace == "aten":
        return _one_by_one(call)
    if call.is_complex:
        return by_parts(call)
    if call.name in _OWN and op.namespace == "aten":
        return _OWN[call.name](call)
    simpler = decomposition_table.get(op) or getattr(op, "prim_impl", None) or op.decompose
    return simpler(*call.args, **call.kwargs)
