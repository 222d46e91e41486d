"""The operations that are one formula. A rule takes a call, and gives a view for each result."""

import math
from collections.abc import Callable
from typing import Any

import torch

from ulplab._options import Array
from ulplab._trace.call import Call, Rule
from ulplab._trace.listing import View, formula, given, number, unwritten

# fmt: off
_SAME_NAME = (
    "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt", "rsqrt", "cbrt", "sin", "cos", "tan",
    "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc", "erfinv",
    "lgamma", "erfcx",
)
_ROUNDING = {name: f"{name}(a)" for name in _SAME_NAME} | {
    "mul": "a * b", "reciprocal": "1 / a", "sigmoid": "1 / (1 + exp(-a))", "pow": "pow(a, b)",
    "atan2": "atan2(a, b)", "hypot": "hypot(a, b)", "fmod": "fmod(a, b)", "erf_inv": "erfinv(a)",
    "special_erfcx": "erfcx(a)", "special_ndtri": "normcdfinv(a)", "i0": "cyl_bessel_i0(a)",
    "special_i1": "cyl_bessel_i1(a)", "special_modified_bessel_i0": "cyl_bessel_i0(a)",
    "special_modified_bessel_i1": "cyl_bessel_i1(a)", "special_i0e": "exp(-abs(a)) * cyl_bessel_i0(a)",
    "special_i1e": "exp(-abs(a)) * cyl_bessel_i1(a)", "floor_divide": "floor(a / b)",
    "remainder": "m = fmod(a, b); m != 0 & (m < 0) != (b < 0) ? m + b : m",
    "logaddexp": "m = maximum(a, b); abs(m) == inf ? m : m + log1p(exp(minimum(a, b) - m))",
    "mm": "a @ b", "bmm": "a @ b", "mv": "a @ b", "dot": "a @ b", "vdot": "a @ b",
}
_EXACT = {
    "neg": "-a", "abs": "abs(a)", "relu": "relu(a)", "maximum": "maximum(a, b)", "minimum": "minimum(a, b)",
    "fmax": "fmax(a, b)", "fmin": "fmin(a, b)", "clamp_min": "maximum(a, b)", "clamp_max": "minimum(a, b)",
    "floor": "floor(a)", "ceil": "ceil(a)", "trunc": "trunc(a)", "sign": "a > 0 ? 1 : a < 0 ? -1 : 0",
    "where": "a ? b : c", "masked_fill": "b ? c : a", "isnan": "isnan(a)", "signbit": "a < 0 | 1 / a < 0",
    "lt": "a < b", "le": "a <= b", "gt": "a > b", "ge": "a >= b",
    "logical_not": "!a", "logical_and": "a & b", "logical_or": "a | b", "logical_xor": "!a != !b",
}
_ON_BOOLEANS = {
    "bitwise_not": "!a", "bitwise_and": "a & b", "bitwise_or": "a | b", "bitwise_xor": "a != b",
}
# fmt: on


def _step(call: Call, text: str, *values: Any, rounds: bool = True) -> View:
    """A Python number has the dtype of the tensors beside it."""
    out = call.outputs[0]
    floating = [tensor.dtype for tensor in (out, *call.tensors) if tensor.is_floating_point()]
    beside = floating[0] if floating else None
    operands = [call.read(v) if isinstance(v, torch.Tensor) else number(v, beside) for v in values]
    if out.dtype == torch.bool and rounds:
        text = f"({text}) != 0"
    return formula(text, operands, out.dtype, out.shape, rounds)


def _simple(text: str, rounds: bool) -> Rule:
    return lambda call: _step(call, text, *call.values, rounds=rounds)


def _equality(call: Call) -> View:
    """PyTorch first rounds a number to the tensor's dtype, or 0.1 would equal no input. Where the reference
    has put that number into the tensor, the truth has it unrounded. So both count."""
    (a, b), equal = call.values, call.name == "eq"
    if isinstance(b, torch.Tensor) and call.read(a) == call.read(b):
        return _step(call, "!isnan(a)" if equal else "isnan(a)", a, rounds=False)
    if isinstance(b, int | float) and a.is_floating_point():
        rounded = torch.tensor(b, dtype=a.dtype).item()
        if rounded != b:
            return _step(call, "a == b | a == c" if equal else "a != b & a != c", a, b, rounded, rounds=False)
    return _step(call, "a == b" if equal else "a != b", a, b, rounds=False)


def _on_booleans(text: str) -> Rule:
    return lambda call: (
        _step(call, text, *call.values, rounds=False) if call.outputs[0].dtype == torch.bool else None
    )


def _counts(call: Call) -> bool:
    """Whether it adds two single whole numbers exactly, as an optimiser counts its steps."""
    (out,) = call.outputs
    if call.name != "add" or out.numel() != 1 or not out.is_floating_point():
        return False
    a, b, total = map(float, (*call.values[:2], out))
    return all(x.is_integer() and abs(x) < 2**52 for x in (a, b)) and a + b == total


def _add(sign: str) -> Rule:
    def rule(call: Call) -> View:
        alpha = call.get("alpha", 1)
        if alpha == 1:
            return _step(call, f"a {sign} b", *call.values[:2], rounds=not _counts(call))
        return _step(call, f"a {sign} c * b", *call.values[:2], alpha)

    return rule


def _divide(call: Call) -> View:
    whole = not call.outputs[0].is_floating_point()
    if call.get("rounding_mode") == "trunc" and not whole:
        quotient = _step(call, "a / b", *call.values[:2])
        return formula("trunc(a)", [quotient], call.outputs[0].dtype, quotient.shape, rounds=False)
    return _step(call, f"{call.get('rounding_mode', 'trunc' if whole else '')}(a / b)", *call.values[:2])


