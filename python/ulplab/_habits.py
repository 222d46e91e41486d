"""What a kernel does beside computing: to its inputs, from run to run, and with the size of its batch."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ulplab._errors import InputError
from ulplab._options import Array
from ulplab._tensors import is_of

__tracebackhide__ = True

Finding = dict[str, str]


def is_array(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype")


def _differences(a: Array, b: Array) -> int:
    """A NaN equals a NaN."""
    if tuple(a.shape) != tuple(b.shape) or a.dtype != b.dtype:
        return -1
    if is_of(a, "torch", "Tensor") and a.element_size() == 1:
        a, b = (x.view(sys.modules["torch"].uint8) for x in (a, b))  # PyTorch compares no FP8.
    return int(((a != b) & ((a == a) | (b == b))).sum())


def _extent(count: int) -> str:
    return "its shape" if count < 0 else f"{count:,} element{'s' * (count != 1)}"


def changed_inputs(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Finding]:
    for name, array in before.items():
        if is_array(array) and (count := _differences(array, after[name])):
            yield {
                "kind": "changes_input",
                "text": f"The kernel changes its input {name}, in {_extent(count)}.",
            }


def unrepeatable(first: Mapping[str, Array], second: Sequence[Array]) -> Iterator[Finding]:
    for (name, array), again in zip(first.items(), second, strict=False):
        if is_array(array) and (count := _differences(array, again)):
            yield {"kind": "run_to_run", "text": f"{name} differs from run to run, in {_extent(count)}."}


def batch_dependence(
    rerun: Callable[[Mapping[str, Any]], Sequence[Array]],
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Array],
    batch_axis: int | Mapping[str, int],
) -> Iterator[Finding]:
    """One axis is that of the first input and of all that are like it there, in rank and extent."""
    arrays = {name: array for name, array in inputs.items() if is_array(array)}
    axes = (
        dict(batch_axis) if isinstance(batch_axis, Mapping) else dict.fromkeys(list(arrays)[:1], batch_axis)
    )
    if not axes or not all(
        k in arrays and type(a) is int and -arrays[k].ndim <= a < arrays[k].ndim for k, a in axes.items()
    ):
        raise InputError(
            f"batch_axis= is an axis of the first input, or a dict of axes for some of {', '.join(arrays)}"
        )
    lead, axis = next((arrays[name], own) for name, own in axes.items())
    size = lead.shape[axis]
    if not isinstance(batch_axis, Mapping):
        axes = {name: axis for name, x in arrays.items() if x.ndim == lead.ndim and x.shape[axis] == size}

    def first(array: Array, along: int, count: int) -> Array:
        return array[(slice(None),) * (along % array.ndim) + (slice(count),)]

    for count in sorted({1, size // 2} - {0, size}):
        try:
            smaller = rerun(
                {name: first(x, axes[name], count) if name in axes else x for name, x in inputs.items()}
            )
        except (RuntimeError, ValueError) as error:
            raise InputError(
                f"the kernel fails with {', '.join(axes)} cut to a batch of {count}; name the batched "
                f"inputs, as in batch_axis={{{next(iter(axes))!r}: {axis}}}"
            ) from error
        for (name, whole), part in zip(outputs.items(), smaller, strict=False):
            if (
                is_array(whole)
                and -whole.ndim <= axis < whole.ndim
                and whole.shape[axis] == size
                and (different := _differences(first(whole, axis, count), part))
            ):
                text = f"{name} depends on the batch: its first {count} of {size} differ, run alone, in"
                yield {"kind": "batch_size", "text": f"{text} {_extent(different)}."}
                return
