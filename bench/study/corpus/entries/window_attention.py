"""Soft-capped sliding-window attention of the last queries over a cache, split over the keys."""

from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..data import Draw, cast
from ..kernel import Kernel, Site

NAME = "window_attention"
WINDOW, CAP = 128, 50.0
# Query heads, key heads, queries, keys, head size.
SHAPES = (
    (9, 3, 40, 300, 64),
    (6, 2, 64, 256, 64),
    (9, 3, 19, 211, 64),
    (4, 2, 90, 150, 64),
    (6, 3, 75, 317, 32),
)


def reference(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    group, queries, keys = q.shape[1] // k.shape[1], q.shape[2], k.shape[2]
    k, v = k.repeat_interleave(group, dim=1), v.repeat_interleave(group, dim=1)
    scores = torch.matmul(q, k.transpose(2, 3)) * q.shape[-1] ** -0.5
    scores = torch.tanh(scores / CAP) * CAP
    positions = torch.arange(keys, device=q.device)
    distance = positions[keys - queries :, None] - positions
    scores = scores.masked_fill((distance < 0) | (distance >= WINDOW), float("-inf"))
    return torch.matmul(F.softmax(scores, dim=-1, dtype=torch.float32).to(q.dtype), v)


def call(module: ModuleType, q: Tensor, k: Tensor, v: Tensor) -> Any:
    return module.window_attention(q, k, v, WINDOW, CAP)


def inputs(data: str, dtype: torch.dtype, seed: int) -> tuple[Tensor, ...]:
    draw = Draw(data, seed)
    heads, kv_heads, queries, keys, dim = draw.pick(SHAPES)
    q, k, v = (x[..., :dim] for x in draw.heads(1, heads, kv_heads, keys, rotated=True))
    return cast(dtype, q[:, :, -queries:], k, v)


split = Site(NAME, "forward", "split_kernel")
merge = Site(NAME, "forward", "merge_kernel")
launch = Site(NAME, "forward", "window_attention")

BUGS = (
    split(
        "window_129", "The window holds 129 keys in place of 128.", "distance < window", "distance <= window"
    ),
    split(
        "own_key_hidden", "A query does not see the key at its own position.", "distance >= 0", "distance > 0"
    ),
    split(
        "not_causal",
        "A query also sees up to 127 later keys, and zero keys that pad the cache to a multiple of 64.",
        "(distance >= 0) & (distance < window)",
        "tl.abs(distance) < window",
    ),
    split(
        "aligned_left",
        "The queries are placed at the start of the cache in place of its end.",
        "keys - queries + rows",
        "rows",
    ),
    split(
        "window_by_blocks",
        "The window's far edge is rounded outward to a multiple of 32 keys.",
        "(distance < window)",
        "(position[:, None] - (cols[None, :] | (BLOCK - 1)) < window)",
    ),
    split("no_cap", "The scores are not soft-capped at 50.", "cap * tanh(scores / cap)", "scores"),
    split(
        "cap_30",
        "The soft cap is 30 in place of 50.",
        "cap * tanh(scores / cap)",
        "30.0 * tanh(scores / 30.0)",
    ),
    split(
        "cap_before_scale",
        "The soft cap of 50 is applied before the scores are scaled by 1/sqrt(head size).",
        "cap * tanh(scores / cap)",
        "scale * cap * tanh(scores / scale / cap)",
    ),
    split(
        "last_value_lost",
        "The cache's last value is read as 0.",
        "v_ptr + offsets, mask=cols[:, None] < keys",
        "v_ptr + offsets, mask=cols[:, None] < keys - 1",
    ),
    split(
        "total_starts_at_one",
        "Each part's denominator starts at 1 and its maximum at 0, like an extra key "
        "with score 0 and value 0.",
        "-1e30, tl.float32)\n    total = tl.zeros((BLOCK,), tl.float32)",
        "0.0, tl.float32)\n    total = tl.full((BLOCK,), 1.0, tl.float32)",
    ),
    split(
        "weights_bf16",
        "The weights are rounded to bf16 before they multiply v, whatever the input's type.",
        "p.to(v.dtype)",
        "p.to(tl.bfloat16).to(v.dtype)",
    ),
    split(
        "guarded_division",
        "Each part's output is divided by its denominator plus 1e-3.",
        "tl.where(total > 0, total, 1.0)",
        "(total + 1e-3)",
    ),
    split(
        "lse_base_two",
        "Each part's log-sum-exp has log2 in place of ln of its denominator.",
        "tl.log(total)",
        "tl.log2(total)",
    ),
    split(
        "lse_only_maximum",
        "The parts are weighted by their largest score in place of their log-sum-exp.",
        "top + tl.log(total)",
        "top",
    ),
    merge(
        "merge_base_two", "The parts are weighted by 2^lse in place of e^lse.", "tl.exp(lse", "tl.exp2(lse"
    ),
    merge(
        "pad_zero",
        "Padding the parts to a power of two adds parts with a log-sum-exp of 0 and an output of 0.",
        'other=float("-inf")',
        "other=0.0",
    ),
    merge(
        "small_parts_dropped",
        "Parts with under 1% of the largest part's weight are left out of the numerator.",
        "values * weights[:, None]",
        "values * tl.where(weights < 0.01, 0.0, weights)[:, None]",
    ),
    launch(
        "narrow_lse",
        "Each part's log-sum-exp is rounded to the input's type.",
        "shape[:-1], dtype=torch.float32",
        "shape[:-1], dtype=q.dtype",
    ),
    launch(
        "narrow_parts",
        "Each part's output is rounded to the input's type before the merge.",
        "*q.shape), dtype=torch.float32",
        "*q.shape), dtype=q.dtype",
    ),
    launch(
        "ragged_part_lost",
        "Keys after the last multiple of 64 are left out.",
        "triton.cdiv(keys, SPLIT)",
        "keys // SPLIT",
    ),
)

KERNEL = Kernel(NAME, "own", "window_attention", call, reference, inputs, (), BUGS)
