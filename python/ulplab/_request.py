"""A call's arguments, on their way to the C++ library."""

import json
import math
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ulplab import _core
from ulplab._errors import InputError
from ulplab._options import Device
from ulplab._report import Report
from ulplab._tensors import Tensor, format_name, is_of

__tracebackhide__ = True


def _plain(value: Any, name: str) -> Any:
    """As JSON can hold it."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [_plain(item, name) for item in value]
    if hasattr(value, "__float__") and not isinstance(value, int | float):
        value = float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, int | float | str):
        return value
    raise InputError(f"{name} cannot be {type(value).__name__}")


def _joined(value: Any, separator: str) -> str:
    if not isinstance(value, list):
        return str(value)
    nested = any(isinstance(item, list) for item in value)
    return ("," if nested else separator).join(_joined(item, separator) for item in value)


def device_name(device: Device) -> str:
    """As the command line spells it."""
    if is_of(device, "cupy.cuda", "Device"):
        return f"gpu:{device.id}"
    if is_of(device, "jax", "Device"):
        return "cpu" if device.platform == "cpu" else f"gpu:{device.local_hardware_id}"
    name = f"cuda:{device}" if type(device) is int else str(device)
    torch = sys.modules.get("torch")
    if name == "cuda" and torch and torch.cuda.is_initialized():
        return f"gpu:{torch.cuda.current_device()}"
    if name == "cpu:0":
        return "cpu"
    return "gpu" + name[4:] if name.partition(":")[0] == "cuda" else name


def _own_device(tensors: Sequence[Tensor]) -> str:
    gpus = [tensor.layout["gpu"] for tensor in tensors if tensor.layout["gpu"] is not None]
    if gpus:
        return f"gpu:{gpus[0]}"
    return "cpu" if tensors else "auto"


def _request_text(
    experiment: str,
    words: Sequence[object],
    options: Mapping[str, Any],
    inputs: Sequence[Tensor],
    outputs: Sequence[Tensor],
) -> str:
    keywords: dict[str, Any] = {}
    for name, value in options.items():
        if value is None:
            keywords[name] = None
        elif name in ("format", "accumulate", "operands"):
            keywords[name] = format_name(value)
        elif name in ("range", "at"):
            keywords[name] = _joined(_plain(value, f"{name}="), ":" if name == "range" else ",")
        else:
            keywords[name] = device_name(value) if name == "device" else _plain(value, f"{name}=")
    if keywords.get("device") is None:
        keywords["device"] = _own_device([*outputs, *inputs])
    return json.dumps(
        {
            "experiment": experiment,
            "words": _plain(words, "an argument"),
            "keywords": keywords,
            "inputs": [tensor.layout for tensor in inputs],
            "outputs": [tensor.layout for tensor in outputs],
            "python": sys.version.split()[0],
        }
    )


def run(
    experiment: str,
    words: Sequence[object],
    options: Mapping[str, Any],
    inputs: Sequence[Tensor] = (),
    outputs: Sequence[Tensor] = (),
    function: Callable[..., tuple[str, object]] | None = None,
) -> Report:
    request = _core.soundly(lambda: _request_text(experiment, words, options, inputs, outputs))
    if experiment == "math" and any(options.get(name) is not None for name in ("expr", "source", "library")):
        from ulplab._child import run_apart

        status, record = run_apart(request)
    else:
        status, record = _core.run(request, function)
    sources = {tensor.layout["name"]: tensor.source for tensor in (*inputs, *outputs)}
    return Report(status, record, sources, bool(options.get("details")))
