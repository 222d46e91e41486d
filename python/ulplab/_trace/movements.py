"""The operations that move elements, or choose among them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch

from ulplab._options import Array
from ulplab._trace.call import Call, Rule, tensors_in
from ulplab._trace.formulas import FORMULAS, along, converted
from ulplab._trace.listing import View, counter, formula, given, number
from ulplab._trace.opaque import doubted, opaque


def _by_addresses(call: Call) -> View | None:
    """PyTorch moves the elements' addresses in their place, which says where each result came from."""
    (out,) = call.outputs
    sources: list[tuple[Array, int]] = []
    end = 1  # 0 is what it fills with.

    def addresses(tensor: Array) -> Array:
        nonlocal end
        if not tensor.is_floating_point():
            return tensor
        start, end = end, end + tensor.numel()
        if tensor.numel():
            sources.append((tensor, start))
        return torch.arange(start, end, dtype=torch.float64, device=tensor.device).view(tensor.shape)

    whole = [tensor for tensor in call.tensors if not tensor.is_floating_point()]
    joins = call.name in ("cat", "stack")
    if not out.is_floating_point() or not all(map(call.is_settled, whole)) or (whole and joins):
        return None
    fill, moving = 0, call
    if not isinstance(call.get("value", out), torch.Tensor):
        fill, moving = call.get("value"), replace(call, args=(), kwargs=call.named | {"value": 0})
    found = moving.with_tensors(addresses).to(torch.int64)
    places = given(found)
    result = number(fill, out.dtype) if found.min() == 0 else None
    for tensor, start in sources:
        index = formula(f"a - {start}", [places], None, out.shape)
        value = converted(call.read(tensor), tensor.dtype, out.dtype)
        taken = formula("gather(a, b)", [value, index], out.dtype, out.shape, rounds=False)
        result = (
            formula("a < 0 ? b : c", [index, result, taken], out.dtype, out.shape, False) if result else taken
        )
    return result


def _places(shape: Sequence[int], dim: int, index: View) -> View:
    """In an array of this shape, where `index` takes the place of one coordinate."""
    shape = list(shape) or [1]
    index = index.expanded(index.shape or [1])
    strides = [math.prod(shape[k + 1 :]) for k in range(len(shape))]
    stride, strides[dim] = strides[dim], 0
    return formula(f"a + b * {stride}", [counter(0, index.shape, strides), index], None, index.shape)


def _index_along(call: Call, like: Array) -> View:
    """A list of indices, which is the same along the other axes."""
    index = call.read(call.get("index"))
    strides = [0] * max(like.dim(), 1)
    strides[call.get("dim")] = index.strides[0] if index.strides else 0
    return View(index.step, index.offset, tuple(like.shape) or (1,), tuple(strides))


def _gathered(call: Call, dim: int, index: View, out: Array) -> View:
    source = call.values[0]
    places = _places(source.shape, dim, index)
    return formula("gather(a, b)", [call.read(source), places], out.dtype, out.shape, rounds=False)


def _scattered(call: Call, text: str, index: View, values: View) -> View:
    target = call.values[0]
    operands = [call.read(target), _places(target.shape, call.get("dim"), index), values]
    return formula(text, operands, target.dtype, target.shape, rounds=text != "put(a, b, c)")


def _scatter(call: Call) -> View | None:
    reduce = "add" if call.name == "scatter_add" else call.get("reduce")
    if reduce not in (None, "add", "sum") or not call.get("include_self", True):
        return None
    index, source = call.read(call.get("index")), call.values[3]
    values = call.read(source) if isinstance(source, torch.Tensor) else number(source, call.outputs[0].dtype)
    if values.shape:
        values = replace(values, shape=index.shape or (1,))
    return _scattered(call, "scatter_add(a, b, c)" if reduce else "put(a, b, c)", index, values)


def _index_add(call: Call) -> View:
    source = call.get("source")
    values = call.read(source)
    if call.get("alpha") != 1:
        values = formula(
            "a * b", [values, number(call.get("alpha"), source.dtype)], source.dtype, source.shape
        )
    return _scattered(call, "scatter_add(a, b, c)", _index_along(call, source), values)


def _before(view: View, axes: int) -> View:
    """It is the same along so many more axes, which follow its own."""
    return replace(view, shape=view.shape + (1,) * axes, strides=view.strides + (0,) * axes)


def _masked(call: Call) -> View | None:
    """x[..., mask] = a number, where rounding may change the mask."""
    target, indices, value = call.values[:3]
    masks = [(axis, index) for axis, index in enumerate(indices) if index is not None]
    if len(masks) != 1 or masks[0][1].dtype != torch.bool or value.numel() != 1:
        return None
    ((axis, mask),) = masks
    chosen = _before(call.read(mask), target.dim() - axis - mask.dim())
    fill = replace(call.read(value), shape=(), strides=())
    return formula("b ? c : a", [call.read(target), chosen, fill], target.dtype, target.shape, rounds=False)


def _index_put(call: Call) -> View | None:
    if not call.get("accumulate"):
        return (_masked(call) if call.name != "put" else None) or _by_addresses(call)
    target, indices, values = call.values[:3]
    if not all(map(call.is_settled, tensors_in(indices))):
        return None
    addresses = torch.arange(target.numel(), device=target.device).view(target.shape)
    places = torch.ops.aten.index(addresses, indices) if call.name != "put" else addresses.take(indices)
    if not places.numel():
        return call.read(target)
    source = call.read(values if call.name != "put" else values.view(places.shape))
    return formula(
        "scatter_add(a, b, c)", [call.read(target), given(places), source], target.dtype, target.shape
    )


