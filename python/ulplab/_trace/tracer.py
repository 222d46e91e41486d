"""Runs a function as it is, and notes what each of its operations means over the real numbers."""

from collections.abc import Sequence
from numbers import Complex, Real
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from ulplab._errors import InputError
from ulplab._options import Array
from ulplab._trace.attention import Attention, with_one_scale
from ulplab._trace.call import Call, tensors_in
from ulplab._trace.decompositions import decomposed, in_turn
from ulplab._trace.formulas import FORMULAS, converted
from ulplab._trace.lines import Lines
from ulplab._trace.listing import View, formula, given, number
from ulplab._trace.movements import MOVEMENTS
from ulplab._trace.opaque import doubted, opaque
from ulplab._trace.products import with_own_gradient
from ulplab._trace.scaled import SCALED
from ulplab._trace.storages import Storages

__tracebackhide__ = True

_RULES = FORMULAS | MOVEMENTS | SCALED

# How a decomposition or another overload says that it does not cover a call.
_REFUSALS = (RuntimeError, AssertionError, TypeError, IndexError, ZeroDivisionError, AttributeError)

# Those that can take whole numbers out of their dtype's range.
_GROWING = ("_to_copy", "add", "sub", "mul", "neg", "abs", "pow", "sum", "cumsum")


def _is_number(tensor: Array) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def _refuse_wrapped(values: Array, dtype: Any) -> None:
    """The formulas have no modulus."""
    if dtype != torch.bool and not dtype.is_floating_point and not dtype.is_complex:
        values, limits = values.real.double().trunc(), torch.iinfo(dtype)
        if (values.isfinite() & ((values < limits.min) | (values > limits.max))).any():
            raise InputError(f"the reference overflows {dtype} with a number that its floating inputs decide")


def _step_as_it_ran(call: Call) -> View | None:
    """Of a floor or a remainder, which must agree with the index that is made of the same number."""
    out, wraps = call.outputs[0], call.name in ("remainder", "fmod")
    rounds = call.name in ("floor", "ceil", "trunc", "round", "floor_divide") and not call.get("decimals")
    if not (wraps or rounds or call.get("rounding_mode") is not None):
        return None
    steps = ((call.values[0] - out.double()) / call.values[1]).round() if wraps else out.double()
    if not (steps.abs() < 2**53).all():
        return None
    if not wraps:
        return given(steps.long())
    a, b = (call.read(v) if isinstance(v, torch.Tensor) else number(v, out.dtype) for v in call.values)
    return formula("a - b * c", [a, b, given(steps.long())], out.dtype, out.shape)


