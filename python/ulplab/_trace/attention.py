"""The backward pass of attention, as FlashAttention and cuDNN make it. They are the standard, so a reference
that has a softmax and then a product is given their roundings. Over the real numbers nothing changes."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from ulplab._options import Array
from ulplab._trace.call import Call, tensors_in
from ulplab._trace.listing import View, formula
from ulplab._trace.storages import Storages


def _flushed(text: str, like: Array) -> str:
    """They flush what is below 2^-126, and so does a sum with 2^-102, of which that is half an ULP."""
    return text if like.dtype == torch.float64 else f"({text} + 0x1p-102) - 0x1p-102"


def with_one_scale(attend: Callable[..., Array], args: Any, kwargs: dict[str, Any]) -> list[Array]:
    """PyTorch's plain form scales Q and K each by a root, and a cause should give the scale that the user
    knows. That form widens as this does. Nothing for a call that is not of the usual kind."""
    named = (
        dict(zip(("query", "key", "value", "attn_mask", "dropout_p", "is_causal"), args, strict=False))
        | kwargs
    )
    dtype, scale = getattr(named.get("query"), "dtype", None), named.get("scale")
    dtypes = {x.dtype for x in tensors_in(named)} - {torch.bool}
    if (
        dtypes != {dtype}
        or not named["query"].numel()
        or torch.is_autocast_enabled(named["query"].device.type)
    ):
        return []
    wide = torch.promote_types(dtype, torch.float32)
    named = {name: x.to(wide) if getattr(x, "dtype", None) == dtype else x for name, x in named.items()}
    named["query"] = named["query"] * (1 / math.sqrt(named["query"].shape[-1]) if scale is None else scale)
    return [attend(**named | {"scale": 1.0}).to(dtype)]


class Attention:
    def __init__(self, storages: Storages) -> None:
        self._storages = storages
        self._factors = WeakIdKeyDictionary()  # Of each storage that holds a product.
        self._softmaxes: dict[int, tuple[Array, View]] = {}  # The weights and their scores, by storage.
        self._multiplied: set[int] = set()

    def note(self, call: Call) -> None:
        """Of each operation that has made a tensor."""
        out = call.outputs[0]
        if call.name in ("mm", "bmm"):
            self._factors[out.untyped_storage()] = [tensor.detach() for tensor in call.tensors]
            self._multiplied |= self._softmaxes.keys() & {id(call.values[0].untyped_storage())}
        elif call.name == "_to_copy":
            if (factors := self._factors_of(call.values[0])) and out.is_contiguous():
                self._factors[out.untyped_storage()] = factors
        elif call.name in ("_softmax", "_safe_softmax"):
            scores = call.values[0]
            if scores.requires_grad and out.dim() > 1 and call.get("dim") in (-1, out.dim() - 1):
                self._softmaxes[id(out.untyped_storage())] = out, call.read(scores)

    def forget(self, tensor: Array) -> None:
        self._factors.pop(tensor.untyped_storage(), None)
        self._multiplied.discard(id(tensor.untyped_storage()))

    @contextlib.contextmanager
    def weights_recomputed(self) -> Iterator[None]:
        """They keep only each row's logsumexp L, and find P again as exp(S - L), with L's error in it. That
        is wrong for a row whose L is a finite mask's, so past 2^13 it is not allowed."""
        chosen = [pair for key, pair in self._softmaxes.items() if key in self._multiplied]
        before = [self._storages.read(weights) for weights, _ in chosen]
        for (weights, scores), stored in zip(chosen, before, strict=True):
            text = f"l = logsumexp(b, -1); abs(l) < 8192 ? {_flushed('exp(b - l)', weights)} : a"
            self._storages.write(weights, formula(text, [stored, scores], weights.dtype, weights.shape))
        yield
        for (weights, _), stored in zip(chosen, before, strict=True):
            self._storages.write(weights, stored)

    def softmax_backward(self, call: Call) -> Array | None:
        """Where dP = dO V', the row term sum(P dP) is also sum(dO O), with O = P V. They take it from the O
        that they stored."""
        gradient, weights, dim = call.values[:3]
        factors = self._factors_of(gradient)
        if factors is None or dim not in (-1, weights.dim() - 1):
            return None
        wide = torch.promote_types(gradient.dtype, torch.float32)
        left, right, weights = (tensor.to(wide) for tensor in (*factors, weights))
        output = weights.reshape(*left.shape[:-1], -1) @ right.mT
        self._storages.write(output, formula("stored(a)", [call.read(output)], wide, output.shape))
        row_term = (left * output).sum(-1).view(*weights.shape[:-1], 1)
        result = weights * (gradient.to(wide) - row_term)
        self._storages.write(result, formula(_flushed("a", result), [call.read(result)], wide, result.shape))
        return result

    def _factors_of(self, tensor: Array) -> list[Array] | None:
        factors: list[Array] | None = self._factors.get(tensor.untyped_storage())
        whole = (
            factors
            and tensor.shape[-1:] == factors[1].shape[-1:]
            and tensor.numel() == math.prod(factors[0].shape[:-1]) * tensor.shape[-1]
        )
        return factors if whole and tensor.is_contiguous() else None
