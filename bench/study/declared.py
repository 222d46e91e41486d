"""References that state what one of Liger's kernels does, and its plain reference does not.

They were written from Liger's source, after the study had found those. Over the real numbers each is the
plain reference, but for the clamp in the KL divergence.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from corpus import KERNELS
from corpus.entries import group_norm

_PLAIN = {kernel.name: kernel.reference for kernel in KERNELS}


def _narrow_sum(terms: Tensor) -> Tensor:
    """Along the last axis, in a tree whose every addition rounds to their format."""
    terms = torch.nn.functional.pad(terms, (0, 2 ** (terms.shape[-1] - 1).bit_length() - terms.shape[-1]))
    while terms.shape[-1] > 1:
        terms = terms[..., ::2] + terms[..., 1::2]
    return terms


def _clamped_kl_div(log_p: Tensor, target: Tensor) -> Tensor:
    return target.float() * (target.float().clamp(min=1e-10).log() - log_p.float())


class _NarrowSoftmax(torch.autograd.Function):  # type: ignore[misc]
    """The backward pass takes the stored output, and adds in its format, in a tree."""

    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        context.save_for_backward(y := _PLAIN["softmax"](x))
        return y

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        (y,) = context.saved_tensors
        return y * (gradient - _narrow_sum(gradient * y))


class _NarrowGroupNorm(torch.autograd.Function):  # type: ignore[misc]
    """The backward pass has the mean, the scale and each channel's sums in the input's format.

    The gradients of the weight and the bias go through bf16, and are added up in their own format.
    """

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        return _PLAIN["group_norm"](x, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        x, weight = context.saved_tensors
        shape = (len(x), group_norm.GROUPS, -1, x.shape[-1])
        x, gradient, weight = x.reshape(shape), gradient.reshape(shape), weight.view(shape[1], -1, 1)
        variance, mean = torch.var_mean(x.float(), (2, 3), correction=0, keepdim=True)
        scale = (variance + group_norm.EPS).rsqrt().to(x.dtype)
        normal, weighted = (x - mean.to(x.dtype)) * scale, weight * gradient
        first, second = (
            _narrow_sum(terms).float().sum(2, keepdim=True) / x[0, 0].numel()
            for terms in (normal * weighted, weighted)
        )
        of_x = ((weighted - (normal * first + second)) * scale).to(x.dtype)
        through = torch.float32 if x.dtype == torch.float32 else torch.bfloat16
        rest = (_narrow_sum(terms).to(through).to(x.dtype) for terms in (gradient * normal, gradient))
        return of_x.flatten(1, 2), *(functools.reduce(torch.add, sums).flatten() for sums in rest)


class _StoredGradient(torch.autograd.Function):  # type: ignore[misc]
    """The forward pass stores the loss's gradient in the logits' format, and the backward pass scales it."""

    @staticmethod
    def forward(context: Any, loss: Callable[..., Tensor], logits: Tensor, labels: Tensor) -> Tensor:
        with torch.enable_grad():
            own = logits.detach().requires_grad_()
            losses = loss(own, labels)
            context.save_for_backward(*torch.autograd.grad(losses.sum(), own))
        return losses.detach()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor, None]:
        (stored,) = context.saved_tensors
        return None, (stored.float() * gradient.unsqueeze(-1)).to(stored.dtype), None


def _with_stored_gradient(name: str) -> Callable[..., Tensor]:
    return lambda logits, labels: _StoredGradient.apply(_PLAIN[name], logits, labels)


DECLARED: dict[str, Callable[..., Tensor]] = {
    "softmax": lambda x: _NarrowSoftmax.apply(x),
    "group_norm": lambda x, weight, bias: _NarrowGroupNorm.apply(x, weight, bias),
    "kl_div": _clamped_kl_div,
    **{name: _with_stored_gradient(name) for name in ("cross_entropy", "smoothed_cross_entropy")},
}
