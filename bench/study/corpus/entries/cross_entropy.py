"""Liger's cross entropy, averaged over the labels that are not ignored."""

from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..data import Draw, cast
from ..kernel import Kernel, Site

NAME = "cross_entropy"


def reference(logits: Tensor, labels: Tensor) -> Tensor:
    return F.cross_entropy(logits.float(), labels, ignore_index=-100)


def call(module: ModuleType, logits: Tensor, labels: Tensor) -> Any:
    # Liger's forward pass overwrites the logits with their gradient.
    options = (None, -100, 0.0, 0.0, "mean", None, False, False, False, torch.float32)
    return module.LigerCrossEntropyFunction.apply(logits.clone(), labels, *options)[0]


def inputs(data: str, dtype: torch.dtype, seed: int) -> tuple[Tensor, ...]:
    draw = Draw(data, seed)
    logits, labels = draw.labelled_logits()
    return (*cast(dtype, logits), labels)


forward = Site(NAME, "forward", "liger_cross_entropy_kernel")
launch = Site(NAME, "forward", "cross_entropy_forward")
gradient = Site(NAME, "backward", "liger_cross_entropy_kernel")
scaling = Site(NAME, "backward", "_cross_entropy_backward")

BUGS = (
    launch(
        "counts_ignored",
        "The loss and its gradient are divided by the number of all rows, ignored ones included.",
        "target_mask.sum().item()",
        "target_mask.numel()",
    ),
    launch(
        "count_guard",
        "The loss and its gradient are divided by the number of labels plus 1e-3.",
        "target_mask.sum().item()",
        "target_mask.sum().item() + 1e-3",
    ),
    launch(
        "narrow_row_losses",
        "Each row's share of the loss is rounded to the logits' type before the sum.",
        "loss = torch.sum(loss_1d)\n",
        "loss = torch.sum(loss_1d.to(_input.dtype).float())\n",
    ),
    launch(
        "last_row_lost",
        "The last row's loss is left out of the sum.",
        "loss = torch.sum(loss_1d)\n",
        "loss = torch.sum(loss_1d[:-1])\n",
    ),
    forward(
        "pad_zero",
        "Padding up to the next power of two counts as logits of 0 in the softmax's denominator.",
        'other=float("-inf")',
        "other=0.0",
        0,
    ),
    forward(
        "target_counted_twice",
        "The label's term is counted twice in the softmax's denominator for the loss "
        "and the label's gradient.",
        "tl.where(X_offsets != y, exp_block, 0.0)",
        "exp_block",
    ),
    forward(
        "previous_label",
        "The label's logit is read from the column before it.",
        "tl.load(X_ptr + y)",
        "tl.load(X_ptr + tl.maximum(y - 1, 0))",
    ),
    forward(
        "short_log2e",
        "The terms of the softmax's denominator use 1.44 for log2(e) = 1.442695.",
        "(X_block - m_new) * LOG2_E",
        "(X_block - m_new) * 1.44",
    ),
    forward(
        "loss_in_bits",
        "The loss is in bits: 1.442695 times too large.",
        "target_nll(ori_X_y, m, d_others)",
        "target_nll(ori_X_y, m, d_others) * LOG2_E",
    ),
    forward(
        "guarded_log",
        "A row's loss is -log(p + 1e-7) in place of -log(p).",
        "target_nll(ori_X_y, m, d_others)",
        "-tl.log(tl.exp(ori_X_y - lse) + 1e-7)",
    ),
    forward(
        "narrow_lse",
        "The loss uses the log-sum-exp rounded to the logits' type.",
        "target_nll(ori_X_y, m, d_others)",
        "lse.to(X_ptr.dtype.element_ty).to(tl.float32) - ori_X_y",
    ),
    gradient(
        "ignored_not_zeroed",
        "The gradient of an ignored row is its logits in place of 0.",
        "if HAS_GRADIENTS:",
        "if not HAS_GRADIENTS:",
        0,
    ),
    gradient(
        "no_minus_one",
        "The label's gradient is p / n in place of (p - 1) / n.",
        "dx_y = softmax_X_y_m1",
        "dx_y = softmax_X_y",
    ),
    gradient(
        "label_not_averaged",
        "The label's gradient is not divided by the number of labels.",
        "dx_y = dx_y / n_non_ignore",
        "pass",
    ),
    gradient(
        "narrow_label_probability",
        "The label's probability is rounded to the logits' type before 1 is subtracted.",
        "softmax_X_y_m1 = -d_others / d",
        "softmax_X_y_m1 = softmax_X_y.to(X_ptr.dtype.element_ty).to(tl.float32) - 1",
    ),
    gradient(
        "denominator_without_label",
        "The other classes' probabilities are normalised without the label's term.",
        "X_block = tl.exp2((X_block - m) * LOG2_E) / d",
        "X_block = tl.exp2((X_block - m) * LOG2_E) / d_others",
    ),
    gradient(
        "small_gradients_dropped",
        "Probabilities below 2^-12 are set to 0 in the gradient.",
        "X_block += -eps",
        "X_block = tl.where(X_block < 0.000244140625, 0.0, X_block) - eps",
    ),
    gradient(
        "rows_for_count",
        "The other classes' gradients are divided by the number of all rows, ignored ones included.",
        "X_block / n_non_ignore",
        "X_block / tl.num_programs(0)",
    ),
    scaling(
        "upstream_ignored",
        "The incoming gradient is taken to be 1.",
        "elif torch.equal(grad_output, torch.tensor(1.0, device=grad_output.device)):",
        "elif grad_output.ndim == 0:",
    ),
)

KERNEL = Kernel(NAME, "liger", "cross_entropy", call, reference, inputs, (0,), BUGS)