def _round(call: Call) -> View | None:
    return _step(call, "rint(a)", call.values[0], rounds=False) if call.get("decimals", 0) == 0 else None


def _frexp(call: Call) -> list[View]:
    (fraction, _), a = call.outputs, call.read(call.values[0])
    exponent = formula("a != 0 & abs(a) < inf ? logb(a) + 1 : 0", [a], None, fraction.shape)
    return [formula("a / exp2(b - 1) / 2", [a, exponent], fraction.dtype, fraction.shape), exponent]


def _gelu(text: str, operands: int) -> Rule:
    """PyTorch's decompositions have rounded constants."""
    return lambda call: (
        _step(call, text, *call.values[:operands]) if call.get("approximate", "none") == "none" else None
    )


def _clamp(call: Call) -> View:
    return _step(
        call,
        "clamp(a, b, c)",
        call.values[0],
        call.get("min", -math.inf),
        call.get("max", math.inf),
        rounds=False,
    )


def converted(view: View, source: Any, target: Any) -> View:
    """From one dtype to another."""
    if target == source:
        return view
    if target == torch.bool:
        return formula("a != 0", [view], None, view.shape)
    if not target.is_floating_point:
        return formula("trunc(a)", [view], None, view.shape) if source.is_floating_point else view
    if source.is_floating_point and target.itemsize > source.itemsize:
        return view
    cast = formula("a", [view], target, view.shape, rounds=source != torch.bool)
    cast.step.entry["formula"] = f"{cast.step.entry['type']}(a)"
    return cast


def _copy(call: Call) -> View:
    return converted(call.read(call.values[0]), call.values[0].dtype, call.outputs[0].dtype)


def _filled(value: Callable[[Call], Any]) -> Rule:
    def rule(call: Call) -> View:
        fill, dtype = value(call), call.outputs[0].dtype
        if isinstance(fill, torch.Tensor):
            return converted(call.read(fill), fill.dtype, dtype)
        return number(fill if dtype.is_floating_point else call.outputs[0].flatten()[0].item(), dtype)

    return rule


def _axes(call: Call) -> list[int]:
    dims = call.get("dim", call.get("dims", []))
    rank = max(call.values[0].dim(), 1)
    return [dim % rank for dim in ([dims] if isinstance(dims, int) else dims)] or list(range(rank))


def along(call: Call, text: str, out: Array, rounds: bool = True) -> View:
    """`text` has {} for the axes."""
    source = call.values[0]
    operand = call.read(source).expanded(source.shape or [1])
    if rounds:
        operand = converted(operand, source.dtype, out.dtype)
    return formula(text.format(", ".join(map(str, _axes(call)))), [operand], out.dtype, out.shape, rounds)


def _over_axes(text: str, rounds: bool = True) -> Rule:
    return lambda call: along(call, text, call.outputs[0], rounds)


def _variance(text: str) -> Rule:
    def rule(call: Call) -> View | None:
        ddof = call.get("correction", int(call.get("unbiased", True)))
        return along(call, text.replace("N", str(int(ddof))), call.outputs[0]) if ddof == int(ddof) else None

    return rule


FORMULAS: dict[str, Rule] = {
    **{name: _simple(text, True) for name, text in _ROUNDING.items()},
    **{name: _simple(text, False) for name, text in _EXACT.items()},
    **{name: _on_booleans(text) for name, text in _ON_BOOLEANS.items()},
    **dict.fromkeys(("clone", "_to_copy", "convert_element_type", "lift_fresh_copy", "device_put"), _copy),
    **dict.fromkeys(
        ("zeros", "zeros_like", "new_zeros", "zero", "_efficientzerotensor"), _filled(lambda _: 0)
    ),
    **dict.fromkeys(("ones", "ones_like", "new_ones"), _filled(lambda _: 1)),
    **dict.fromkeys(("full", "full_like", "new_full"), _filled(lambda call: call.get("fill_value"))),
    **dict.fromkeys(
        ("empty", "empty_like", "new_empty", "empty_strided", "new_empty_strided", "empty_permuted"),
        lambda _: unwritten(),
    ),
    "eye": lambda call: given(call.outputs[0].bool()),
    "scalar_tensor": _filled(lambda call: call.values[0]),
    "fill": _filled(lambda call: call.values[1]),
    "copy": _filled(lambda call: call.values[1]),
    **dict.fromkeys(("eq", "ne"), _equality),
    "add": _add("+"),
    "sub": _add("-"),
    "div": _divide,
    "round": _round,
    "frexp": _frexp,
    "gelu": _gelu("gelu(a)", 1),
    "gelu_backward": _gelu("a * ((1 + erf(b / sqrt(2))) / 2 + b * exp(-b * b / 2) / sqrt(2 * pi))", 2),
    "clamp": _clamp,
    "sum": _over_axes("sum(a, {})"),
    "mean": _over_axes("mean(a, {})"),
    "cumsum": _over_axes("cumsum(a, {})"),
    "logsumexp": _over_axes("logsumexp(a, {})"),
    "_softmax": _over_axes("softmax(a, {})"),
    "_log_softmax": _over_axes("log_softmax(a, {})"),
    "amax": _over_axes("amax(a, {})", False),
    "amin": _over_axes("amin(a, {})", False),
    "any": _over_axes("amax(a != 0, {})", False),
    "all": _over_axes("amin(a != 0, {})", False),
    "var": _variance("var(a, {}, ddof=N)"),
    "std": _variance("sqrt(var(a, {}, ddof=N))"),
}
