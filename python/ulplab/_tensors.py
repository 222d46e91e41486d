"""Any library's array, as the place where its values lie. No library is imported that the caller has not."""

import contextlib
import copy
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ulplab import _core
from ulplab._errors import InputError, MachineError
from ulplab._options import Array, Dtype

__tracebackhide__ = True

FORMATS = {
    "float64": "f64",
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "e4m3",
    "float8_e5m2": "e5m2",
    "float8_e4m3fnuz": "e4m3fnuz",
    "float8_e5m2fnuz": "e5m2fnuz",
    "float8_e8m0fnu": "e8m0",
    "float6_e2m3fn": "e2m3",
    "float6_e3m2fn": "e3m2",
    "float4_e2m1fn": "e2m1",
    "float4_e2m1fn_x2": "e2m1x2",
}

# DLPack's name for the stream on which all of our work runs. A library that is given it makes that stream
# wait for its own.
LEGACY_STREAM = 1


@dataclass(frozen=True)
class Tensor:
    layout: dict[str, Any]  # name, typed, whole, boolean, format, data, shape, strides and gpu.
    owner: object
    source: Array = None  # What the caller gave. Its values may move, so a later use must look again.


@dataclass(frozen=True)
class Stored:
    codes: Array
    format: str


def stored(codes: Array, format: Dtype) -> Stored:  # noqa: A002
    """An array of bytes, as the codes of a format of 8 bits or fewer. It goes wherever an array does.

    "e2m1" has a code in each byte, and "e2m1x2" two, of which the first is the low nibble. "e2m3x4" and
    "e3m2x4" have four in three bytes. Packed codes lie along the axis whose bytes are neighbours in memory.
    """
    name, choices = format_name(format), [name for name in FORMATS.values() if name.startswith("e")]
    if name not in (choices := [*choices, "e2m3x4", "e3m2x4"]):
        raise InputError(f"codes cannot be {name}; the choices are {', '.join(choices)}")
    if dtype_name(getattr(codes, "dtype", "")) not in ("uint8", "int8"):
        raise InputError("codes are an array of uint8")
    return Stored(codes, name)


