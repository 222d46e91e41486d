"""An online log-softmax with a temperature."""

from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..data import Draw, cast
from ..kernel import Kernel, Site

NAME = "log_softmax"
TEMPERATURE = 0.7


def reference(x: Tensor) -> Tensor:
    return F.log_softmax(x.float() / TEMPERATURE, dim=-1).to(x.dtype)


def call(module: ModuleType, x: Tensor) -> Any:
    return module.LogSoftmax.apply(x, TEMPERATURE)


def inputs(data: str, dtype: torch.dtype, seed: int) -> tuple[Tensor, ...]:
    draw = Draw(data, seed)
    return cast(dtype, draw.labelled_logits()[0])


forward = Site(NAME, "forward", "forward_kernel")
saving = Site(NAME, "backward", "forward_kernel")
backward = Site(NAME, "backward", "backward_kernel")

BUGS = (
    forward(
        "not_rescaled",
        "The running sum is not rescaled when the running maximum grows.",
        "total * tl.exp(top - new_top)",
        "total",
    ),
    forward(
        "rescale_base_two",
        "The running sum is rescaled by 2^d in place of e^d when the maximum changes by d.",
        "tl.exp(top - new_top)",
        "tl.exp2(top - new_top)",
    ),
    forward(
        "pad_zero",
        "Padding up to a multiple of 128 counts as logits of 0 in the sum.",
        'other=float("-inf")',
        "other=0.0",
    ),
    forward(
        "ragged_block_lost",
        "Columns after the last multiple of 128 are left out of the sum.",
        "range(0, n, BLOCK)",
        "range(0, n // BLOCK * BLOCK, BLOCK)",
        0,
    ),
    forward(
        "sum_starts_at_one",
        "The sum has an extra term 1, as if the row had one more logit of 0.",
        'top = float("-inf")\n    total = 0.0',
        "top = 0.0\n    total = 1.0",
    ),
    forward(
        "narrow_total",
        "The running sum is rounded to the input's type after each block of 128.",
        "top = new_top\n",
        "top = new_top\n        total = total.to(raw.dtype).to(tl.float32)\n",
    ),
    forward(
        "narrow_scaled",
        "In the sum, x / 0.7 is rounded to the input's type.",
        "raw.to(tl.float32) / temperature",
        "(raw / temperature).to(raw.dtype).to(tl.float32)",
    ),
    forward(
        "sum_without_temperature",
        "The log-sum-exp is of x in place of x / 0.7.",
        "raw.to(tl.float32) / temperature",
        "raw.to(tl.float32)",
    ),
    forward(
        "guarded_log",
        "The sum has 1e-5 added to it before the logarithm.",
        "tl.log(total)",
        "tl.log(total + 1e-5)",
    ),
    forward(
        "short_reciprocal",
        "The output multiplies x by 1.43 in place of 1 / 0.7 = 1.428571, with the right log-sum-exp.",
        "logits / temperature",
        "logits * 1.43",
    ),
    forward(
        "floor",
        "The output is clamped below at log(1e-12) = -27.63.",
        "cols, y,",
        "cols, tl.maximum(y, -27.631021),",
    ),
    saving(
        "lse_f16",
        "The backward pass uses the log-sum-exp rounded to f16.",
        "top + log_total",
        "(top + log_total).to(tl.float16)",
    ),
    saving(
        "lse_only_maximum",
        "The backward pass uses the row's maximum in place of its log-sum-exp.",
        "top + log_total",
        "top",
    ),
    backward(
        "no_temperature", "dx is not divided by the temperature 0.7.", "dy_sum) / temperature", "dy_sum)"
    ),
    backward(
        "parenthesis",
        "Only the term p sum(dy) of dx is divided by the temperature 0.7.",
        "(dy - p * dy_sum) / temperature",
        "dy - p * dy_sum / temperature",
    ),
    backward(
        "mean_for_sum",
        "dx uses the mean of dy in place of its sum.",
        "tl.sum(lanes, 0)",
        "tl.sum(lanes, 0) / n",
    ),
    backward(
        "last_block_only", "sum(dy) covers only the last block of 128 columns.", "lanes += ", "lanes = "
    ),
    backward(
        "narrow_lanes",
        "The 128 running sums of dy are rounded to the input's type after each block.",
        "other=0.0).to(tl.float32)\n    dy_sum",
        "other=0.0).to(tl.float32)\n        lanes = "
        "lanes.to(dy_ptr.dtype.element_ty).to(tl.float32)\n    dy_sum",
    ),
    backward(
        "from_rounded_output",
        "The probabilities are recomputed from log-probabilities rounded to the input's type.",
        "tl.exp(x / temperature - lse)",
        "tl.exp((x / temperature - lse).to(x_ptr.dtype.element_ty).to(tl.float32))",
    ),
)

KERNEL = Kernel(NAME, "own", "log_softmax", call, reference, inputs, (0,), BUGS)
