"""A kernel's outputs, against the truth of its inputs."""

import json
import warnings
from collections.abc import Callable, Mapping
from typing import Any, Unpack

from ulplab import _core
from ulplab._errors import InputError
from ulplab._options import Array, JudgeOptions
from ulplab._report import Report
from ulplab._request import run
from ulplab._tensors import Tensor, copy_of, dtype_name, is_of, tensor_of

__tracebackhide__ = True

Inputs = tuple[Array, ...] | Mapping[str, Array] | Array


def _as_tuple(value: Any) -> tuple[Array, ...]:
    """A list of numbers is one array, and a list of arrays is several."""
    several = isinstance(value, list) and any(getattr(item, "ndim", 0) > 0 for item in value[:4])
    return tuple(value) if several or isinstance(value, tuple) else (value,)


def _in_order(inputs: Mapping[str, Array], labels: list[str], usage: str) -> tuple[Array, ...]:
    by_label = {str(name).lower(): array for name, array in inputs.items()}
    if len(by_label) < len(inputs) or not by_label.keys() <= set(labels):
        raise InputError(f"{usage}, not {', '.join(map(str, inputs))}")
    return tuple(by_label.get(label) for label in labels)


def _additive(mask: Array) -> Array:
    """As in PyTorch, True in a mask means to attend."""
    import numpy as np

    first = mask
    while isinstance(first, list | tuple) and first:
        first = first[0]
    if dtype_name(getattr(first, "dtype", type(first))) not in ("bool", "bool_"):
        return mask
    on_host = mask.cpu() if is_of(mask, "torch", "Tensor") else getattr(mask, "get", lambda: mask)()
    return np.where(np.asarray(on_host), np.longdouble(0), -np.inf)  # Long doubles are untyped.


def _operands(reference: str, inputs: Inputs) -> list[Tensor]:
    if not isinstance(reference, str):
        raise InputError(
            f'the reference must be the name of an operation, such as "softmax", not {reference!r}'
        )
    labels = [label.lower() for label in json.loads(_core.operands(reference))]
    usage = f"the inputs of {reference} are {', '.join(labels)}"
    arrays = list(_in_order(inputs, labels, usage) if isinstance(inputs, Mapping) else _as_tuple(inputs))
    while arrays and arrays[-1] is None:
        arrays.pop()
    if len(arrays) > len(labels):
        raise InputError(f"{usage}, and {len(arrays)} were given")
    named = dict(zip(labels, arrays, strict=False))
    for label, array in named.items():
        if array is None:
            raise InputError(f"{usage}, and {label} is missing")
    return [tensor_of(_additive(a) if label == "mask" else a, label) for label, a in named.items()]


def _copies(inputs: Inputs) -> dict[str, Array] | tuple[Array, ...]:
    """An array that is given twice is still one."""
    arrays = tuple(inputs.values()) if isinstance(inputs, Mapping) else _as_tuple(inputs)
    made = {key: copy_of(array) for key, array in {id(array): array for array in arrays}.items()}
    copies = tuple(made[id(array)] for array in arrays)
    return dict(zip(inputs, copies, strict=True)) if isinstance(inputs, Mapping) else copies


def _judged(got: Array, reference: str, operands: list[Tensor], options: JudgeOptions) -> Report:
    arrays = got if isinstance(got, tuple) else (got,)
    outputs = [tensor_of(a, f"got[{i}]" if len(arrays) > 1 else "got") for i, a in enumerate(arrays)]
    return run("judge", [reference], options, operands, outputs)


def judge(got: Array, reference: str, inputs: Inputs, **options: Unpack[JudgeOptions]) -> Report:
    """Says whether rounding explains the error of `got`, and if not, where it is wrong and why.

    `reference` names the operation, such as "softmax". `inputs` are its own, as a tuple or a dict by name.
    A tuple as `got` is several outputs of that operation, which get a row each.
    """
    return _judged(got, reference, _operands(reference, inputs), options)


def check(
    kernel: Callable[..., Array], reference: str, inputs: Inputs, **options: Unpack[JudgeOptions]
) -> Report:
    """Calls the kernel on copies of the inputs, by name if they are a dict, and judges what it returns."""
    if not callable(kernel):
        raise InputError("check needs a kernel to call; for its output, there is judge")
    _operands(reference, inputs)  # Refuses bad ones before the kernel meets them.
    operands, own = _operands(reference, _copies(inputs)), _copies(inputs)
    got = kernel(**own) if isinstance(own, dict) else kernel(*own)
    if got is None:
        raise InputError("the kernel returned None; it must return its output")
    return _judged(got, reference, operands, options)


def assert_accurate(got: Array, reference: str, inputs: Inputs, **options: Unpack[JudgeOptions]) -> Report:
    """The same as `judge`, but it raises an AssertionError with the diagnosis unless the status is 0."""
    report = judge(got, reference, inputs, **options)
    if report.ok:
        if any(row["details"]["tolerance"]["outside"] for row in report.rows):
            warnings.warn(
                "rounding explains the error, but it is outside rtol and atol, which are only audited",
                stacklevel=2,
            )
        return report
    row = next(row for row in report.rows if row["verdict"] not in ("pass", "no_bound"))
    verdict = "fails as" if row["verdict"] == "fail" else "could not be shown to be"
    raise AssertionError(f"{row['subject']} {verdict} {reference} in {row['format']}\n\n{report}")
