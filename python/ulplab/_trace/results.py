"""The results of a kernel under test, set beside those of its traced reference."""

import json
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

import torch
from torch.autograd.graph import get_gradient_edge
from torch.utils._pytree import tree_structure, tree_unflatten

from ulplab._errors import InputError
from ulplab._options import Array
from ulplab._report import Report
from ulplab._request import run
from ulplab._suspects import take_suspects
from ulplab._tensors import dtype_name, tensor_of
from ulplab._trace.listing import Listing
from ulplab._trace.reference import (
    Arguments,
    Reference,
    called,
    differentiated,
    evaluator,
    gradients,
    named_leaves,
    parameters_of,
)

__tracebackhide__ = True


class _Anchored(torch.autograd.Function):  # type: ignore[misc]
    """Passes a tensor's gradient to an anchor. Unlike a leaf it may be changed in place, and unlike a
    clone it keeps its strides and its memory."""

    @staticmethod
    def forward(context: Any, tensor: Array, _anchor: Array) -> Array:
        context.mark_dirty(tensor)
        return tensor

    @staticmethod
    def backward(_context: Any, gradient: Array) -> tuple[None, Array]:
        return None, gradient


def differentiable_call(
    kernel: Callable[..., Any], reference: Callable[..., Any], own: Arguments, given: Arguments
) -> tuple[Any, dict[str, Array]]:
    """On `own`, which are copies of those `given`. Gives the result, and the inputs' anchors by name."""
    leaves, anchors = named_leaves(reference, own), {}
    with torch.enable_grad():
        for name in differentiated(reference, given):
            leaf = leaves[name]
            if not isinstance(leaf, torch.Tensor):
                raise InputError(f"backward= needs PyTorch's tensors, and {name} is not one")
            anchors[name] = leaf.new_zeros(()).expand(leaf.shape).requires_grad_()
            leaves[name] = _Anchored.apply(leaf.detach(), anchors[name])
        return called(kernel, tree_unflatten(leaves.values(), tree_structure(own))), anchors


def _refuse_dependent(leaves: Mapping[str, Array], inputs: Container[str]) -> None:
    """Autograd would add to a leaf's gradient what passes through one that was made of it."""
    edges = {tuple(get_gradient_edge(tensor)[:2]): name for name, tensor in leaves.items()}
    if len(edges) < len(leaves):
        raise InputError("an input is also a parameter of the reference, so their gradients mix; use check")
    for name, tensor in leaves.items():
        seen, waiting = set(), [tensor.grad_fn]
        while waiting:
            node = waiting.pop()
            if node is not None and node not in seen:
                seen.add(node)
                for edge in node.next_functions:
                    if edge in edges and (name in inputs or edges[edge] in inputs):
                        raise InputError(
                            f"{name} was computed from {edges[edge]}, so their gradients mix; use check"
                        )
                    waiting.append(edge[0])


def kernel_gradients(
    outputs: Sequence[Array],
    cotangents: Sequence[Array | None],
    traced: Reference,
    inputs: Mapping[str, Array],
    kernel: Callable[..., Any] | None = None,
) -> list[Array | None]:
    """By autograd. A parameter is the kernel's own of that name, or else the reference's."""
    known = traced.parameters | (parameters_of(kernel) if kernel else {}) | dict(inputs)
    asking = {name: known[name] for name in traced.leaves if getattr(known[name], "requires_grad", False)}
    _refuse_dependent(asking, inputs)
    if not all(isinstance(out, torch.Tensor) for out in outputs) or not any(
        out.requires_grad for out in outputs
    ):
        raise InputError(
            "the outputs have no gradients that autograd can find; give the outputs' gradients as backward=, "
            "and the inputs' after the outputs"
        )
    found = dict(zip(asking, gradients(outputs, cotangents, list(asking.values())), strict=True))
    for name in asking:
        if found[name] is None and name not in traced.unreached:
            if name in traced.parameters:
                raise InputError(
                    f"no gradient reaches the parameter {name}: the kernel must share it with the "
                    "reference, or be a module that has one of that name, unless it has requires_grad=False"
                )
            found[name] = torch.zeros_like(asking[name])
    return [found.get(name) for name in traced.leaves]


def _limits(dtype: Any) -> Any:
    """None if it is not floating."""
    # PyTorch knows no limits of packed FP4, and e5m2 is as surely narrower than any output.
    own = getattr(torch, dtype_name(dtype).replace("float4_e2m1fn_x2", "float8_e5m2"), None)
    return torch.finfo(own) if own is not None and own.is_floating_point else None


def _refuse_narrow(name: str, result: Array, dtype: Any, inputs: Mapping[str, Array]) -> None:
    """The output's own rounding is always allowed, so a stray cast would pass as correctly rounded. A
    reference may be wider than its inputs, though, and leave the cast back to the kernel, unless to FP8."""
    own = _limits(getattr(result, "dtype", ""))
    arrays = () if own and own.bits == 8 else inputs.values()
    others = list(filter(None, map(_limits, (dtype, *(array.dtype for array in arrays)))))
    if own and others and all(own.eps > other.eps or own.max < other.max for other in others):
        raise InputError(
            f"{name} is {dtype_name(result.dtype)}, which is narrower than the reference's "
            f"{dtype_name(dtype)}{' and than every input' if arrays else ''}; "
            "if that is meant, cast the reference's result too"
        )


def judge_traced(
    results: Sequence[Array | None], traced: Reference, options: dict[str, Any], findings: Sequence[Any]
) -> Report:
    """A result that is None is left out."""
    names = ["got"] if traced.outputs == 1 else [f"got[{k}]" for k in range(traced.outputs)]
    names += [f"{name}.grad" for name in traced.leaves]
    if len(results) != len(names):
        raise InputError(
            f"the reference gives {len(names)} results ({', '.join(names[:12])}), not {len(results)}"
        )
    rows = [
        (name, result, view)
        for name, result, view in zip(names, results, traced.results, strict=True)
        if result is not None and (view is not None or 0 not in getattr(result, "shape", ()))
    ]
    views = [view for _, _, view in rows if view is not None]
    if not views or len(views) < len(rows):
        raise InputError(
            "the reference's result is empty" if rows or results[0] is not None else "every result is None"
        )
    listing = Listing(views)
    for name, result, dtype in zip(names, results, traced.dtypes, strict=True):
        _refuse_narrow(name, result, dtype, listing.inputs)
    if left_out := [v for r, v in zip(results, traced.results, strict=True) if r is None and v]:
        listing = Listing(views, left_out)
    inputs = {f"{name} (input)" if name in names else name: array for name, array in listing.inputs.items()}
    kept = [k for k, name in enumerate(names) if any(name == row[0] for row in rows)]
    suspects, theirs = take_suspects(options, lambda function: traced.beside(function, kept))
    facts = {
        "suspects": suspects,
        "labels": list(inputs),
        "results": list(range(len(rows))),
        "graph": listing.json(),
        "findings": findings,
    }
    return run(
        "judge",
        ["function", json.dumps(facts)],
        {"ref": traced.name, **options},
        [tensor_of(array, name) for name, array in inputs.items()] + theirs,
        [tensor_of(result, name) for name, result, _ in rows],
        evaluator(listing),
    )
