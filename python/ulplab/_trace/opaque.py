"""An operation that has no rule. PyTorch evaluates it in f64, whenever the judge asks."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_map

from ulplab._errors import InputError
from ulplab._options import Array, Dtype
from ulplab._trace.call import Call, tensors_in
from ulplab._trace.listing import Step, View, format_of
from ulplab._trace.storages import as_real


def _wide(dtype: Dtype) -> Dtype:
    return torch.complex128 if dtype.is_complex else torch.float64 if dtype.is_floating_point else dtype


def _remaker(value: Any) -> Callable[[list[Array]], Any]:
    """It takes a tensor's values from the front of a list, and keeps no hold on its memory."""
    if not isinstance(value, torch.Tensor):
        return lambda _: _wide(value) if isinstance(value, torch.dtype) else value
    dtype, device, shape = _wide(value.dtype), value.device, as_real(value).shape

    def remake(arrays: list[Array]) -> Array:
        flat = arrays.pop(0) if math.prod(shape) else torch.empty(0, dtype=torch.float64)
        tensor = flat.reshape(shape).to(device, torch.float64 if dtype.is_complex else dtype, copy=True)
        return torch.view_as_complex(tensor) if dtype.is_complex else tensor

    return remake


def opaque(call: Call) -> list[View]:
    op, name = call.op, f"complex {call.name}" if call.is_complex else call.name
    remakers = tree_map(_remaker, (call.args, call.kwargs))
    widens = (
        "dtype" in call.named
        and call.get("dtype") is None
        and call.outputs[0].is_floating_point()
        and not call.tensors
    )
    operands = [call.read(tensor) for tensor in call.tensors if tensor.numel()]

    def step_for(place: int, out: Array) -> View:
        shape, succeeded = as_real(out).shape, False

        def evaluate(arrays: Sequence[Array]) -> Array:
            nonlocal succeeded
            pending = list(arrays)
            args, kwargs = tree_map(lambda remake: remake(pending), remakers)
            try:
                found = tensors_in(op(*args, **kwargs | ({"dtype": torch.float64} if widens else {})))[place]
                found = as_real(found.resolve_conj()).to("cpu", torch.float64).reshape(shape)
            except (RuntimeError, ValueError, IndexError, TypeError) as error:
                if not succeeded:
                    raise InputError(
                        f"{name} has no rule here, and PyTorch cannot give it in f64: {error}"
                    ) from None
                return torch.full(
                    shape, math.nan, dtype=torch.float64
                )  # The noise of a replay has left its domain.
            succeeded = True
            return found

        entry = {"opaque": name, "shape": shape, "type": format_of(out.dtype)}
        return Step(entry, operands, exact=False, varies=True, evaluate=evaluate).dense(shape)

    return [step_for(place, out) for place, out in enumerate(call.outputs)]


def doubted(view: View, reason: str) -> View:
    """The same values, behind a step that says why their truth cannot be proven."""
    entry = {"opaque": reason, "shape": view.shape, "type": None}
    return Step(entry, [view], exact=False, varies=True, evaluate=lambda arrays: arrays[0]).dense(view.shape)
