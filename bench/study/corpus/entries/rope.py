"""Liger's rotary position embedding."""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from ..data import Draw, cast, rotary_tables, rotate_half
from ..kernel import Kernel, Site

NAME = "rope"
# Batch, query heads, key heads, length.
SHAPES = ((2, 6, 2, 75), (1, 9, 3, 100), (3, 3, 1, 67), (2, 4, 2, 97), (1, 6, 2, 128))


def reference(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    cos, sin = cos.unsqueeze(1), sin.unsqueeze(1)
    return q * cos + rotate_half(q) * sin, k * cos + rotate_half(k) * sin


def call(module: ModuleType, q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> Any:
    # Liger overwrites inputs and incoming gradients that are laid out token by token, as one head is.
    outputs = module.LigerRopeFunction.apply(q.clone(), k.clone(), cos, sin)
    for output in outputs:
        if output.requires_grad:
            output.register_hook(lambda gradient: None if gradient is None else gradient.clone())
    return tuple(output.contiguous() for output in outputs)


def inputs(data: str, dtype: torch.dtype, seed: int) -> tuple[Tensor, ...]:
    draw = Draw(data, seed)
    batch, heads, kv_heads, length = draw.pick(SHAPES)
    q, k, _ = draw.heads(batch, heads, kv_heads, length, rotated=False)
    positions = torch.arange(batch * length).view(batch, length) + 500 * (seed % 3)
    return cast(dtype, q, k, *rotary_tables(positions, 64))


forward = Site(NAME, "forward", "_triton_rope")
backward = Site(NAME, "backward", "_triton_rope")
launch = Site(NAME, "backward", "rope_backward")
saving = Site(NAME, "backward", "LigerRopeFunction")

BUGS = (
    forward(
        "previous_position",
        "Every token but the first is rotated by the previous position's angles.",
        "cos_row_idx = pid % sl",
        "cos_row_idx = tl.maximum(pid % sl - 1, 0)",
    ),
    forward(
        "positions_wrap",
        "A token's index in its sequence is taken modulo 64.",
        "cos_row_idx = pid % sl",
        "cos_row_idx = pid % sl % 64",
    ),
    forward(
        "first_sample_tables",
        "Every sample uses the first sample's positions.",
        "batch_idx = pid // sl",
        "batch_idx = 0",
    ),
    forward(
        "last_frequency_zeroed",
        "The cosine and sine of the slowest frequency are 0.",
        "cos_offsets < rd // 2",
        "cos_offsets < rd // 2 - 1",
    ),
    forward(
        "last_pair_unrotated",
        "The slowest pair of each key head is not rotated.",
        "< n_kh) & (tl.arange(0, pad_rd // 2)[None, :] < rd // 2)",
        "< n_kh) & (tl.arange(0, pad_rd // 2)[None, :] < rd // 2 - 1)",
    ),
    forward(
        "query_heads_as_key_heads",
        "Only as many query heads are rotated as there are key heads.",
        "[:, None] < n_qh)",
        "[:, None] < n_kh)",
    ),
    forward(
        "sine_sign",
        "The first half of q is q1 cos + q2 sin in place of q1 cos - q2 sin.",
        "q_tile_1 * cos_row - q_tile_2 * sin_row",
        "q_tile_1 * cos_row + q_tile_2 * sin_row",
    ),
    forward(
        "reuses_rotated",
        "The second half of k is computed from the first half after its rotation.",
        "k_tile_2 * cos_row + k_tile_1 * sin_row",
        "k_tile_2 * cos_row + new_k_tile_1 * sin_row",
    ),
    forward(
        "cosine_bf16",
        "The cosines are rounded to bf16 whatever their type.",
        "tl.load(cos + cos_offsets, mask=cos_mask, other=0)",
        "tl.load(cos + cos_offsets, mask=cos_mask, other=0).to(tl.bfloat16).to(cos.dtype.element_ty)",
    ),
    forward(
        "sine_f16",
        "The sines are rounded to f16 whatever their type.",
        "tl.load(sin + cos_offsets, mask=cos_mask, other=0)",
        "tl.load(sin + cos_offsets, mask=cos_mask, other=0).to(tl.float16).to(sin.dtype.element_ty)",
    ),
    forward(
        "truncated",
        "The second half of q is rounded toward zero, not to nearest.",
        "q_tile_2 * cos_row + q_tile_1 * sin_row",
        "(q_tile_2.to(tl.float32) * cos_row + q_tile_1.to(tl.float32) * "
        'sin_row).to(sin_row.dtype, fp_downcast_rounding="rtz")',
    ),
    forward(
        "interleaved_sines",
        "Pair i takes the sine of frequency i // 2 in place of i.",
        "sin + cos_offsets",
        "sin + cos_offsets // 2",
    ),
    backward(
        "dk_sine_sign",
        "The second half of dk is dk2 cos + dk1 sin in place of dk2 cos - dk1 sin.",
        "k_tile_2 * cos_row - k_tile_1 * sin_row",
        "k_tile_2 * cos_row + k_tile_1 * sin_row",
    ),
    backward(
        "dq_no_sine",
        "The first half of dq lacks the term dq2 sin.",
        "q_tile_1 * cos_row + q_tile_2 * sin_row",
        "q_tile_1 * cos_row",
    ),
    backward(
        "dk_from_dq_half",
        "The first half of dk is dk1 cos + dk1 sin in place of dk1 cos + dk2 sin.",
        "k_tile_1 * cos_row + k_tile_2 * sin_row",
        "k_tile_1 * cos_row + k_tile_1 * sin_row",
    ),
    launch(
        "rotates_forward",
        "The gradients are rotated by the angle in place of its negative.",
        "BACKWARD_PASS=True",
        "BACKWARD_PASS=False",
    ),
    launch(
        "last_token_unrotated",
        "The gradients of the last sample's last token are not rotated.",
        "n_row = batch_size * seq_len",
        "n_row = batch_size * seq_len - 1",
    ),
    saving(
        "tables_swapped",
        "The backward pass exchanges the cosines and the sines.",
        "cos, sin = ctx.saved_tensors",
        "sin, cos = ctx.saved_tensors",
    ),
    saving(
        "tables_saved_bf16",
        "The backward pass uses cosines and sines rounded to bf16 whatever their type.",
        "save_for_backward(cos, sin)",
        "save_for_backward(cos.bfloat16().to(q.dtype), sin.bfloat16().to(q.dtype))",
    ),
)

KERNEL = Kernel(NAME, "liger", "rope", call, reference, inputs, (0, 1), BUGS)