def is_of(value: object, library: str, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def dtype_name(dtype: Dtype) -> str:
    name = getattr(dtype, "__name__", None) or getattr(dtype, "name", None) or str(dtype)
    return str(name).removeprefix("torch.")


def format_name(dtype: Dtype) -> str:
    return "f64" if dtype is float else FORMATS.get(dtype_name(dtype), dtype_name(dtype))


def _is_whole(name: str) -> bool:
    return name.startswith(("int", "uint", "bool"))


def _format_of(dtype: Dtype) -> str:
    name = dtype_name(dtype)
    if name.startswith("complex"):
        raise InputError("it holds complex numbers; give the real and imaginary parts apart")
    if name not in FORMATS:
        raise InputError(f"its dtype is {name}, and the choices are {', '.join(FORMATS)} and the integers")
    return FORMATS[name]


def _exported(array: Array, dtype: Dtype, on_gpu: bool) -> Tensor:
    facts = {"format": _format_of(dtype), "typed": True}
    capsule = array.__dlpack__(stream=LEGACY_STREAM if on_gpu else None)
    return Tensor(json.loads(_core.layout(capsule)) | facts, (capsule, array))


def _from_numpy(value: Array) -> Tensor:
    import numpy as np

    if is_of(value, "numpy.ma", "MaskedArray") and value.mask.any():
        raise InputError("some of its values are masked; give .filled(x) or .compressed()")
    array = np.asarray(value)
    if array.dtype.kind == "O" and any(isinstance(x, int) and not -(2**63) <= x < 2**64 for x in array.flat):
        raise InputError("it has an integer of more than 64 bits; give it as a float")
    if array.dtype.kind in "OSU":
        raise InputError(
            f"it is {type(value).__name__}, and should be an array, a number or a list of numbers"
        )
    whole = _is_whole(array.dtype.name)
    typed = (
        array.dtype != np.float64 or not isinstance(value, list | tuple | float) or hasattr(value, "dtype")
    )
    if not typed and (large := np.abs(array) >= 2**53).any():  # A list's integers have become floats.
        array = np.where(large, np.asarray(value, np.longdouble), array)
    kind = {"whole": whole, "boolean": array.dtype == bool}
    if whole or array.dtype == np.longdouble:
        with np.errstate(all="ignore"):
            wide, typed = array.astype(np.float64), False
        # A long double holds any 64-bit integer.
        small = whole and max(-wide.min(initial=0), wide.max(initial=0)) < 2**53
        if not small and not np.array_equal(array.astype(np.longdouble), wide, equal_nan=True):
            remedy = "whole numbers may be at most 2^53" if whole else "round them first"
            raise InputError(f"it has values that no f64 holds; {remedy}")
        array = wide
    format_ = _format_of(array.dtype)
    if not array.dtype.isnative or any(stride % array.itemsize for stride in array.strides):
        array = array.astype(array.dtype.newbyteorder("="))
    place = {"data": array.ctypes.data, "shape": array.shape, "gpu": None}
    strides = [stride // array.itemsize for stride in array.strides]
    return Tensor(place | kind | {"strides": strides, "format": format_, "typed": typed}, array)


def _from_torch(tensor: Array) -> Tensor:
    torch = sys.modules["torch"]
    if tensor.layout != torch.strided or tensor.is_nested:
        raise InputError("it is sparse or nested; give a dense tensor")
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ or tensor.is_meta:
        raise InputError("it has no values of its own; give a plain tensor on the CPU or a GPU")
    # DLPack would drop the bit that negates a view.
    plain = tensor.detach().as_subclass(torch.Tensor).resolve_neg()
    if _is_whole(dtype_name(plain.dtype)):
        return _from_numpy(plain.cpu().numpy())
    last = plain.storage_offset() + sum(
        (n - 1) * step for n, step in zip(plain.shape, plain.stride(), strict=True)
    )
    if plain.numel() and last * plain.element_size() >= plain.untyped_storage().nbytes():
        raise InputError("its storage has been freed or cut short")
    # Older versions export no FP8.
    words = plain.view(torch.uint8) if _format_of(plain.dtype).startswith("e") else plain
    with torch.cuda.device(plain.get_device() if plain.is_cuda else -1):
        return _exported(words, plain.dtype, plain.is_cuda)


def _from_cupy(array: Array) -> Tensor:
    if _is_whole(array.dtype.name):
        return _from_numpy(array.get())
    _format_of(array.dtype)
    if any(offset % array.itemsize for offset in (array.data.ptr, *array.strides)):
        raise InputError("its values are not aligned, and a GPU cannot read them")
    with array.device:
        tensor = _exported(array.view(f"u{array.itemsize}"), array.dtype, True)
    # CuPy exports a negative stride as a huge one.
    tensor.layout["strides"] = [stride // array.itemsize for stride in array.strides]
    return tensor


def _from_jax(array: Array) -> Tensor:
    devices = array.block_until_ready().devices()
    is_narrow = array.dtype.name.startswith(("float4_", "float6_"))  # A device may pack those.
    if _is_whole(array.dtype.name) or is_narrow or all(device.platform == "cpu" for device in devices):
        return _from_numpy(array)
    return _exported(array, array.dtype, True)


def _from_stored(value: Stored) -> Tensor:
    import numpy as np

    codes = value.codes
    if is_of(codes, "torch", "Tensor"):
        codes = codes.cpu()
    array = np.asarray(codes.get() if is_of(codes, "cupy", "ndarray") else codes)
    place = {"data": array.ctypes.data, "shape": array.shape, "strides": array.strides, "gpu": None}
    return Tensor(place | {"format": value.format, "typed": True}, array)


def packed_axis(shape: Sequence[int], strides: Sequence[int]) -> int:
    """The one along which bytes are neighbours in memory, or else the last."""
    along = [k for k, stride in enumerate(strides) if stride == 1]
    longer = [k for k in along if shape[k] > 1]
    return max(longer if along[-1:] != [len(shape) - 1] else along, default=max(len(shape) - 1, 0))


def _adapter_for(value: Array) -> Callable[[Array], Tensor]:
    if isinstance(value, Stored):
        return _from_stored
    if is_of(value, "torch", "Tensor"):
        return _from_torch
    if is_of(value, "cupy", "ndarray"):
        return _from_cupy
    return _from_jax if is_of(value, "jax", "Array") else _from_numpy


def tensor_of(value: Array, name: str) -> Tensor:
    try:
        tensor = _core.soundly(lambda: _adapter_for(value)(value))
    except (ValueError, TypeError, AttributeError, BufferError, RuntimeError) as error:
        kind = MachineError if "out of memory" in str(error).lower() else InputError
        raise kind(f"{name} cannot be read: {error}") from None
    axis = packed_axis(tensor.layout["shape"], tensor.layout["strides"])
    return Tensor(tensor.layout | {"name": name, "packed_axis": axis}, tensor.owner, value)


def copy_of(value: Array) -> Array:
    """With the same strides, since a kernel may be wrong about those alone."""
    if isinstance(value, Stored):
        return Stored(copy_of(value.codes), value.format)
    if is_of(value, "torch", "Tensor"):
        return copy.deepcopy(value.detach()).requires_grad_(value.requires_grad and value.is_leaf)
    library = next((sys.modules[name] for name in ("numpy", "cupy") if is_of(value, name, "ndarray")), None)
    if library is None or value.size == 0:
        return copy.deepcopy(value)
    reaches = [(extent - 1) * stride for extent, stride in zip(value.shape, value.strides, strict=True)]
    below = -sum(reach for reach in reaches if reach < 0)
    with value.device if library.__name__ == "cupy" else contextlib.nullcontext():
        # All ones is a NaN, for a kernel that reads between the elements.
        room = library.full(sum(map(abs, reaches)) + value.itemsize, 0xFF, library.uint8)
        if library.__name__ == "cupy":
            twin = library.ndarray(value.shape, value.dtype, room.data + below, value.strides)
        else:
            twin = library.ndarray(value.shape, value.dtype, room, below, value.strides)
        twin[...] = value
    return twin
