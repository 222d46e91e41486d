"""Kernels that PyTorch does not see: Triton's launches, and functions that have a reference."""

import contextlib
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FrameType
from typing import Any, NamedTuple
from unittest import mock

import torch

from ulplab._blame.tape import Tape
from ulplab._errors import InputError
from ulplab._trace.call import tensors_in

__tracebackhide__ = True


class Watched(NamedTuple):
    name: str
    reference: Callable[..., Any]
    owner: Any  # A module, or a class of them, that must be the first argument.


class References:
    def __init__(self, given: Any) -> None:
        if not isinstance(given, Mapping) or not all(map(callable, given.values())):
            raise InputError("references= is a dict from each custom kernel to a PyTorch function")
        self.of_operators: dict[Any, Callable[..., Any]] = {}
        self._of_code: dict[CodeType, list[Watched]] = {}
        for kernel, reference in given.items():
            operator = getattr(kernel, "_opoverload", kernel)  # Of torch.library.custom_op.
            operator = getattr(operator, "overloadpacket", operator)
            if isinstance(operator, torch._ops.OpOverloadPacket):
                self.of_operators[operator] = reference
                continue
            function: Any = getattr(kernel, "forward", kernel)
            function = inspect.unwrap(function)
            if not hasattr(function, "__code__"):
                raise InputError(
                    f"references= has {kernel!r}, which is no Python function, module, autograd.Function or "
                    "operator; for a Triton kernel or an extension, give the function that calls it"
                )
            is_module = isinstance(kernel, torch.nn.Module) or torch.nn.Module in getattr(
                kernel, "__mro__", ()
            )
            name = getattr(kernel, "__name__", type(kernel).__name__)
            watched = Watched(name, reference, kernel if is_module else None)
            self._of_code.setdefault(function.__code__, []).append(watched)

    @contextlib.contextmanager
    def watching(self, tape: Tape) -> Iterator[None]:
        """A function cannot be replaced for those who have imported it, but a profiler sees its calls."""
        running: list[tuple[FrameType, Callable[[Any], None]]] = []

        def profile(frame: FrameType, event: str, result: Any) -> None:
            if event == "call" and frame.f_code in self._of_code and not tape.paused:
                args, kwargs = _arguments_of(frame)
                for name, reference, owner in self._of_code[frame.f_code]:
                    if owner is None or args[0] is owner or owner in type(args[0]).__mro__:
                        running.append((frame, tape.referred(name, reference, args, kwargs)))
                        tape.paused += 1
                        break
            elif event == "return" and running and running[-1][0] is frame:
                tape.paused -= 1
                finish = running.pop()[1]
                if result is not None:  # It is None if the kernel has raised, too.
                    finish(result)

        before = sys.getprofile()
        try:
            if self._of_code:
                sys.setprofile(profile)
            yield
        finally:
            if self._of_code:
                sys.setprofile(before)


def _arguments_of(frame: FrameType) -> tuple[list[Any], dict[str, Any]]:
    """Without an autograd.Function's context."""
    found, count = inspect.getargvalues(frame), frame.f_code.co_argcount
    args = [found.locals[name] for name in found.args[:count]] + list(
        found.locals.get(found.varargs or "", ())
    )
    kwargs = {name: found.locals[name] for name in found.args[count:]} | found.locals.get(
        found.keywords or "", {}
    )
    return [x for x in args if not isinstance(x, torch.autograd.function.FunctionCtx)], kwargs


@contextlib.contextmanager
def naming_launches(tape: Tape) -> Iterator[None]:
    """Makes a step of each launch of Triton."""

    def launcher(run: Callable[..., Any]) -> Callable[..., Any]:
        def launch(kernel: Any, *args: Any, **kwargs: Any) -> Any:
            if tape.paused:
                return run(kernel, *args, **kwargs)
            tensors = tensors_in((args, kwargs))
            operands = [tape.place_of(tensor) for tensor in tensors]
            with tape.pause():
                for tensor in tensors:
                    tape.snapshots.will_change(tensor)
                result = run(kernel, *args, **kwargs)
                tape.unseen(kernel.fn.__name__, tape.here(), tensors, operands)
            return result

        return launch

    with contextlib.ExitStack() as stack:
        for module, name in (("jit", "JITFunction"), ("interpreter", "InterpretedFunction")):
            if kernels := getattr(sys.modules.get(f"triton.runtime.{module}"), name, None):
                stack.enter_context(mock.patch.object(kernels, "run", launcher(kernels.run)))
        yield