def _index(call: Call) -> View | None:
    """Indices that rounding may move are followed, where they are whole numbers for the first axes."""
    source, indices = call.values[0], list(call.values[1])
    if all(map(call.is_settled, tensors_in(indices))):
        return _by_addresses(call)
    if any(index is None or index.dtype == torch.bool for index in indices):
        return None
    (out,), rest = call.outputs, source.shape[len(indices) :]
    strides = call.read(source).step.dense(source.shape).strides
    places = counter(0, rest, strides[len(indices) :])
    for index, extent, stride in zip(indices, source.shape, strides, strict=False):
        own = _before(call.read(index), len(rest))
        places = formula(
            f"a + (b < 0 ? b + {extent} : b) * {stride}", [places, own.expanded(out.shape)], None, out.shape
        )
    return formula("gather(a, b)", [call.read(source), places], out.dtype, out.shape, rounds=False)


def _place_of_extreme(call: Call, largest: bool) -> View | None:
    """The first, as in PyTorch. Of a settled tensor it stays as it ran."""
    source, out = call.values[0], call.outputs[-1]
    if call.is_settled(source):
        return None
    view, dim = call.read(source), call.get("dim")
    if dim is None or not source.dim():
        view, dim = formula("a", [view], source.dtype, [source.numel()], rounds=False), 0
    places = counter(0, view.shape, [int(k == dim % len(view.shape)) for k in range(len(view.shape))])
    test = f"amax(a, {dim}) <= a" if largest else f"a <= amin(a, {dim})"
    return formula(f"amin({test} | isnan(a) ? b : inf, {dim})", [view, places], None, out.shape)


def _extreme(call: Call) -> View | Sequence[View | None] | None:
    """max or min: of two tensors, of all of one, or along an axis, with its place."""
    if len(call.tensors) == 2:
        return FORMULAS[f"{call.name}imum"](call)
    value = along(call, f"a{call.name}(a, {{}})", call.outputs[0], rounds=False)
    return [value, _place_of_extreme(call, call.name == "max")] if len(call.outputs) == 2 else value


def _is_ambiguous(call: Call) -> bool:
    """Whether other places would be as right. Only a stable sort and the running extremes have a rule."""
    source, values, dim = call.values[0], call.outputs[0], call.get("dim", -1)
    if call.get("stable") or call.name.startswith("cum") or not source.dim():
        return False
    values = values if values.dim() == source.dim() else values.unsqueeze(dim)
    ordered, chosen = (
        x.detach().double().movedim(dim, -1).contiguous() for x in (source.sort(dim)[0], values)
    )
    equals = torch.searchsorted(ordered, chosen, right=True) - torch.searchsorted(ordered, chosen)
    return bool((equals > 1).any()) or (not call.get("sorted", True) and chosen.shape[-1] > 1)


def _chosen(call: Call) -> Sequence[View | None] | None:
    """Of sort and its like, whose first result is the input at the places in the second."""
    if len(call.outputs) != 2:
        return None
    source, (values, places), dim = call.values[0], call.outputs, call.get("dim", -1)
    unsettled = None if call.is_settled(source) else opaque(call)[1]
    shape = places.shape if places.dim() == source.dim() else places.unsqueeze(dim).shape
    index = (unsettled or given(places.clone())).step.dense(shape)
    if unsettled is None and _is_ambiguous(call):
        unsettled = doubted(index.step.dense(places.shape), f"{call.name}'s order among ties")
    return [_gathered(call, dim, index, values), unsettled]


# fmt: off
_MOVING = (
    "cat", "stack", "take", "flip", "roll", "repeat", "tril", "triu", "diag_embed",
    "constant_pad_nd", "reflection_pad1d", "reflection_pad2d", "reflection_pad3d", "replication_pad1d",
    "replication_pad2d", "replication_pad3d", "im2col", "pixel_shuffle", "pixel_unshuffle", "channel_shuffle",
    "masked_select", "masked_scatter", "index_copy", "index_fill", "slice_scatter", "select_scatter",
    "diagonal_scatter", "slice_backward", "select_backward", "diagonal_backward",
    "max_unpool2d", "max_unpool3d",
)
# fmt: on

MOVEMENTS: dict[str, Rule] = {
    **dict.fromkeys(_MOVING, _by_addresses),
    **dict.fromkeys(("scatter", "scatter_add", "scatter_reduce"), _scatter),
    **dict.fromkeys(("index_put", "_unsafe_index_put", "put"), _index_put),
    **dict.fromkeys(("sort", "topk", "kthvalue", "median", "nanmedian", "mode", "cummax", "cummin"), _chosen),
    "gather": lambda call: _gathered(call, call.get("dim"), call.read(call.get("index")), call.outputs[0]),
    "index_select": lambda call: _gathered(
        call, call.get("dim"), _index_along(call, call.outputs[0]), call.outputs[0]
    ),
    "index": _index,
    "_unsafe_index": _index,
    "index_add": _index_add,
    "max": _extreme,
    "min": _extreme,
    "argmax": lambda call: [_place_of_extreme(call, True)],
    "argmin": lambda call: [_place_of_extreme(call, False)],
}
