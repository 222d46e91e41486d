"""Which step of a model makes the error of its output. docs/blame.md has the method."""

import importlib.util
from collections.abc import Callable, Mapping
from typing import Any, Unpack

from ulplab._errors import InputError
from ulplab._options import BlameOptions
from ulplab._report import Report

__tracebackhide__ = True


def blame(model: Callable[..., Any], inputs: Any, **options: Unpack[BlameOptions]) -> Report:
    """Runs a PyTorch function or module once, and splits the error of its output among its steps.

    `inputs` are its arguments: a tuple, a dict by name, or one tensor. The error is the squared one, or by
    `measure` the "kl" divergence of its logits, its "loss", or your own function of its output. Given the
    wider `original`, the rounding of each weight has a share too.

    Each step is also judged on the operands that it really had. A custom kernel needs a PyTorch function of
    the same arguments for that, in `references`.
    """
    if not callable(model):
        raise InputError(f"the model is a PyTorch function or module, not {type(model).__name__}")
    if importlib.util.find_spec("torch") is None:
        raise InputError("blame needs PyTorch, which is not installed")
    from ulplab._blame import analysis

    if isinstance(inputs, Mapping):
        return analysis.blame(model, dict(inputs), dict(options))
    return analysis.blame(model, inputs if isinstance(inputs, tuple) else (inputs,), dict(options))
