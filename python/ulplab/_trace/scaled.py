"""PyTorch's products of quantised tensors."""

import math
from collections.abc import Sequence

import torch

from ulplab._errors import InputError
from ulplab._options import Array
from ulplab._tensors import packed_axis
from ulplab._trace.call import Call, Rule
from ulplab._trace.listing import Step, View, formula

# By the values of torch.nn.functional.ScalingType: the rows and the terms of a block, with 0 for all.
_BLOCKS = ((0, 0), (1, 0), (1, 16), (1, 32), (1, 128), (128, 128))


def _turned(view: View) -> View:
    return View(view.step, view.offset, view.shape[::-1], view.strides[::-1])


def _values(call: Call, tensor: Array) -> View:
    """An element of a packed tensor is two values, so it becomes an input of its own."""
    if tensor.dtype != torch.float4_e2m1fn_x2:
        return call.read(tensor)
    if not call.is_settled(tensor):
        raise InputError(
            "the reference packs FP4 itself, which has no meaning over the reals; give it packed"
        )
    shape = list(tensor.shape)
    shape[packed_axis(tensor.shape, tensor.stride())] *= 2
    name = call.storages.names.get(tensor.untyped_storage(), (None,))[0]
    return Step({"name": name}, varies=True, array=tensor.detach().clone()).dense(shape)


def _flat(call: Call, scales: Array) -> View:
    view = call.read(scales)
    return formula("a", [view], scales.dtype, [math.prod(view.shape)], rounds=False)


def _unswizzled(call: Call, scales: Array, rows: int, columns: int) -> View:
    """From cuBLAS's tiles of 128 by 4."""
    down, across = -(-rows // 128), -(-columns // 4)
    if scales.numel() != 512 * down * across:
        raise InputError(
            f"the shapes do not fit: {rows} by {columns} scales take {128 * down} by {4 * across} when they "
            f"are swizzled, and these are {' by '.join(map(str, scales.shape))}"
        )
    tiles = View(_flat(call, scales).step, 0, (down, 4, 32, across, 4), (512 * across, 4, 16, 512, 1))
    plain = formula("a", [tiles], scales.dtype, (128 * down, 4 * across), rounds=False)
    return View(plain.step, 0, (rows, columns), plain.strides)


def _block_scales(call: Call, scales: Array, shape: Sequence[int], terms: int, swizzled: bool) -> View:
    """Of 1 by `terms` in a factor of that shape, with the length of the product last."""
    rows, columns = shape[0], -(-shape[1] // terms)
    if swizzled:
        return _unswizzled(call, scales, rows, columns)
    if scales.numel() != rows * columns:
        raise InputError(
            f"the shapes do not fit: {list(shape)} has {rows} by {columns} scales, not {list(scales.shape)}"
        )
    return _flat(call, scales).step.dense((rows, columns))


def _product(
    call: Call, factors: Sequence[View], scales: Sequence[View], overall: Sequence[Array | None]
) -> View:
    operands, text = [*factors, *scales], "scaled_matmul(a, b, c, d"
    for keyword, scale in zip(("global_a", "global_b"), overall, strict=True):
        if scale is not None:
            text += f", {keyword}={chr(ord('a') + len(operands))}"
            operands.append(call.read(scale))
    text += ")"
    if call.get("bias") is not None:
        text += f" + {chr(ord('a') + len(operands))}"
        operands.append(call.read(call.get("bias")))
    return formula(text, operands, call.outputs[0].dtype, call.outputs[0].shape)


def _first_version(call: Call) -> View:
    """The scales' dtype and shapes say what they are."""
    if call.get("scale_result") is not None and call.outputs[0].element_size() == 1:
        raise InputError(
            "PyTorch's devices differ on scale_result; scale and cast the product as steps of their own"
        )
    a, b = (_values(call, tensor) for tensor in call.values[:2])
    scales = []
    for k, tensor in enumerate(call.values[2:4]):
        if tensor.dtype == torch.float32:
            scales.append(call.read(tensor))
            continue
        terms = 32 if tensor.dtype == torch.float8_e8m0fnu else 16
        view = _block_scales(call, tensor, _turned(b).shape if k else a.shape, terms, swizzled=True)
        scales.append(_turned(view) if k else view)
    return _product(call, (a, b), scales, (None, None))


def _second_version(call: Call) -> View:
    if call.get("contraction_dim", []) not in ([], [1, 0], [-1, -2]):
        raise InputError("a scaled product along other axes than the usual cannot be traced")
    a, b = (_values(call, tensor) for tensor in call.values[:2])
    scales, overall = [], []
    for side, (rows, length) in (("a", a.shape), ("b", b.shape[::-1])):
        tensor, *rest = call.get(f"scale_{side}")
        block_rows, terms = _BLOCKS[call.get(f"recipe_{side}")[0]]
        if terms == 0:
            view = _flat(call, tensor).step.dense((tensor.numel(), 1))
        elif block_rows > 1:  # They run down the length, which is padded to a multiple of 4.
            own = _turned(call.read(tensor))
            view = View(own.step, own.offset, (-(-rows // block_rows), -(-length // terms)), own.strides)
            if own.shape[0] != view.shape[0] or own.shape[1] < view.shape[1]:
                raise InputError(
                    f"the shapes do not fit: {rows} by {length} has no scales of {list(tensor.shape)}"
                )
        else:
            view = _block_scales(
                call, tensor, (rows, length), terms, any(call.get(f"swizzle_{side}", [])[:1])
            )
        scales.append(view if side == "a" else _turned(view))
        overall.append(rest[0] if rest else None)
    return _product(call, (a, b), scales, overall)


SCALED: dict[str, Rule] = {"_scaled_mm": _first_version, "_scaled_mm_v2": _second_version}
