"""The version that each storage holds while the model runs."""

import contextlib
import gc
from collections.abc import Callable

import torch
from torch.utils.weak import WeakIdKeyDictionary

from ulplab._blame.modules import Modules
from ulplab._blame.steps import Place, Step, Version, Where, Write
from ulplab._options import Array
from ulplab._trace.storages import as_real, outermost_first


def _flat(tensor: Array, start: int = 0, stop: int | None = None) -> Array:
    """Its storage, or a part of it, as real numbers."""
    real = as_real(tensor.detach())
    size = real.untyped_storage().nbytes() // real.itemsize if stop is None else stop - start
    flat = real.as_strided((size,), (1,), start)
    return torch._neg_view(flat) if flat.is_neg() else flat


def _span(tensor: Array) -> tuple[int, int]:
    real = as_real(tensor)
    last = sum((n - 1) * stride for n, stride in zip(real.shape, real.stride(), strict=True))
    return real.storage_offset(), real.storage_offset() + (last + 1) * (real.numel() > 0)


def _same_bits(a: Array, b: Array) -> bool:
    return bool(torch.equal(a.view(torch.uint8), b.view(torch.uint8)))


class Snapshots:
    """A tensor from outside the run is not copied: `restore` gives it back the values that it first had."""

    def __init__(self, modules: Modules, add: Callable[[Step], None], room: Callable[[Array], bool]) -> None:
        self._modules, self._add, self._room = modules, add, room
        self._current = WeakIdKeyDictionary()  # A storage's version, once the run has written or watched it.
        self._makers = WeakIdKeyDictionary()
        self._given: dict[tuple[object, ...], Version] = {}
        self._changed: list[tuple[Array, Array]] = []
        self._known = WeakIdKeyDictionary()  # Storages from before the run, and those of literals.
        for value in gc.get_objects():
            if issubclass(type(value), torch.Tensor):
                self.know(value)

    def know(self, tensor: Array) -> None:
        with (
            contextlib.suppress(RuntimeError, ValueError),
            torch._C.DisableTorchFunction(),
        ):  # Some have none.
            self._known[tensor.untyped_storage()] = True

    def is_known(self, tensor: Array) -> bool:
        return tensor.layout == torch.strided and tensor.untyped_storage() in self._known

    def is_strange(self, tensor: Array) -> bool:
        """Whether it came to be during the run, by no step. One number may be a wrapped scalar."""
        storage = tensor.untyped_storage()
        is_new = storage not in self._known and storage not in self._current
        return bool(
            is_new and tensor.is_floating_point() and tensor.numel() > 1 and type(tensor) is torch.Tensor
        )

    def is_made(self, tensor: Array) -> bool:
        return tensor.untyped_storage() in self._makers

    def place_of(self, tensor: Array) -> Place:
        version = self._current.get(tensor.untyped_storage())
        if version is None:
            return self._given_place(tensor)
        if version.dtype == as_real(tensor).dtype:
            return Place.of(tensor, version)
        if version.dtype.is_floating_point and self.is_made(tensor):
            reason = "it reads the bits of a rounded number"
            self._add(
                Step(
                    "view",
                    self._modules.where(),
                    [Place.whole(version)],
                    unchecked=reason,
                    harmless_if_exact=True,
                )
            )
        return Place.of(tensor, self._copy(tensor))

    def will_change(self, tensor: Array) -> None:
        storage = tensor.untyped_storage()
        if storage not in self._current:
            version = self._current[storage] = self._copy(tensor, always=True)
            self._changed.append((_flat(tensor), version.values))

    def written(
        self, step: Step, tensor: Array, index: int, discrete: bool = False, whole: bool = False
    ) -> None:
        """Gives the step a write. `whole` is for a change that may lie anywhere in the storage."""
        storage = tensor.untyped_storage()
        previous, version = self._current.get(storage), self._copy(tensor)
        self._current[storage], self._makers[storage] = version, step.where
        if previous is not None and (previous.dtype, previous.size) != (version.dtype, version.size):
            previous = None
        discrete = discrete or not version.dtype.is_floating_point
        step.writes.append(Write.of(_flat(tensor) if whole else tensor, version, index, previous, discrete))

    def has_changed(self, tensor: Array) -> bool:
        """By something that PyTorch does not see."""
        version = self._current.get(tensor.untyped_storage())
        return (
            version is not None
            and version.values is not None
            and not _same_bits(version.values, _flat(tensor))
        )

    def maker_of(self, tensor: Array) -> object:
        return self._makers.get(tensor.untyped_storage())

    def restore(self) -> None:
        for flat, before in self._changed:
            if not _same_bits(flat, before):
                flat.data.copy_(before)  # Through .data, so that autograd sees no change.

    def _copy(self, tensor: Array, always: bool = False) -> Version:
        flat = _flat(tensor)
        with torch.inference_mode(False):  # Autograd will hold some of them.
            return Version(flat.clone() if self._room(flat) or always else None, flat.dtype, flat.numel())

    def _given_place(self, tensor: Array) -> Place:
        """A file's weights may all share one storage, so only the tensor's own part of it is taken."""
        storage, (start, stop), found = id(tensor.untyped_storage()), _span(tensor), None
        for candidate in self._modules.rounded.get(storage, ()):
            first, last = _span(candidate[0])
            if found is None and first <= start and stop <= last and candidate[0].dtype == tensor.dtype:
                start, stop, found = first, last, candidate
        key = storage, start, stop, tensor.dtype
        if key not in self._given:
            flat = _flat(tensor, start, stop)
            self._given[key] = Version(flat, flat.dtype, flat.numel())
            if found is not None:
                self._add(_rounding_of(*found, self._given[key], start))
        return Place.of(tensor, self._given[key], start)


def _rounding_of(
    weight: Array, original: Array, name: str, where: Where, version: Version, start: int
) -> Step:
    """The step that made a weight of its original, before the run."""
    wide = original.detach().contiguous()
    source = Place(Version(wide.view(-1), wide.dtype, wide.numel()), tuple(wide.shape), wide.stride(), 0)
    order = outermost_first(weight) if weight.numel() == version.size else None
    write = Write(Place.of(weight, version, start), 0, order, None, False)
    device, own = weight.device, weight.dtype
    return Step(
        name,
        where,
        [source],
        [write],
        lambda operands, dtype: [operands[0].to(device, dtype or own)],
        kind="weights",
    )
