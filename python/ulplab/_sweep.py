"""Every input of an elementwise function."""

import contextlib
import importlib
import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import ModuleType, SimpleNamespace
from typing import Any, Unpack

from ulplab import _core
from ulplab._errors import InputError, MachineError
from ulplab._options import Array, Dtype, SweepOptions
from ulplab._report import Report
from ulplab._request import device_name, run
from ulplab._tensors import FORMATS, format_name, is_of, tensor_of

__tracebackhide__ = True

NUMPY_NAMES = {format_: name for name, format_ in FORMATS.items()}


@dataclass(frozen=True)
class Library:
    module: ModuleType
    device: str
    array_of: Callable[[object], Array]  # From a DLPack capsule.
    scope: Callable[[], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext


def _imported(name: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise InputError(f"{purpose} needs {name}: {error}") from None


def _gpu_index(device: str) -> int:
    return int(device.partition(":")[2] or 0)


def _torch(device: str) -> Library:
    torch = sys.modules["torch"]
    if device == "auto":
        device = device_name("cuda") if torch.cuda.is_available() else "cpu"
    if device.startswith("gpu") and not torch.cuda.is_available():
        raise MachineError("there is no GPU to run on: PyTorch sees none")
    # Triton launches on the current GPU, wherever its arguments are.
    return Library(
        torch,
        device,
        torch.from_dlpack,
        lambda: torch.cuda.device(-1 if device == "cpu" else _gpu_index(device)),
    )


def _jax(format_: str, device: str) -> Library:
    jax = sys.modules["jax"]
    if format_ == "f64" and not jax.config.jax_enable_x64:
        raise InputError('JAX has no f64 without jax.config.update("jax_enable_x64", True)')
    if device == "auto":
        device = device_name(jax.config.jax_default_device or jax.local_devices()[0])
    if device.startswith("gpu") and jax.default_backend() == "cpu":
        raise MachineError("there is no GPU to run on: JAX sees none")

    def array_of(capsule: object) -> Array:
        place = (1, 0) if device == "cpu" else (2, _gpu_index(device))  # In DLPack's numbers.
        return jax.numpy.from_dlpack(
            SimpleNamespace(__dlpack__=lambda **_: capsule, __dlpack_device__=lambda: place)
        )

    return Library(jax, device, array_of)


def _numpy_or_cupy(format_: str, device: str) -> Library:
    """They share their dtypes, so the device decides. Neither takes bf16 through DLPack."""
    import numpy as np

    if format_ == "bf16":
        _imported("ml_dtypes", "bf16 in NumPy")
    dtype = np.dtype(NUMPY_NAMES[format_])

    def on_host(capsule: object) -> Array:
        layout = json.loads(_core.layout(capsule))
        words = {
            "data": (layout["data"], False),
            "shape": (*layout["shape"],),
            "typestr": f"<u{dtype.itemsize}",
        }
        return np.asarray(SimpleNamespace(__array_interface__=words, owner=capsule)).view(dtype)

    if not device.startswith("gpu"):
        return Library(np, "cpu" if device == "auto" else device, on_host, lambda: np.errstate(all="ignore"))
    cupy = _imported("cupy", "a NumPy dtype on a GPU")

    def on_gpu(capsule: object) -> Array:
        layout = json.loads(_core.layout(capsule))
        memory = cupy.cuda.UnownedMemory(
            layout["data"], layout["shape"][0] * dtype.itemsize, capsule, layout["gpu"]
        )
        return cupy.ndarray(layout["shape"], dtype, cupy.cuda.MemoryPointer(memory, 0))

    return Library(cupy, device, on_gpu, lambda: cupy.cuda.Device(_gpu_index(device)))


def _library_for(dtype: Dtype, format_: str, device: str) -> Library:
    if is_of(dtype, "torch", "dtype"):
        return _torch(device)
    if type(dtype).__module__.partition(".")[0] == "jax":
        return _jax(format_, device)
    return _numpy_or_cupy(format_, device)


def _name_of(function: Callable[..., Array]) -> str:
    wrapped = getattr(function, "func", function)  # Of a functools.partial.
    return str(getattr(wrapped, "__name__", type(wrapped).__name__))


@contextlib.contextmanager
def _memory_errors_as_ours() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError) or "out of memory" in str(error).lower():
            raise MachineError(f"the function ran out of memory: {error}") from error
        raise


def sweep(
    function: Callable[..., Array],
    reference: str,
    dtype: Dtype = "f32",
    *,
    name: str | None = None,
    **options: Unpack[SweepOptions],
) -> Report:
    """Measures an elementwise function of one or two arrays against a formula, such as "gelu" or "x/(1+y)".

    The dtype says which library's arrays the function gets. It is tried at every input of a 16-bit format,
    and on a GPU of f32; the rest is sampled. Give `max_ulp` or `max_abs` for a verdict.
    """
    if not callable(function) or not isinstance(reference, str):
        raise InputError(
            'sweep needs a function and the text of its formula, as in sweep(torch.sin, "sin(x)")'
        )
    format_ = format_name(dtype)
    if format_ not in ("f64", "f32", "f16", "bf16"):
        raise InputError(f"a sweep works in f64, f32, f16 or bf16, not {format_}")
    device = options.get("device")
    library = _library_for(dtype, format_, "auto" if device is None else device_name(device))
    options["device"] = library.device

    def call(*capsules: object) -> tuple[str, object]:
        with library.scope(), _memory_errors_as_ours():
            result = tensor_of(function(*map(library.array_of, capsules)), "the function's result")
        return json.dumps(result.layout), result

    version = f"{library.module.__name__} {library.module.__version__}"
    return run(
        "sweep", [str(name or _name_of(function)), version, format_, reference], options, function=call
    )
