"""References that state a rounding which one of Liger's kernels makes, and its plain reference does not.

They were written after the study had found those. Over the real numbers each is the plain reference.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from corpus import KERNELS

_PLAIN = {kernel.name: kernel.reference for kernel in KERNELS}


class _NarrowSoftmax(torch.autograd.Function):  # type: ignore[misc]
    """The backward pass takes the stored output, and adds in its format, in a tree."""

    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        context.save_for_backward(y := _PLAIN["softmax"](x))
        return y

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        (y,) = context.saved_tensors
        terms = torch.nn.functional.pad(gradient * y, (0, 2 ** (y.shape[-1] - 1).bit_length() - y.shape[-1]))
        while terms.shape[-1] > 1:
            terms = terms[..., ::2] + terms[..., 1::2]
        return y * (gradient - terms)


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
    **{name: _with_stored_gradient(name) for name in ("cross_entropy", "smoothed_cross_entropy")},
}
