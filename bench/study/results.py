"""What a kernel of the corpus gives on one case, and what its reference gives in other arithmetics."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map

from corpus import KERNELS, Kernel

Results = list[torch.Tensor]  # The outputs, and then the gradients.


class _AllF64(TorchFunctionMode):  # type: ignore[misc]
    """A reference's own casts to f32 would spoil the truth of an f32 kernel."""

    def __torch_function__(self, function: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs = tree_map(lambda x: torch.float64 if x is torch.float32 else x, (args, kwargs or {}))
        return (torch.Tensor.double if function is torch.Tensor.float else function)(*args, **kwargs)


@dataclass(frozen=True)
class Case:
    name: str
    data: str
    dtype: str
    seed: int

    def __str__(self) -> str:
        return f"{self.name} in {self.dtype}, {self.data}, seed {self.seed}"

    @cached_property
    def kernel(self) -> Kernel:
        return next(kernel for kernel in KERNELS if kernel.name == self.name)

    def inputs(self, device: str = "cpu", wide: bool = False) -> tuple[torch.Tensor, ...]:
        made = self.kernel.inputs(self.data, getattr(torch, self.dtype), self.seed)
        return tuple(
            (x.double() if wide and x.is_floating_point() else x)
            .to(device)
            .requires_grad_(k in self.kernel.differentiable)
            for k, x in enumerate(made)
        )

    def cotangents(self, outputs: Results) -> Results:
        """Normal numbers that each of the formats holds."""
        generator = torch.Generator().manual_seed(self.seed)
        return [torch.randn(y.shape, generator=generator).half().bfloat16().to(y) for y in outputs]

    def results(self, function: Callable[..., Any], device: str, wide: bool = False) -> Results:
        inputs = self.inputs(device, wide)
        got = function(*inputs)
        outputs = list(got) if isinstance(got, tuple) else [got]
        kept = [y.detach().cpu().clone() for y in outputs]
        if not self.kernel.backward:
            return kept
        leaves = [x for x in inputs if x.requires_grad]
        return kept + [g.cpu() for g in torch.autograd.grad(outputs, leaves, self.cotangents(outputs))]

    @cached_property
    def baseline(self) -> Results:
        """The reference as it is written, on the CPU."""
        return self.results(self.kernel.reference, "cpu")

    @cached_property
    def truth(self) -> Results:
        def in_f64(*inputs: torch.Tensor) -> Any:
            with _AllF64():
                return self.kernel.reference(*inputs)

        return self.results(in_f64, "cpu", wide=True)