class Escapes(TorchFunctionMode):  # type: ignore[misc]
    """Refuses what would take values out of the trace, since they would come back as constants."""

    def __init__(self, tracer: "Tracer") -> None:
        super().__init__()
        self.tracer = tracer

    def __torch_function__(self, function: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(function, "__name__", "")
        if name in ("numpy", "__array__", "__dlpack__") and _is_number(args[0]):
            raise InputError(
                "the reference leaves PyTorch, so it cannot be traced; for NumPy, give a formula's text"
            )
        if name == "tolist" and _is_number(args[0]) and not self.tracer.storages.is_settled(args[0]):
            self.tracer.doubts.add("tolist")
        if name == "__setitem__" and _is_number(args[0]):
            target, index, value = args
            # PyTorch would round it where no trace sees.
            if isinstance(value, Complex if target.is_complex() else Real):
                args = target, index, target.new_full((), value)
        if name == "scaled_dot_product_attention" and (
            scaled := with_one_scale(function, args, kwargs or {})
        ):
            return scaled[0]
        product = with_own_gradient(name, args, kwargs or {})
        return function(*args, **(kwargs or {})) if product is None else product


class Tracer(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.storages = Storages()
        self.attention = Attention(self.storages)
        self.doubts: set[str] = set()  # Ways in which a rounded value became a Python number.
        self.differentiable: dict[int, Array] = {}  # Those from before the trace that ask for a gradient.
        self._first_node = torch.autograd._get_sequence_nr()
        self._decomposing: list[Any] = []
        self._lines = Lines()

    def result(self, tensor: Array) -> View:
        view = self.storages.read(tensor)
        return doubted(view, " and ".join(sorted(self.doubts))) if self.doubts else view

    def __torch_dispatch__(self, op: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with self._lines.of_this_call():
            return self._dispatch(op, args, kwargs)

    def _dispatch(self, op: Any, args: Any, kwargs: Any) -> Any:
        call = Call(op, args, kwargs or {}, self.storages)
        if any(tensor.layout != torch.strided or tensor.is_nested for tensor in call.tensors):
            raise InputError("the reference uses a sparse or nested tensor")
        if torch.Tag.nondeterministic_seeded in op.tags and call.get("training", call.get("train", True)):
            raise InputError(
                f"the reference is random ({call.name}); call .eval(), or make its draws an input"
            )
        for x in call.tensors:
            if x.requires_grad and self._is_older(x):
                self.differentiable[id(x)] = x
        if torch.Tag.inplace_view in op.tags:
            return self._reshape(call)
        if op._schema.is_mutable or (
            "batch_norm" in call.name and call.get("training") and call.get("running_mean") is not None
        ):
            return self._mutate(call)
        call.result = op(*args, **call.kwargs)
        if (
            isinstance(call.result, float)
            and not all(map(call.is_settled, call.tensors))
            and not self._decomposing
        ):
            self.doubts.add("item")
        held = {id(tensor.untyped_storage()) for tensor in call.tensors}
        fresh = [
            out.layout == torch.strided and id(out.untyped_storage()) not in held for out in call.outputs
        ]
        if any(is_fresh and out.numel() for is_fresh, out in zip(fresh, call.outputs, strict=True)):
            views = self._meaning(call)
            for out, view, is_fresh in zip(call.outputs, views, fresh, strict=True):
                if is_fresh:
                    self.storages.made(out)
                if is_fresh and view and out.numel():
                    self.storages.write(out, view, fresh=True)
            self.attention.note(call)
        return call.result

    def _is_older(self, tensor: Array) -> bool:
        # Below autograd, a complex view whose base has changed cannot be asked for its grad_fn.
        if tensor._is_view() and not self.storages.is_outside(tensor):
            return False
        if tensor.grad_fn is not None:
            return bool(tensor.grad_fn._sequence_nr() < self._first_node)
        # A view that is taken without gradients asks for one, and gets none.
        return self.storages.is_outside(tensor) and not (tensor._is_view() and tensor._base.requires_grad)

    def _varies(self, tensor: Array) -> bool:
        view = self.storages.step_of(tensor)
        return view.step.varies if view else _is_number(tensor)

    def _meaning(self, call: Call) -> Sequence[View | None]:
        """Whole numbers that no floating input decides stay as they ran, and become inputs if read."""
        outputs, as_they_ran = call.outputs, [None] * len(call.outputs)
        whole = not any(map(_is_number, outputs))
        if whole and not any(map(self._varies, call.tensors)):
            return as_they_ran
        if not any(map(self._varies, call.tensors)) and (stepped := _step_as_it_ran(call)):
            return [stepped]
        if call.is_complex:
            return self._from_simpler(call) or opaque(call)
        empty = [tensor.numel() == 0 for tensor in call.tensors]
        if empty and all(empty) and not call.name.startswith("new_"):
            return as_they_ran
        if whole and call.name in _GROWING and outputs[0].dtype != torch.bool:
            wide = [x.double() if isinstance(x, torch.Tensor) else x for x in call.args]
            options = {key: value for key, value in call.kwargs.items() if key != "dtype"}
            _refuse_wrapped(call.op(*wide, **options), outputs[0].dtype)
        rule = _RULES.get(call.name) if call.op.namespace in ("aten", "prims") else None
        found = (
            rule(call)
            if rule and (not any(empty) or call.name == "cat" or call.name.startswith("new_"))
            else None
        )
        if (
            isinstance(found, View)
            and call.name in ("mm", "bmm")
            and any("convolution" in str(op) for op, _ in self._decomposing)
        ):
            found.step.entry["convolves"] = True
        if found is not None:
            return [found] if isinstance(found, View) else found
        if whole and all(map(call.is_settled, call.tensors)):
            return as_they_ran
        return self._from_simpler(call) or opaque(call)

    def _from_simpler(self, call: Call) -> Sequence[View | None] | None:
        key = (call.op, [tensor.shape for tensor in call.tensors])
        if key in self._decomposing:
            return None
        self._decomposing.append(key)
        try:
            with self:
                attention = (
                    self.attention.softmax_backward(call) if call.name == "_softmax_backward_data" else None
                )
                found = tensors_in(decomposed(call) if attention is None else attention)
        except _REFUSALS:
            return None
        finally:
            self._decomposing.pop()
        if len(found) != len(call.outputs):
            return None
        views: list[View | None] = []
        for own, out in zip(found, call.outputs, strict=True):
            if own.shape != out.shape or not out.numel():
                views.append(opaque(call)[len(views)] if out.numel() else None)
            else:
                views.append(converted(call.read(own), own.dtype, out.dtype))
        return views

    def _reshape(self, call: Call) -> Any:
        tensor = call.values[0]
        before = tensor.untyped_storage().nbytes()
        result = call.op(*call.args, **call.kwargs)
        if call.name.startswith("resize") and tensor.untyped_storage().nbytes() != before:
            self.storages.clear(tensor)
        return result

    def _assign(self, target: Array, value: Array) -> None:
        if target.numel() == 0:
            return
        self.storages.will_change(target)
        self.attention.forget(target)
        if not _is_number(target) and not self._varies(target) and not self._varies(value):
            self.storages.forget(target)
        elif target.is_complex() or value.is_complex():
            with self:
                twin = torch.ops.aten.copy(target, value)
            self.storages.write(target, self.storages.read(twin))
        else:
            _refuse_wrapped(value, target.dtype)
            self.storages.write(target, converted(self.storages.read(value), value.dtype, target.dtype))
        target.copy_(value)

    def _mutate(self, call: Call) -> Any:
        """As the operation that gives a new tensor, and then a copy."""
        if call.name == "copy_":
            self._assign(*call.values[:2])
            return call.values[0]
        if call.name.startswith("_foreach_") and len(call.values[0]) > 1:
            with self:
                in_turn(call)
            return None
        schema = call.op._schema.arguments
        outs = [argument.name for argument in schema if argument.is_out]
        library = getattr(torch.ops, call.op.namespace)
        name = {"_index_put_impl_": "index_put"}.get(call.name, call.name.removesuffix("_"))
        if name.startswith("__i"):
            name = f"__{call.name[3:]}"
        if outs or (call.name.endswith("_") and hasattr(library, name)):
            targets = tensors_in(
                [call.named[a.name] for a in schema if a.alias_info is not None and a.alias_info.is_write]
            )
            kwargs = {key: value for key, value in call.kwargs.items() if key not in outs}
            with self:
                values = tensors_in(
                    getattr(library, name)(*call.args[: 4 if name == "index_put" else None], **kwargs)
                )
                for target, value in zip(targets, values, strict=True):
                    (target.resize_(value.shape) if outs else target).copy_(value)
            if not call.op._schema.returns:
                return None
            return targets[0] if len(targets) == 1 else tuple(targets)
        with self:
            result = decomposed(call)
        if result is NotImplemented:
            raise InputError(f"{call.name} changes its arguments in a way that cannot be traced")
        return result
