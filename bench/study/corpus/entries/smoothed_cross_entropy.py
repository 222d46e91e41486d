"""Liger's cross entropy for each row, with soft-capping, label smoothing and z-loss."""

from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..data import Draw, cast
from ..kernel import Kernel, Site

NAME = "smoothed_cross_entropy"
CAP, SMOOTHING, Z_LOSS = 30.0, 0.1, 1e-4


def reference(logits: Tensor, labels: Tensor) -> Tensor:
    capped = CAP * torch.tanh(logits.float() / CAP)
    loss = F.cross_entropy(capped, labels, ignore_index=-100, reduction="none", label_smoothing=SMOOTHING)
    return loss + Z_LOSS * torch.logsumexp(capped, dim=-1).square() * (labels != -100)


def call(module: ModuleType, logits: Tensor, labels: Tensor) -> Any:
    # Liger's forward pass overwrites the logits with their gradient.
    options = (None, -100, Z_LOSS, SMOOTHING, "none", CAP, False, False, False, torch.float32)
    return module.LigerCrossEntropyFunction.apply(logits.clone(), labels, *options)[0]


def inputs(data: str, dtype: torch.dtype, seed: int) -> tuple[Tensor, ...]:
    draw = Draw(data, seed)
    logits, labels = draw.labelled_logits()
    return (*cast(dtype, logits), labels)


forward = Site(NAME, "forward", "liger_cross_entropy_kernel")
gradient = Site(NAME, "backward", "liger_cross_entropy_kernel")
scaling = Site(NAME, "backward", "_cross_entropy_backward")

BUGS = (
    forward(
        "label_not_capped",
        "The label's logit is not soft-capped at 30.",
        "ori_X_y = softcap * tanh(ori_X_y / softcap)",
        "pass",
    ),
    forward(
        "cap_50",
        "The soft cap is 50 in place of 30.",
        "softcap = tl.cast(softcap, tl.float32)",
        "softcap = 50.0",
    ),
    forward(
        "capped_padding",
        "Padding up to the next power of two counts as logits of -30 in the softmax's denominator.",
        'X_block = tl.where(X_offsets < n_cols, X_block, float("-inf"))',
        "pass",
    ),
    forward(
        "narrow_capped",
        "The capped logits are rounded to the logits' type in the log-sum-exp and the smoothing term.",
        "X_block = softcap * tanh(X_block / softcap)",
        "X_block = (softcap * tanh(X_block / softcap)).to(X_ptr.dtype.element_ty).to(tl.float32)",
    ),
    forward(
        "smoothing_v_minus_1",
        "Each class's smoothing weight is 0.1 / (V - 1) in place of 0.1 / V.",
        "eps = label_smoothing / n_cols",
        "eps = label_smoothing / (n_cols - 1)",
    ),
    forward(
        "smoothing_block",
        "Each class's smoothing weight is 0.1 over the next power of two in place of 0.1 / V.",
        "eps = label_smoothing / n_cols",
        "eps = label_smoothing / BLOCK_SIZE",
    ),
    forward(
        "label_weight_one",
        "The label's loss has weight 1 in place of 0.9.",
        "loss * (1 - label_smoothing) + smooth_loss",
        "loss + smooth_loss",
    ),
    forward(
        "smoothing_uses_max",
        "The smoothing term uses the largest logit in place of the log-sum-exp.",
        "scaled_x_sum + label_smoothing * lse",
        "scaled_x_sum + label_smoothing * m",
    ),
    forward(
        "z_loss_not_squared",
        "The z-loss is 1e-4 lse in place of 1e-4 lse^2.",
        "z_loss = lse_square_scale * lse * lse",
        "z_loss = lse_square_scale * lse",
    ),
    forward(
        "no_z_loss",
        "The z-loss 1e-4 lse^2 is not added to the loss, though its gradient is kept.",
        "loss += z_loss",
        "pass",
    ),
    gradient(
        "z_gradient_half",
        "The z-loss's gradient away from the label has 1e-4 in place of 2e-4.",
        "X_block += 2 * lse_square_scale",
        "X_block += lse_square_scale",
    ),
    gradient(
        "label_no_z_gradient",
        "The label's gradient lacks the z-loss's term 2e-4 lse p.",
        "dx_y += 2 * lse_square_scale * lse * softmax_X_y",
        "pass",
    ),
    gradient(
        "smoothing_sign",
        "The gradient away from the label adds 0.1 / V in place of subtracting it.",
        "X_block += -eps",
        "X_block += eps",
    ),
    gradient(
        "label_no_uniform_share", "The label's gradient lacks the term -0.1 / V.", "dx_y += -eps", "pass"
    ),
    gradient(
        "label_unsmoothed",
        "The label's gradient subtracts 1 in place of 0.9.",
        "dx_y += label_smoothing",
        "pass",
    ),
    gradient(
        "no_cap_derivative",
        "The gradient away from the label lacks the soft cap's derivative 1 - tanh^2.",
        "X_block * (1 - intermediate * intermediate)",
        "X_block",
    ),
    gradient(
        "cap_derivative_unsquared",
        "Away from the label the soft cap's derivative is 1 - tanh in place of 1 - tanh^2.",
        "intermediate * intermediate",
        "intermediate",
    ),
    gradient(
        "label_capped_twice",
        "The soft cap's derivative at the label is taken at the capped logit in place of the raw one.",
        "t_y = ori_X_y / softcap",
        "t_y = tanh(ori_X_y / softcap)",
    ),
    scaling(
        "upstream_averaged",
        "Every row's gradient is scaled by the mean of the incoming gradient in place of its own.",
        "grad_output.unsqueeze(dim=1)",
        "grad_output.mean()",
    ),
    scaling(
        "upstream_bf16",
        "The incoming gradient is rounded to bf16.",
        "grad_output.unsqueeze(dim=1)",
        "grad_output.bfloat16().float().unsqueeze(dim=1)",
    ),
)

KERNEL = Kernel(NAME, "liger", "cross_entropy", call, reference, inputs, (0,), BUGS)
