"""Runs a model once as it is, and keeps each step with the values that it read and wrote."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from ulplab._blame.modules import Modules
from ulplab._blame.operations import (
    Operation,
    changed_by,
    is_random,
    is_stepped,
    may_use_tf32,
    results_in_order,
    scratch_of,
)
from ulplab._blame.referred import as_one, giving_changes, with_inputs
from ulplab._blame.snapshots import Snapshots
from ulplab._blame.steps import Place, Step, Where, needed
from ulplab._errors import InputError
from ulplab._options import Array
from ulplab._trace.call import Invocation, tensors_in
from ulplab._trace.lines import Lines

__tracebackhide__ = True

NO_REFERENCE = "it is a custom operation, and references= has none for it"
_LEAVES = "its values leave PyTorch, and what is made of them is taken as exact"
_STRANGE = "it is read here, and was made during the run by another thread or library"
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


@functools.cache
def _is_composite(op: Any) -> bool:
    """Whether it has no kernel of its own, and only calls other operations."""
    keys = _COMPOSITE, torch._C.DispatchKey.CPU, torch._C.DispatchKey.CUDA
    return bool(torch._C._dispatch_has_kernel(op.name())) and [
        torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), key) for key in keys
    ] == [True, False, False]


def _refuse_unusual(tensor: Array) -> None:
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized or tensor.is_meta:
        raise InputError("the model uses a sparse, nested, quantised or meta tensor")


class Tape(TorchDispatchMode):  # type: ignore[misc]
    def __init__(
        self, modules: Modules, references: dict[Any, Callable[..., Any]], room: Callable[[Array], bool]
    ) -> None:
        """`references` are those of operators, and `room` says whether a copy of a tensor may be kept."""
        super().__init__()
        self.steps: list[Step] = []
        self.snapshots = Snapshots(modules, self._add, room)
        self.paused = 0
        self.used: set[Callable[..., Any]] = set()  # Of the references.
        self._modules, self._references = modules, references
        self._current = self.steps  # Or those of a reference.
        self._lines = Lines()

    @contextlib.contextmanager
    def pause(self) -> Iterator[None]:
        self.paused += 1
        try:
            yield
        finally:
            self.paused -= 1

    def here(self) -> Where:
        with self._lines.of_this_call():
            return self._modules.where()

    def watch(self, tensor: Array) -> None:
        """Before something that PyTorch does not see may change it."""
        _refuse_unusual(tensor)
        with self.pause():
            self.snapshots.will_change(tensor)

    def place_of(self, tensor: Array) -> Place:
        """It notices a write that PyTorch did not see, such as that of an extension."""
        _refuse_unusual(tensor)
        with self.pause():
            if self.snapshots.has_changed(tensor):
                where = self.snapshots.maker_of(tensor)
                self.unseen(
                    "a write outside PyTorch", where if isinstance(where, Where) else self.here(), [tensor]
                )
            if self.snapshots.is_strange(tensor):
                step = Step("a tensor made out of sight", self.here(), unchecked=_STRANGE)
                self.snapshots.will_change(tensor)
                self.snapshots.written(step, tensor, 0, whole=True)
                self._add(step)
            return self.snapshots.place_of(tensor)

    def unseen(
        self, name: str, where: Where, tensors: Sequence[Array], operands: Sequence[Place] = ()
    ) -> None:
        """Makes a step of a kernel that has changed some of these."""
        step = Step(name, where, list(operands), unchecked=NO_REFERENCE)
        for tensor in tensors:
            if self.snapshots.has_changed(tensor):
                self.snapshots.written(step, tensor, 0, whole=True)
        self._add(step)

    def left(self, tensor: Array, way: str) -> None:
        """An exact number may be read, but what is done to a whole array is arithmetic of the model."""
        if tensor.is_floating_point():
            step = Step(way, self.here(), [self.place_of(tensor)], unchecked=_LEAVES)
            step.harmless_if_exact = way not in ("numpy", "array", "dlpack")
            self._add(step)
        elif not tensor.is_complex():
            self._add(Step(way, self.here(), [self.place_of(tensor)], kind="branch"))

    def referred(
        self, name: str, reference: Callable[..., Any], args: Any, kwargs: Any
    ) -> Callable[[Any], None]:
        """Starts a custom step, which means what the reference does. Gives what ends it with its result."""
        step = Step(name, self.here(), kind="custom")
        self.used.add(reference)
        inputs = tree_map_only(torch.Tensor, self.place_of, (args, kwargs))
        for tensor in tensors_in((args, kwargs)):
            self.watch(tensor)
        outer, self._current = self._current, []
        try:
            own = tree_map_only(torch.Tensor, torch.clone, (args, kwargs))
            given = [(x, self.place_of(x).version) for x in tensors_in(own)]
            returned = tensors_in(reference(*own[0], **own[1]))
            changed = [k for k, (x, before) in enumerate(given) if self.place_of(x).version is not before]
            wanted = [self.place_of(x) for x in (*returned, *(given[k][0] for k in changed))]
        except Exception as error:
            raise InputError(f"the reference for {name} raised {type(error).__name__}: {error}") from error
        finally:
            inner, self._current = self._current, outer
        inner = needed(inner, (place.version for place in wanted))
        if opaque := [own.operation for own in inner if own.unchecked]:
            raise InputError(f"the reference for {name} must be plain PyTorch, and it runs {opaque[0]}")
        step.operands, step.function = as_one(inner, wanted)
        step.reference, step.results = with_inputs(giving_changes(reference, changed), inputs), len(wanted)
        shapes = [list(x.shape) for x in returned]

        def finish(result: Any) -> None:
            results, arguments = tensors_in(result), tensors_in((args, kwargs))
            if (found := [list(x.shape) for x in results[: len(shapes)]]) != shapes or not wanted:
                raise InputError(f"{name} gives {found}, and its reference {shapes}")
            judged = results[: len(shapes)] + [arguments[k] for k in changed]
            rest = Step(name, step.where, unchecked="it has a result that its reference lacks")
            with self.pause():
                for index, tensor in enumerate(judged):
                    self.snapshots.written(step, tensor, index)
                for tensor in results[len(shapes) :]:
                    if all(tensor is not x for x in judged):
                        self.snapshots.written(rest, tensor, 0)
            self._current += [own for own in (step, rest) if own.writes]

        return finish

    def __torch_dispatch__(self, op: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        call = Invocation(op, args, kwargs or {})
        if not self.paused:
            with self._lines.of_this_call():
                return self._dispatch(call)
        # What a custom kernel changes of the model must be put back too.
        for tensor in filter(self.snapshots.is_known, changed_by(call)):
            self.snapshots.will_change(tensor)
        return op(*args, **call.kwargs)

    def _add(self, step: Step) -> None:
        (self.steps if step.kind == "weights" else self._current).append(step)

    def _dispatch(self, call: Invocation) -> Any:
        op, args, kwargs = call.op, call.args, call.kwargs
        if (reference := self._references.get(op.overloadpacket)) is not None:
            with self:
                finish = self.referred(str(op.overloadpacket), reference, args, kwargs)
            result = op(*args, **kwargs)
            finish(result)
            return result
        # In inference mode, autograd has not yet taken these apart.
        if _is_composite(op):
            with self:
                return op._op_dk(_COMPOSITE, *args, **kwargs)
        if call.name == "lift_fresh":  # A literal, or an array of NumPy.
            self.snapshots.know(args[0])
        if op.is_view or torch.Tag.inplace_view in op.tags:
            return op(*args, **kwargs)
        operation = Operation(call, self.place_of)
        changed = changed_by(call)
        statistics = [call.get("running_mean"), call.get("running_var")] if call.get("training") else []
        for tensor in changed + tensors_in(statistics):
            self.snapshots.will_change(tensor)
        call.result = op(*args, **kwargs)
        if "empty" in call.name and call.result.is_floating_point():
            # It may hold the results of an earlier run, and then a kernel's write to it would not show.
            call.result.untyped_storage().fill_(1)
        if isinstance(call.result, int | float) and len(call.tensors) == 1:
            self.left(call.tensors[0], "item")
        self._note(call, operation, changed, tensors_in(statistics))
        return call.result

    def _note(
        self, call: Invocation, operation: Operation, changed: list[Array], statistics: list[Array]
    ) -> None:
        step = Step(call.name, self._modules.where(), operation.operands, tf32=may_use_tf32(call))
        step.fills = any(isinstance(x, float) and math.isinf(x) for x in call.values)
        step.scratch = scratch_of(call)
        held = {id(tensor.untyped_storage()) for tensor in call.tensors}
        rest = Step(
            call.name, step.where, operation.operands, unchecked="only its first result has a formula"
        )
        for index, tensor in enumerate(results_in_order(changed, call.result)):
            if tensor.numel() and (index < len(changed) or id(tensor.untyped_storage()) not in held):
                owner = rest if operation.formula and index > 0 else step
                self.snapshots.written(owner, tensor, index, is_stepped(call))
        for tensor in statistics:
            self.snapshots.written(rest, tensor, 0)
        if call.op.namespace not in ("aten", "prims"):
            step.operation, step.unchecked = str(call.op.overloadpacket), NO_REFERENCE
        elif is_random(call) and not call.name.endswith(("_like", "_")):
            step.unchecked = "it is random; call .eval()"
        elif is_random(call) or "empty" in call.name:
            step.operands = []
        else:
            step.function = operation
            step.reference = lambda: _of_operation(operation, step)
        self._current += [own for own in (step, rest) if own.writes]


def _of_operation(operation: Operation, step: Step) -> tuple[Callable[..., Any], Any]:
    def reference(**operands: Array) -> list[Array]:
        results = operation.as_written(list(operands.values()))
        return [results[write.index] for write in step.roundings]

    return reference, dict(zip(operation.labels, (place.read() for place in step.operands), strict=True))
