"""Liger's KL divergence for each element, from log-probabilities to a constant target's probabilities."""

from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..data import LOGIT_SHAPES, Draw, cast
from ..kernel import Kernel, Site

NAME = "kl_div"


def reference(log_p: Tensor, target: Tensor) -> Tensor:
    return F.kl_div(log_p.float(), target.float(), reduction="none")


def call(module: ModuleType, log_p: Tensor, target: Tensor) -> Any:
    return module.LigerKLDivLossFunction.apply(log_p, target, "none")


def inputs(data: str, dtype: torch.dtype, seed: int) -> tuple[Tensor, ...]:
    draw = Draw(data, seed)
    rows, cols = draw.pick(LOGIT_SHAPES)
    student, teacher = (draw.values(name, rows, cols, scale=2.0) for name in ("early_logits", "logits"))
    return cast(dtype, student.log_softmax(-1), teacher.softmax(-1))


forward = Site(NAME, "forward", "_kldiv_kernel_forward")
backward = Site(NAME, "backward", "_kldiv_kernel_backward")
scaling = Site(NAME, "backward", "kldiv_backward_triton")
function = Site(NAME, "backward", "LigerKLDivLossFunction")

BUGS = (
    forward(
        "floor_1e-6",
        "The target is clamped below at 1e-6 in the logarithm, in place of 1e-10.",
        "tl.maximum(y_true, eps)",
        "tl.maximum(y_true, 1e-6)",
    ),
    forward(
        "guard_added",
        "The logarithm is of target + 1e-8 in place of the target.",
        "tl.maximum(y_true, eps)",
        "y_true + 1e-8",
    ),
    forward("no_guard", "A target of 0 gives NaN in place of 0.", "tl.maximum(y_true, eps)", "y_true"),
    forward(
        "log_base_two",
        "The target's logarithm is in base 2 in place of e.",
        "tl.log(tl.maximum",
        "tl.log2(tl.maximum",
    ),
    forward(
        "short_ln2",
        "The target's logarithm is 0.693 log2 in place of 0.693147 log2.",
        "tl.log(tl.maximum",
        "0.693 * tl.log2(tl.maximum",
    ),
    forward(
        "narrow_log",
        "The target's logarithm is rounded to the input's type.",
        "eps)) - y)",
        "eps)).to(y_ptr.dtype.element_ty).to(tl.float32) - y)",
    ),
    forward(
        "no_entropy",
        "The loss is -t log p, without the term t log t.",
        "(tl.log(tl.maximum(y_true, eps)) - y)",
        "(-y)",
    ),
    forward(
        "weighted_by_prediction",
        "log t - log p is weighted by p in place of t.",
        "loss = y_true * (",
        "loss = tl.exp(y) * (",
    ),
    forward(
        "negative_terms_dropped",
        "Negative terms are clamped to 0.",
        "loss_ptr + offsets, loss,",
        "loss_ptr + offsets, tl.maximum(loss, 0.0),",
    ),
    forward("last_column_lost", "The last column's loss is 0.", "offsets < n_cols", "offsets < n_cols - 1"),
    backward("gradient_sign", "The gradient is t dy in place of -t dy.", "target * -1", "target"),
    backward(
        "target_as_log", "The gradient is -e^t dy in place of -t dy.", "if not log_target:", "if log_target:"
    ),
    backward(
        "gradient_floor",
        "The gradient uses the target clamped below at 1e-7.",
        "target * -1",
        "tl.maximum(target, 1e-7) * -1",
    ),
    scaling(
        "upstream_bf16",
        "The incoming gradient is rounded to bf16.",
        "new_grads * grad_output",
        "new_grads * grad_output.bfloat16()",
    ),
    function(
        "gradient_averaged",
        "The gradient is divided by the number of rows.",
        'if ctx.reduction == "batchmean":\n            derivative',
        'if ctx.reduction != "sum":\n            derivative',
    ),
    function(
        "target_saved_f16",
        "The gradient uses the target rounded to f16, which loses values below 3e-8.",
        "save_for_backward(y_true)",
        "save_for_backward(y_true.half())",
    ),
)

KERNEL = Kernel(NAME, "liger", "kl_div", call, reference, inputs, (0,), BUGS)
