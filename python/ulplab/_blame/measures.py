"""How far an output is from the truth, as one differentiable number."""

import copy
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_map

from ulplab._blame.steps import Place
from ulplab._errors import InputError
from ulplab._options import Array

__tracebackhide__ = True

NAMES = ("squared", "kl", "loss")


def _mapped(tree: Any, change: Callable[[Any], Any]) -> Any:
    """PyTorch's trees do not enter a plain dataclass."""

    def of_leaf(leaf: Any) -> Any:
        if not dataclasses.is_dataclass(leaf) or isinstance(leaf, type | Place):
            return change(leaf)
        own = copy.copy(leaf)
        for field in dataclasses.fields(leaf):
            object.__setattr__(own, field.name, _mapped(getattr(leaf, field.name), change))
        return own

    return tree_map(of_leaf, tree)


class Outputs:
    """The floating tensors of what the model returned, and the structure around them."""

    def __init__(self, result: Any, place_of: Callable[[Array], Place]) -> None:
        self.places: list[Place] = []

        def placed(leaf: Any) -> Any:
            if not _is_floating(leaf):
                return leaf
            self.places.append(place_of(leaf))
            return self.places[-1]

        self._tree = _mapped(result, placed)
        if not self.places:
            raise InputError(f"the model returned {type(result).__name__}, with no floating tensor in it")

    def structured(self, values: Sequence[Array]) -> Any:
        by_place = dict(zip(self.places, values, strict=True))
        return _mapped(self._tree, lambda x: x.shown(by_place[x]) if isinstance(x, Place) else x)

    def field(self, values: Sequence[Array], name: str) -> Array:
        """The one of that name, or else the first that is one number for a loss, or several for logits."""
        result = self.structured(values)
        found = result.get(name) if isinstance(result, Mapping) else getattr(result, name, None)
        likely = (x for x in values if (x.numel() == 1) == (name == "loss"))
        return next(likely, values[0]) if found is None else found


def _is_floating(value: Any) -> bool:
    return (
        isinstance(value, torch.Tensor)
        and value.numel() > 0
        and (value.is_floating_point() or value.is_complex())
    )


def squared(values: Sequence[Array], truth: Sequence[Array]) -> Array:
    errors = (torch.where(t.isfinite(), x - t, 0) for x, t in zip(values, truth, strict=True))
    return torch.stack([error.square().sum().cpu() for error in errors]).sum()


def relative_l2(values: Sequence[Array], truth: Sequence[Array]) -> float | None:
    size = float(squared([torch.zeros_like(x) for x in truth], truth))
    return (float(squared(values, truth)) / size) ** 0.5 if size else None


def _divergence(logits: Array, truth: Array) -> Array:
    """The mean of KL(p || q), as a sum of p (e^d - 1 - d), with d = log(q / p): no terms cancel."""
    log_p = truth.log_softmax(-1)
    d = torch.where(log_p.isfinite(), logits.log_softmax(-1) - log_p, 0)
    terms = torch.where(
        d < 1, log_p.exp() * (d.clamp(max=1).expm1() - d), (log_p + d).exp() - log_p.exp() * (1 + d)
    )
    return terms.sum(-1).mean()


def measure_of(choice: Any, outputs: Outputs, truth: Sequence[Array]) -> Callable[[Sequence[Array]], Array]:
    """It is 0 at the truth."""
    if choice == "squared":
        return lambda values: squared(values, truth)
    if choice == "kl":
        logits = outputs.field(truth, "logits")
        if logits.dim() == 0 or logits.shape[-1] < 2:
            raise InputError(
                f"measure='kl' needs logits along the last axis, and the output is {list(logits.shape)}"
            )
        return lambda values: _divergence(outputs.field(values, "logits"), logits)

    def loss(values: Sequence[Array]) -> Array:
        value = outputs.field(values, "loss") if choice == "loss" else choice(outputs.structured(values))
        if not isinstance(value, torch.Tensor) or value.numel() != 1 or not value.is_floating_point():
            kind = list(value.shape) if isinstance(value, torch.Tensor) else type(value).__name__
            raise InputError(f"the measure must be a floating tensor of one element, and is {kind}")
        if value.dtype != torch.float64:
            raise InputError("the measure is given f64, and must stay in it, or its own rounding is measured")
        return value.sum()

    exact = loss(truth)
    return lambda values: loss(values) - exact
