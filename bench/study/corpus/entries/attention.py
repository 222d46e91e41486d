"""Causal flash attention with grouped heads."""

from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..data import Draw, cast
from ..kernel import Kernel, Site

NAME = "attention"
# Batch, query heads, key heads, length, head size.
SHAPES = ((1, 6, 2, 150, 64), (1, 9, 3, 100, 64), (2, 4, 2, 77, 64), (1, 6, 2, 128, 64), (1, 6, 2, 203, 32))


def reference(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    group, n = q.shape[1] // k.shape[1], q.shape[2]
    k, v = k.repeat_interleave(group, dim=1), v.repeat_interleave(group, dim=1)
    scores = torch.matmul(q, k.transpose(2, 3)) * q.shape[-1] ** -0.5
    future = torch.ones(n, n, dtype=torch.bool, device=q.device).triu(1)
    weights = F.softmax(scores.masked_fill(future, float("-inf")), dim=-1, dtype=torch.float32)
    return torch.matmul(weights.to(q.dtype), v)


def call(module: ModuleType, q: Tensor, k: Tensor, v: Tensor) -> Any:
    return module.Attention.apply(q, k, v)


def inputs(data: str, dtype: torch.dtype, seed: int) -> tuple[Tensor, ...]:
    draw = Draw(data, seed)
    batch, heads, kv_heads, length, dim = draw.pick(SHAPES)
    return cast(dtype, *(x[..., :dim] for x in draw.heads(batch, heads, kv_heads, length, rotated=True)))


forward = Site(NAME, "forward", "forward_kernel")
launch = Site(NAME, "forward", "Attention")
saving = Site(NAME, "backward", "forward_kernel")
dq = Site(NAME, "backward", "dq_kernel")
dkv = Site(NAME, "backward", "dkv_kernel")

BUGS = (
    forward(
        "sees_next",
        "A query also sees the next key, when that is in its own block of 32.",
        "<= rows[:, None]",
        "<= rows[:, None] + 1",
    ),
    forward(
        "heads_interleaved",
        "Query head h uses key head h mod key heads in place of h // group.",
        "head // group",
        "head % (tl.num_programs(1) // group)",
    ),
    forward(
        "output_not_rescaled",
        "The running output is not rescaled when the running maximum grows.",
        "acc * shrink[:, None]",
        "acc",
    ),
    forward(
        "total_not_rescaled",
        "The running denominator is not rescaled when the running maximum grows.",
        "total * shrink",
        "total",
    ),
    forward(
        "rescale_base_e",
        "The running sums are rescaled by e^d in place of 2^d, for a base-2 change d of the maximum.",
        "tl.exp2(top - new_top)",
        "tl.exp(top - new_top)",
    ),
    forward(
        "short_log2e", "The forward scores use 1.44 for log2(e) = 1.442695.", "scale * LOG2E", "scale * 1.44"
    ),
    forward(
        "weak_mask",
        "Future keys in a query's own block of 32 get the base-2 score -20 in place of -inf.",
        'scores, float("-inf"))',
        "scores, -20.0)",
    ),
    forward(
        "narrow_accumulator",
        "The running output is rounded to the input's type after each block of 32 keys.",
        "top = new_top\n",
        "top = new_top\n        acc = acc.to(v.dtype).to(tl.float32)\n",
    ),
    forward(
        "truncated_weights",
        "The weights are rounded toward zero before they multiply v, but not in the denominator.",
        "p.to(v.dtype)",
        'p.to(v.dtype, fp_downcast_rounding="rtz")',
    ),
    forward(
        "scores_tf32",
        "For f32 inputs the forward scores are computed in TF32.",
        'tl.trans(k), input_precision="ieee"',
        'tl.trans(k), input_precision="tf32"',
    ),
    launch(
        "scale_fixed",
        "The scores are scaled by 1/sqrt(128) in place of 1/sqrt(head size).",
        "dim**-0.5",
        "128**-0.5",
    ),
    saving(
        "narrow_lse",
        "The backward pass uses the base-2 log-sum-exp rounded to the input's type.",
        "top + tl.log2(total)",
        "(top + tl.log2(total)).to(q.dtype)",
    ),
    saving(
        "lse_natural_log",
        "The saved log-sum-exp has ln in place of log2 of the denominator.",
        "tl.log2(total)",
        "tl.log(total)",
    ),
    dq("dq_unscaled", "dq lacks the factor 1/sqrt(head size).", "dq * scale", "dq"),
    dq("dq_no_delta", "dq uses ds = p dp in place of p (dp - sum(out do)).", "(dp - delta[:, None])", "dp"),
    dq("dq_no_diagonal", "Each query's own key is left out of dq.", "<= rows[:, None]", "< rows[:, None]"),
    dq(
        "narrow_delta",
        "sum(out do) is rounded to the input's type.",
        "do.to(tl.float32), 1)",
        "do.to(tl.float32), 1).to(q.dtype).to(tl.float32)",
    ),
    dkv(
        "group_last_head_lost",
        "The last query head of each group is left out of dk and dv.",
        "(kv_head + 1) * group",
        "(kv_head + 1) * group - 1",
    ),
    dkv(
        "ragged_block_lost",
        "Queries after the last multiple of 32 are left out of dk and dv.",
        "range(block * BLOCK, n, BLOCK)",
        "range(block * BLOCK, n // BLOCK * BLOCK, BLOCK)",
    ),
    dkv("dk_log2e", "dk is 1.442695 times too large.", "dk * scale", "dk * (scale * LOG2E)"),
    dkv(
        "narrow_dv",
        "dv is rounded to the input's type after each block of 32 queries.",
        "dp = tl.dot(v,",
        "dv = dv.to(v.dtype).to(tl.float32)\n            dp = tl.dot(v,",
    ),
)

KERNEL = Kernel(NAME, "own", "attention", call, reference, inputs, (0, 1, 2), BUGS)
