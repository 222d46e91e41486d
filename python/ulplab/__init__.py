"""How wrong a floating-point result is, where, and why.

>>> ulplab.assert_accurate(my_softmax(x), "softmax", (x,))
>>> ulplab.sweep(F.gelu, "gelu", torch.bfloat16)
"""

from ulplab._blame import blame
from ulplab._errors import InputError, MachineError
from ulplab._experiments import compare, ieee, lu, math, matmul, quantize, sum  # noqa: A004
from ulplab._judge import assert_accurate, check, judge
from ulplab._report import Report
from ulplab._sweep import sweep
from ulplab._tensors import stored

__version__ = "0.1.0"  # A test holds it to the build's.

__all__ = [
    "InputError",
    "MachineError",
    "Report",
    "assert_accurate",
    "blame",
    "check",
    "compare",
    "ieee",
    "judge",
    "lu",
    "math",
    "matmul",
    "quantize",
    "stored",
    "sum",
    "sweep",
]
