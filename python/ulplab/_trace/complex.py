"""Complex arithmetic, such as a rotary embedding's, in terms of the real and the imaginary parts."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_map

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


def _product(x: Parts, y: Parts, times: Callable[[Any, Any], Any] = operator.mul) -> Parts:
    return times(x[0], y[0]) - times(x[1], y[1]), times(x[0], y[1]) + times(x[1], y[0])


def _matrix_product(call: Call) -> Parts:
    x, y = map(_parts, call.values)
    return _product(_conjugate(x) if call.name == "vdot" else x, y, operator.matmul)


def _added_product(call: Call) -> Parts:
    bias, x, y, beta, alpha = call.values
    product = alpha * {1: torch.mv, 2: torch.mm, 3: torch.bmm}[y.dim()](x, y)
    return _parts(product + beta * bias if beta else product)


def _conjugate(x: Parts) -> Parts:
    return x[0], -x[1]


def _polar(length: Array, angle: Array) -> Parts:
    return length * angle.cos(), length * angle.sin()


def _sum(call: Call, sign: int, order: int = 1) -> Parts:
    x, y = map(_parts, call.values[:2][::order])
    if call.get("alpha", 1) != 1:
        y = _product(y, _parts(call.get("alpha")))
    return x[0] + sign * y[0], x[1] + sign * y[1]


def _quotient(call: Call) -> Parts | None:
    """By a real number. Libraries differ too much in how they divide by a complex one."""
    x, (divisor, imaginary) = map(_parts, call.values[:2])
    return None if isinstance(imaginary, torch.Tensor) or imaginary else (x[0] / divisor, x[1] / divisor)


def _sign(call: Call) -> Parts:
    x = _parts(call.values[0])
    length = torch.hypot(*x)
    length = length.masked_fill(length == 0, 1)
    return x[0] / length, x[1] / length


def _exponential(call: Call) -> Parts:
    real, imaginary = _parts(call.values[0])
    return _polar(real.exp(), imaginary)


def _linear(call: Call) -> Parts:
    """It only moves and adds, so it does the same to each part."""

    def part(name: str, k: int, value: Any) -> Any:
        if name in _PLACES:
            return value
        if isinstance(value, torch.dtype):
            return value.to_real()
        if not isinstance(value, torch.Tensor):
            return _parts(value)[k] if name == "value" else value
        return _parts(value)[k] if value.is_complex() or k == 0 else torch.zeros_like(value)

    def result(k: int) -> Array:
        return call.op(
            **{name: tree_map(functools.partial(part, name, k), value) for name, value in call.named.items()}
        )

    return result(0), result(1)


_PLACES = ("index", "indices", "condition", "mask")

# fmt: off
_LINEAR = (
    "clone", "_to_copy", "copy", "neg", "sum", "mean", "cumsum", "where", "cat", "stack", "flip", "roll",
    "repeat", "index", "index_select", "gather", "index_put", "scatter_add", "slice_backward",
    "select_backward", "masked_fill", "index_add", "tril", "triu", "constant_pad_nd",
)
# fmt: on

# None if it does not cover the call.
_PARTS: dict[str, Callable[[Call], Parts | None]] = {
    **dict.fromkeys(_LINEAR, _linear),
    "mul": lambda call: _product(_parts(call.values[0]), _parts(call.values[1])),
    "add": lambda call: _sum(call, 1),
    "sub": lambda call: _sum(call, -1),
    "rsub": lambda call: _sum(call, -1, order=-1),
    "div": _quotient,
    "complex": lambda call: (call.values[0], call.values[1]),
    "polar": lambda call: _polar(*call.values),
    "exp": _exponential,
    "abs": lambda call: (torch.hypot(*_parts(call.values[0])), 0),
    "sgn": _sign,
    "scalar_tensor": lambda call: _parts(call.values[0]),
    "fill": lambda call: _parts(call.values[1]),
    **dict.fromkeys(("full", "full_like", "new_full"), lambda call: _parts(call.get("fill_value"))),
    **dict.fromkeys(("zero", "zeros", "zeros_like", "new_zeros"), lambda _: (0, 0)),
    **dict.fromkeys(("ones", "ones_like", "new_ones"), lambda _: (1, 0)),
    **dict.fromkeys(("mm", "bmm", "mv", "dot", "vdot"), _matrix_product),
    **dict.fromkeys(("addmm", "addmv", "baddbmm"), _added_product),
    **dict.fromkeys(
        ("_conj", "_conj_physical", "conj_physical"), lambda call: _conjugate(_parts(call.values[0]))
    ),
}


def by_parts(call: Call) -> Array:
    """NotImplemented if there is no way."""
    out = call.outputs[0]
    covered = call.name in _PARTS and call.op.namespace == "aten" and out.dtype != torch.bool
    found = _PARTS[call.name](call) if covered else None
    if found is None:
        return NotImplemented
    if not out.is_complex():
        return found[0]
    like = as_real(out)
    parts = [
        part.to(like).expand(out.shape) if isinstance(part, torch.Tensor) else like.new_full(out.shape, part)
        for part in found
    ]
    return torch.view_as_complex(torch.stack(parts, -1))
