"""Triton kernels with PyTorch references, inputs and planted bugs.

The bugs were written by a model from the kernels alone, without sight of the tool that they measure.
They are frozen: to edit one after seeing how it is diagnosed would bias the measurement.

    kernel = KERNELS[0]
    inputs = kernel.inputs("normal", torch.bfloat16, 0)
    expected = kernel.reference(*inputs)
    wrong = kernel.load(kernel.bugs[0])(*(x.cuda() for x in inputs))

`load` needs Triton, a GPU and, for Liger's kernels, liger-kernel at LIGER_VERSION. The rest needs only
PyTorch, and "activations" the file that activations.py writes. Some bugs show only in some types, shapes
or data: seeds 0 to 4 give each kernel's five shapes.
"""

from .data import DATA
from .entries import (
    adamw,
    add_rms_norm,
    attention,
    causal_conv,
    cross_entropy,
    gated_scan,
    geglu,
    group_norm,
    kl_div,
    layer_norm,
    linear_gelu,
    log_softmax,
    rms_norm,
    rope,
    smoothed_cross_entropy,
    softmax,
    swiglu,
    window_attention,
)
from .kernel import LIGER_VERSION, Bug, Kernel

__all__ = ["DATA", "KERNELS", "LIGER_VERSION", "Bug", "Kernel"]

KERNELS: list[Kernel] = [
    rms_norm.KERNEL,
    add_rms_norm.KERNEL,
    layer_norm.KERNEL,
    group_norm.KERNEL,
    rope.KERNEL,
    swiglu.KERNEL,
    geglu.KERNEL,
    softmax.KERNEL,
    cross_entropy.KERNEL,
    smoothed_cross_entropy.KERNEL,
    kl_div.KERNEL,
    attention.KERNEL,
    window_attention.KERNEL,
    linear_gelu.KERNEL,
    log_softmax.KERNEL,
    gated_scan.KERNEL,
    causal_conv.KERNEL,
    adamw.KERNEL,
]
