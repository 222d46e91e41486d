"""A run, as steps that read and write whole storages. Views then need no steps, and see every write."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

from ulplab._options import Array, Dtype
from ulplab._trace.lines import Line
from ulplab._trace.storages import as_real, memory_order


@dataclass(eq=False)
class Version:
    """What a storage holds between two writes."""

    values: Array  # Flat, as the run had them. They are dropped once every replay makes its own.
    dtype: Dtype
    size: int
    varies: bool = False  # A rounding has changed it, or may have.


Values = dict[Version, Array]  # Those that a replay has made.


@dataclass(frozen=True, eq=False)
class Place:
    """A tensor, as a view of a version. A complex number is a last axis of two."""

    version: Version
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    is_complex: bool = False
    is_conj: bool = False
    is_neg: bool = False

    @staticmethod
    def of(tensor: Array, version: Version, start: int = 0) -> "Place":
        real = as_real(tensor)
        flags = tensor.is_complex(), tensor.is_conj(), tensor.is_neg()
        return Place(version, tuple(real.shape), real.stride(), real.storage_offset() - start, *flags)

    @staticmethod
    def whole(version: Version) -> "Place":
        return Place(version, (version.size,), (1,), 0)

    def within(self, flat: Array) -> Array:
        return flat.as_strided(self.shape, self.strides, flat.storage_offset() + self.offset)

    def read(self, made: Values | None = None) -> Array:
        return self.within((made or {}).get(self.version, self.version.values))

    def shown(self, real: Array) -> Array:
        """As the model saw it."""
        tensor = torch.view_as_complex(real.contiguous()) if self.is_complex else real
        tensor = tensor.conj() if self.is_conj else tensor
        return -tensor if self.is_neg else tensor


@dataclass(eq=False)
class Write:
    """One result of a step."""

    place: Place
    index: int  # Among the tensors that the step's function gives.
    order: list[int] | None  # Its axes from the outermost, if it fills the storage.
    previous: Version | None  # What is around it, if it does not.
    discrete: bool  # It is a choice, such as an index or a floor, and has no derivative.
    error: Array = None  # The result less the exact one, in f32. None if it is exact.
    lost: Array = None  # The result where it is not finite and the exact one is, and 0 elsewhere.

    @staticmethod
    def of(tensor: Array, version: Version, index: int, previous: Version | None, discrete: bool) -> "Write":
        order = memory_order(as_real(tensor))
        return Write(Place.of(tensor, version), index, order, previous if order is None else None, discrete)

    def stored(self, result: Array, made: Values) -> Array:
        """The new version, flat."""
        if self.order is not None:
            ones = [k for k in range(result.dim()) if k not in self.order]
            return result.permute([*ones, *self.order]).reshape(-1)
        if self.previous is None:
            flat = result.new_zeros(self.place.version.size)
        else:
            flat = Place.whole(self.previous).read(made)
            flat = flat.to(widest(flat.dtype, result.dtype), copy=True)
        self.place.within(flat).copy_(result)
        return flat


def widest(*dtypes: Dtype) -> Dtype:
    return max(dtypes, key=lambda dtype: dtype.itemsize)


class Where(NamedTuple):
    module: str
    folded: str  # With a star for the number of a repeated layer.
    line: Line | None


# Of a step's operands. With a dtype it computes in that, and with None it does just as the run did.
Function = Callable[[Sequence[Array], Dtype | None], list[Array]]


@dataclass(eq=False)
class Step:
    operation: str
    where: Where
    operands: list[Place] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    function: Function | None = None  # Without one, its results stay as they ran.
    reference: Callable[[], tuple[Callable[..., Any], Any]] | None = None  # For the judge, with its inputs.
    unchecked: str | None = None  # Why it has no function.
    harmless_if_exact: bool = False  # It is unchecked only in what it loses of its operands' errors.
    # Or "custom", if its function is a reference; "weights"; or "branch", if Python reads a choice.
    kind: str = "operation"
    results: int = 1  # How many a custom step's reference gives.
    fills: bool = False  # One of its arguments is an infinite number.
    scratch: int = 0  # The elements that it makes on the way, in f64.
    tf32: bool = False  # PyTorch was allowed to round its factors to that.

    @property
    def reads(self) -> Iterator[Version]:
        yield from (place.version for place in self.operands)
        yield from (write.previous for write in self.writes if write.previous is not None)

    @property
    def roundings(self) -> list[Write]:
        return [write for write in self.writes if not write.discrete]

    @property
    def is_narrow(self) -> bool:
        return self.tf32 or any(write.place.version.dtype.itemsize < 4 for write in self.roundings)

    def evaluate(self, operands: Sequence[Array], dtype: Dtype | None) -> list[Array]:
        """A result for each write."""
        assert self.function is not None
        results = self.function(operands, dtype)
        return [results[write.index] for write in self.writes]


def advance(
    steps: Iterable[Step], made: Values, results_of: Callable[[Step, list[Array]], list[Array]]
) -> None:
    for step in steps:
        results = results_of(step, [place.read(made) for place in step.operands])
        for write, result in zip(step.writes, results, strict=True):
            made[write.place.version] = write.stored(result, made)


def needed(steps: Sequence[Step], wanted: Iterable[Version]) -> list[Step]:
    """Those that lead to the wanted versions."""
    pending, found = set(wanted), []
    for step in reversed(steps):
        if any(write.place.version in pending for write in step.writes):
            pending.update(step.reads)
            found.append(step)
    return found[::-1]


def without_unread(steps: list[Step], outputs: Sequence[Place]) -> list[Step]:
    """Such as a norm's mean and deviation, which only its backward pass would read."""
    read = {version for step in steps for version in step.reads} | {place.version for place in outputs}
    kept = []
    for step in steps:
        writes = [write for write in step.writes if write.place.version in read]
        if writes or step.function or not step.writes:
            step.writes = writes or step.writes[:1]
            kept.append(step)
    return kept
