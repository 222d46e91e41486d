"""What a run may change beside the values of tensors: attributes, caches, gradients and random states."""

import contextlib
import inspect
import random
import types
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch

from ulplab._errors import InputError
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


def _restorer_of_tensor(tensor: Array) -> Callable[[], None]:
    if isinstance(tensor, torch.nn.parameter.UninitializedTensorMixin):
        raise InputError("the model has a lazy module, which a run would change for good; run it once first")
    data, asks, gradient = tensor.data, tensor.requires_grad, tensor.grad

    def restore() -> None:
        if tensor.layout == torch.strided and not (tensor.dtype == data.dtype and tensor.is_set_to(data)):
            tensor.data = data
        if tensor.is_leaf and (tensor.requires_grad != asks or tensor.grad is not gradient):
            tensor.requires_grad_(asks).grad = gradient

    return restore


def _restorer_of_container(value: Any) -> Callable[[], None]:
    def items() -> list[Any]:
        return [x for pair in value.items() for x in pair] if isinstance(value, dict) else list(value)

    before = items()

    def restore() -> None:
        if list(map(id, items())) != list(map(id, before)):
            value.clear()
            refill = value.update if isinstance(value, dict | set) else value.extend
            refill(dict(zip(before[::2], before[1::2], strict=True)) if isinstance(value, dict) else before)

    return restore


def _restorer_of_generator(value: Any) -> Callable[[], None]:
    if isinstance(value, np.random.Generator):
        return partial(setattr, value.bit_generator, "state", value.bit_generator.state)
    if hasattr(value, "get_state"):
        return partial(value.set_state, value.get_state())
    return partial(value.setstate, value.getstate())


class State:
    def __init__(self) -> None:
        self._seen: dict[int, Any] = {}
        self._restorers = [_restorer_of_generator(random), _restorer_of_generator(np.random)]

    def keep(self, value: Any, depth: int = _DEPTH) -> None:
        if isinstance(value, torch.nn.Module):
            depth = _DEPTH
        if depth < 0 or id(value) in self._seen or isinstance(value, _CODE):
            return
        self._seen[id(value)] = value
        if isinstance(value, torch.Tensor):
            self._restorers += [_restorer_of_tensor(value)] if value.is_leaf else []
        elif isinstance(value, dict | list | set | deque | tuple):
            self._restorers += [] if isinstance(value, tuple) else [_restorer_of_container(value)]
            for item in list(value.values() if isinstance(value, dict) else value):
                self.keep(item, depth - 1)
        elif type(value) in (torch.Generator, random.Random, np.random.Generator, np.random.RandomState):
            self._restorers.append(_restorer_of_generator(value))
        elif hasattr(value, "__dict__"):
            self.keep(vars(value), depth)

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        # A GPU that is not yet in use has no state to keep, and asking for it would start it.
        gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
        try:
            with torch.random.fork_rng(gpus):
                yield
        finally:
            for restore in self._restorers:
                restore()
