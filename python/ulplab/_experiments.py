"""The experiments that are the command line's, one for one."""

from collections.abc import Mapping
from typing import Any, Unpack

from ulplab import _core
from ulplab._errors import InputError
from ulplab._options import (
    Array,
    CompareOptions,
    IeeeOptions,
    LuOptions,
    MathOptions,
    MatmulOptions,
    Names,
    QuantizeOptions,
    SumOptions,
)
from ulplab._report import Report
from ulplab._request import run
from ulplab._tensors import Tensor, is_of, tensor_of

__tracebackhide__ = True


def _tensors(**arrays: Array) -> list[Tensor]:
    return [tensor_of(array, name) for name, array in arrays.items() if array is not None]


def compare(got: Array, want: Array, **options: Unpack[CompareOptions]) -> Report:
    """Measures an array against a reference array, which may be in a wider format.

    Give `max_ulp`, `max_abs`, `rtol` or `atol`, or only a wrong NaN or infinity fails.
    """
    return run("compare", (), options, [tensor_of(want, "want")], [tensor_of(got, "got")])


def sum(x: Array = None, y: Array = None, **options: Unpack[SumOptions]) -> Report:  # noqa: A001
    """Measures each way to add x, or with op="dot" x y, against the exact value."""
    if x is None and y is not None:
        raise InputError("y is the other array of a dot product, and x is missing")
    return run("sum", (), options, _tensors(x=x, y=y))


def lu(a: Array = None, b: Array = None, *, rhs: Array = None, **options: Unpack[LuOptions]) -> Report:
    """Measures each way to pivot against the true solution of A x = b. `rhs` is another name for b."""
    if b is not None and rhs is not None:
        raise InputError("give b or rhs=, not both")
    return run("lu", (), options, _tensors(a=a, b=rhs if b is None else b))


def matmul(a: Array = None, b: Array = None, c: Array = None, **options: Unpack[MatmulOptions]) -> Report:
    """Measures FMA, cuBLAS and tensor cores against the exact A B + C."""
    return run("matmul", (), options, _tensors(a=a, b=b, c=c))


def quantize(array: Array, to: Names | None = None, **options: Unpack[QuantizeOptions]) -> Report:
    """Compares ways to store a tensor, a dict of tensors or a module's weights in 8 bits or fewer.

    With `got` and `got_scales`, it checks your own codes against the one scheme `to`.
    """
    rest: dict[str, Any] = {"to": to, **options}
    others = _tensors(
        **{k: rest.pop(k, None) for k in ("activations", "got", "got_scales", "got_global_scale")}
    )
    if is_of(array, "torch.nn", "Module"):
        array = dict(array.named_parameters())
    if not isinstance(array, Mapping):
        return run("quantize", ["array"], rest, [tensor_of(array, "array")], others)
    return run("quantize", ["checkpoint"], rest, [tensor_of(x, str(k)) for k, x in array.items()], others)


def ieee(*words: str | float, **options: Unpack[IeeeOptions]) -> Report:
    """Checks the device's arithmetic; or explains "formats"; or with "show" and a value, explains that."""

    def text_of(word: Array) -> object:
        """A Python float stands for its digits, and a tensor for its value."""
        exact = _core.soundly(word.item) if hasattr(word, "item") else word
        if isinstance(exact, int) and options.get("bits"):
            return hex(exact)
        return _core.soundly(exact.hex) if isinstance(exact, float) and exact is not word else exact

    return run("ieee", list(map(text_of, words)), options)


def math(*names: str, **options: Unpack[MathOptions]) -> Report:
    """Measures functions of the catalogue, or your own C++ as `expr`, `source` or `library`, against MPFR."""
    if options.get("library") is not None and options.get("device") in (None, "auto"):
        options["device"] = "cpu"
    return run("math", names, options)
