"""What a run may change beside the values of tensors: attributes, caches, gradients and random states."""

import contextlib
import inspect
import random
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ulplab._options import Array

# From a module or an input to a tensor of its cache: the cache, its list of layers, a layer, and a dict.
_DEPTH = 5
_CODE = (type, types.ModuleType, types.FunctionType, types.MethodType, types.BuiltinFunctionType)


def surroundings(function: Callable[..., Any]) -> dict[str, Any]:
    """What it can reach beside its arguments, by name."""
    around: dict[Any, Any] = dict(getattr(function, "keywords", {})) | dict(
        enumerate(getattr(function, "args", ()))
    )
    function = getattr(function, "func", function)  # Of a functools.partial.
    with contextlib.suppress(TypeError, ValueError):
        seen = inspect.getclosurevars(function)
        around |= {**seen.globals, **seen.nonlocals}
    return {"": getattr(function, "__self__", function)} | {str(name): x for name, x in around.items()}


class State:
    def __init__(self) -> None:
        self._seen: dict[int, Any] = {}
        self._contents: list[tuple[Any, Any]] = []  # Each dict and list, with a copy.
        self._gradients: list[tuple[Array, Array | None]] = []

    def keep(self, value: Any, depth: int = _DEPTH) -> None:
        if isinstance(value, torch.nn.Module):
            depth = _DEPTH
        if depth < 0 or id(value) in self._seen or isinstance(value, _CODE):
            return
        self._seen[id(value)] = value
        if isinstance(value, torch.Tensor):
            if value.is_leaf and value.requires_grad:
                self._gradients.append((value, value.grad))
        elif isinstance(value, dict | list | tuple):
            if not isinstance(value, tuple):
                self._contents.append((value, list(value.items() if isinstance(value, dict) else value)))
            for item in list(value.values() if isinstance(value, dict) else value):
                self.keep(item, depth - 1)
        elif isinstance(value, torch.Generator):
            self._contents.append((value, value.get_state()))
        elif hasattr(value, "__dict__"):
            self.keep(vars(value), depth)

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        numpy = sys.modules.get("numpy")
        states = random.getstate(), numpy and numpy.random.get_state()
        # A GPU that is not yet in use has no state to keep, and asking for it would start it.
        gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
        try:
            with torch.random.fork_rng(gpus):
                yield
        finally:
            random.setstate(states[0])
            if numpy:
                numpy.random.set_state(states[1])
            for value, before in self._contents:
                _put_back(value, before)
            for tensor, gradient in self._gradients:
                tensor.grad = gradient


def _put_back(value: Any, before: Any) -> None:
    if isinstance(value, torch.Generator):
        value.set_state(before)
    elif isinstance(value, list):
        if len(value) != len(before) or any(x is not y for x, y in zip(value, before, strict=True)):
            value[:] = before
    elif len(value) != len(before) or any(key not in value or value[key] is not x for key, x in before):
        value.clear()
        value.update(before)
