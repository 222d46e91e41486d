"""Complex arithmetic, such as a rotary embedding's, in terms of the real and the imaginary parts."""

from collections.abc import Callable
from typing import Any

import torch

from ulplab._options import Array
from ulplab._trace.call import Call
from ulplab._trace.storages import as_real

Parts = tuple[Any, Any]


def _parts(value: Any) -> Parts:
    if not isinstance(value, torch.Tensor):
        return value.real, value.imag
    if not value.is_complex():
        return value, 0
    real, imaginary = as_real(value).unbind(-1)
    return real, -imaginary if value.is_conj() else imaginary


def _product(x: Parts, y: Parts) -> Parts:
    return x[0] * y[0] - x[1] * y[1], x[0] * y[1] + x[1] * y[0]


def _sum(call: Call, sign: int) -> Parts:
    x, y = map(_parts, call.values[:2])
    if call.get("alpha", 1) != 1:
        y = _product(y, _parts(call.get("alpha")))
    return x[0] + sign * y[0], x[1] + sign * y[1]


_PARTS: dict[str, Callable[[Call], Parts]] = {
    "mul": lambda call: _product(*map(_parts, call.values)),
    "add": lambda call: _sum(call, 1),
    "sub": lambda call: _sum(call, -1),
    "complex": lambda call: (call.values[0], call.values[1]),
    "polar": lambda call: (call.values[0] * call.values[1].cos(), call.values[0] * call.values[1].sin()),
    **dict.fromkeys(("clone", "_to_copy"), lambda call: _parts(call.values[0])),
}


def by_parts(call: Call) -> Array:
    """NotImplemented if there is no way."""
    out = call.outputs[0]
    if call.name not in _PARTS or call.op.namespace != "aten" or not out.is_complex() or out.is_conj():
        return NotImplemented
    like = as_real(out)
    parts = [
        part.to(like).expand(out.shape) if isinstance(part, torch.Tensor) else like.new_full(out.shape, part)
        for part in _PARTS[call.name](call)
    ]
    return torch.view_as_complex(torch.stack(parts, -1))
