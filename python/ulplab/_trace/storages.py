"""Which step each of PyTorch's storages holds. Views then need no rules, and see every write."""

import math
from dataclasses import dataclass

import torch
from torch.utils.weak import WeakIdKeyDictionary

from ulplab._errors import InputError
from ulplab._options import Array, Dtype
from ulplab._trace.listing import View, counter, formula, given, unwritten


def _capacity(tensor: Array) -> int:
    return int(tensor.untyped_storage().nbytes() // tensor.element_size())


def outermost_first(tensor: Array) -> list[int]:
    return sorted((k for k in range(tensor.dim()) if tensor.shape[k] > 1), key=tensor.stride, reverse=True)


def memory_order(tensor: Array) -> list[int] | None:
    """Its axes from the outermost, if it fills its storage once."""
    order = outermost_first(tensor)
    extents = [tensor.shape[k] for k in order]
    dense = all(tensor.stride(k) == math.prod(extents[place + 1 :]) for place, k in enumerate(order))
    return order if dense and tensor.numel() == _capacity(tensor) else None


def _in_order(view: View, order: list[int]) -> View:
    """With neighbouring axes merged."""
    shape, strides = [1], [0]
    for k in order:
        if shape[-1] == 1 or strides[-1] == view.shape[k] * view.strides[k]:
            shape[-1], strides[-1] = shape[-1] * view.shape[k], view.strides[k]
        else:
            shape, strides = [*shape, view.shape[k]], [*strides, view.strides[k]]
    return View(view.step, view.offset, tuple(shape), tuple(strides))


def _part_of(contents: View, tensor: Array) -> View | None:
    """Nothing if some axis of the tensor carries from one axis of the contents into another."""
    units = [math.prod(contents.shape[k + 1 :]) for k in range(len(contents.shape))]
    reached = [tensor.storage_offset() // unit % n for unit, n in zip(units, contents.shape, strict=True)]
    offset = contents.offset + sum(map(math.prod, zip(reached, contents.strides, strict=True)))
    strides = []
    for extent, stride in zip(tensor.shape, tensor.stride(), strict=True):
        moves = [stride // unit % n * (extent > 1) for unit, n in zip(units, contents.shape, strict=True)]
        reached = [place + move * (extent - 1) for place, move in zip(reached, moves, strict=True)]
        strides.append(sum(map(math.prod, zip(moves, contents.strides, strict=True))))
    if any(place >= n for place, n in zip(reached, contents.shape, strict=True)):
        return None
    return View(contents.step, offset, tuple(tensor.shape), tuple(strides))


def as_real(tensor: Array) -> Array:
    """A complex number is a last axis of two. A lazy conjugation is left out."""
    return (
        torch.view_as_real(tensor.conj() if tensor.is_conj() else tensor) if tensor.is_complex() else tensor
    )


def _signed(view: View, tensor: Array) -> View:
    """From what a storage holds to what a lazily negated or conjugated tensor shows, or back."""
    dtype = as_real(tensor).dtype
    if tensor.is_neg():
        view = formula("-a", [view], dtype, view.shape, rounds=False)
    if tensor.is_conj():
        view = formula("b ? -a : a", [view, counter(0, [2], [1])], dtype, view.shape, rounds=False)
    return view


@dataclass
class Contents:
    view: View  # In the order of the storage.
    dtype: Dtype


class Storages:
    def __init__(self) -> None:
        self._contents = WeakIdKeyDictionary()
        self.names = WeakIdKeyDictionary()
        self._outside = WeakIdKeyDictionary()  # Those that were not made in the trace, and are inputs.
        self._changed: list[tuple[Array, Array]] = []

    def step_of(self, tensor: Array) -> View | None:
        contents = self._contents.get(tensor.untyped_storage())
        return contents.view if contents else None

    def is_settled(self, tensor: Array) -> bool:
        """Whether the run has its true values."""
        view = self.step_of(tensor)
        return view is None or view.step.exact

    def read(self, tensor: Array) -> View:
        return _signed(self._held(as_real(tensor)), tensor)

    def _held(self, tensor: Array) -> View:
        storage = tensor.untyped_storage()
        if storage not in self._contents:
            self._capture(tensor)
        contents = self._contents[storage]
        if contents.dtype != tensor.dtype:
            if not contents.view.step.exact:
                raise InputError(
                    "the reference reads the bits of a rounded number, which has no meaning over the reals; "
                    "quantise with .to(dtype), floor(log2(x)) and comparisons, or give the codes as inputs"
                )
            return given((-tensor if tensor.is_neg() else tensor).clone())
        view = _part_of(contents.view, tensor) or _part_of(self._flat(tensor), tensor)
        assert view is not None
        return view

    def write(self, tensor: Array, value: View, fresh: bool = False) -> None:
        value, tensor = _signed(value.expanded(as_real(tensor).shape), tensor), as_real(tensor)
        order = memory_order(tensor)
        if order is not None:
            contents = _in_order(value, order)
        else:
            if fresh:
                self.clear(tensor)
            self._held(tensor)
            places = counter(tensor.storage_offset(), tensor.shape, tensor.stride())
            whole = self._contents[tensor.untyped_storage()].view
            contents = formula(
                "put(a, b, c)", [whole, places, value], tensor.dtype, [_capacity(tensor)], False
            )
        self._contents[tensor.untyped_storage()] = Contents(contents, tensor.dtype)

    def clear(self, tensor: Array) -> None:
        tensor = as_real(tensor)
        self._contents[tensor.untyped_storage()] = Contents(
            unwritten().expanded([_capacity(tensor)]), tensor.dtype
        )

    def forget(self, tensor: Array) -> None:
        self._contents.pop(tensor.untyped_storage(), None)

    def made(self, tensor: Array) -> None:
        self._outside[tensor.untyped_storage()] = False

    def is_outside(self, tensor: Array) -> bool:
        return bool(self._outside.get(tensor.untyped_storage(), True))

    def will_change(self, tensor: Array) -> None:
        """Keeps what a storage from outside the trace has, for `restore`."""
        storage = tensor.untyped_storage()
        if self.is_outside(tensor):
            self._changed.append((storage, storage.clone()))
            self._outside[storage] = False

    def restore(self) -> None:
        for storage, before in self._changed:
            storage.resize_(before.nbytes())
            storage.copy_(before)

    def _flat(self, tensor: Array) -> View:
        contents: Contents = self._contents[tensor.untyped_storage()]
        contents.view = formula("a", [contents.view], tensor.dtype, [_capacity(tensor)], rounds=False)
        return contents.view

    def _capture(self, tensor: Array) -> None:
        storage = tensor.untyped_storage()
        name, base = self.names.get(storage, (None, tensor))
        if base.dtype != tensor.dtype or memory_order(base) is None:
            base = torch.empty(0, dtype=tensor.dtype, device=tensor.device).set_(storage)
        # What the trace has made may change yet, and is never restored.
        array = base.detach() if self.is_outside(tensor) else base.detach().clone()
        self.write(base, given(array, name))
