"""Kernels that PyTorch does not see: Triton's launches, and functions that have a reference."""

import contextlib
import dis
import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FrameType
from typing import Any, NamedTuple
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from ulplab._blame.tape import Tape
from ulplab._errors import InputError
from ulplab._trace.call import tensors_in
from ulplab._trace.reference import without_libraries

__tracebackhide__ = True


class Watched(NamedTuple):
    name: str
    reference: Callable[..., Any]
    owner: Any  # An object, or a class of modules, that must be the first argument.
    closure: dict[str, Any]  # Several functions may share one code, and differ in this.

    def is_called(self, frame: FrameType, args: list[Any]) -> bool:
        is_owned = self.owner is None or args[0] is self.owner or self.owner in type(args[0]).__mro__
        return is_owned and all(
            frame.f_locals.get(name) is cell.cell_contents for name, cell in self.closure.items()
        )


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
            function = inspect.unwrap(function, stop=lambda own: hasattr(own, "__code__"))
            if not hasattr(function, "__code__"):
                raise InputError(
                    f"references= has {kernel!r}, which is no Python function, module, autograd.Function or "
                    "operator; for a Triton kernel or an extension, give the function that calls it"
                )
            is_module = isinstance(kernel, torch.nn.Module) or torch.nn.Module in getattr(
                kernel, "__mro__", ()
            )
            name = getattr(kernel, "__name__", type(kernel).__name__)
            closure = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
            watched = Watched(
                name, reference, kernel if is_module else getattr(kernel, "__self__", None), closure
            )
            others = self._of_code.setdefault(function.__code__, [])
            if any(other.owner is watched.owner and not closure for other in others):
                raise InputError(
                    f"two functions named {name} differ only in their defaults; give one reference"
                )
            others.append(watched)

    def unused(self, tape: Tape) -> list[str]:
        named = [(str(operator), reference) for operator, reference in self.of_operators.items()]
        named += [(own.name, own.reference) for watched in self._of_code.values() for own in watched]
        return [name for name, reference in named if reference not in tape.used]

    @contextlib.contextmanager
    def watching(self, tape: Tape) -> Iterator[None]:
        """A function cannot be replaced for those who have imported it, but a profiler sees its calls."""
        running: list[tuple[FrameType, Callable[[Any], None]]] = []

        def profile(frame: FrameType, event: str, result: Any) -> None:
            if event == "call" and frame.f_code in self._of_code and not tape.paused:
                args, kwargs = _arguments_of(frame)
                for watched in self._of_code[frame.f_code]:
                    if watched.is_called(frame, args):
                        running.append((frame, tape.referred(watched.name, watched.reference, args, kwargs)))
                        tape.paused += 1
                        break
            elif event == "return" and running and running[-1][0] is frame:
                tape.paused -= 1
                finish = running.pop()[1]
                if dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN"):  # It has not raised.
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


class Functions(TorchFunctionMode):  # type: ignore[misc]
    """What shows only above the dispatcher. Under any such mode, nn.Transformer's layers run step by step."""

    def __init__(self, tape: Tape) -> None:
        super().__init__()
        self._tape = tape

    def __torch_function__(self, function: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs, tape = getattr(function, "__name__", ""), kwargs or {}, self._tape
        if tape.paused:
            return function(*args, **kwargs)
        if name in ("numpy", "__array__", "__dlpack__", "tolist"):
            tape.left(args[0], name.strip("_"))
        if name in ("tensor", "as_tensor", "asarray", "new_tensor"):
            for tensor in tensors_in([x for x in (*args, *kwargs.values()) if isinstance(x, list | tuple)]):
                tape.left(tensor, name)
        if name != "lstm" and not (name in ("gru", "rnn_tanh", "rnn_relu") and args[0].is_cuda):
            return function(*args, **kwargs)
        # A library takes all of a recurrent layer in one kernel, and PyTorch's own loop is its reference.
        finish = tape.referred(name, functools.partial(_in_a_loop, function), args, kwargs)
        with tape.pause():
            result = function(*args, **kwargs)
        finish(result)
        return result


def _in_a_loop(function: Callable[..., Any], *args: Any) -> Any:
    if torch.is_autocast_enabled(device := args[0].device.type):
        dtype = torch.get_autocast_dtype(device)
        args = tree_map_only(torch.Tensor, lambda x: x.to(dtype) if x.is_floating_point() else x, args)
    with without_libraries():
        return function(*args)
