"""A causal depthwise convolution of four taps with bias and SiLU, as in Mamba."""

from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..data import Draw, cast
from ..kernel import Kernel, Site

NAME = "causal_conv"
TAPS = 4
# Batch, length, channels.
SHAPES = ((2, 75, 250), (1, 100, 576), (3, 64, 192), (2, 141, 128), (4, 45, 300))


def reference(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    _, length, channels = x.shape
    z = F.conv1d(x.transpose(1, 2), weight.unsqueeze(1), bias, padding=TAPS - 1, groups=channels)
    return F.silu(z[..., :length]).transpose(1, 2)


def call(module: ModuleType, x: Tensor, weight: Tensor, bias: Tensor) -> Any:
    return module.CausalConv.apply(x, weight, bias)


def inputs(data: str, dtype: torch.dtype, seed: int) -> tuple[Tensor, ...]:
    draw = Draw(data, seed)
    batch, length, channels = draw.pick(SHAPES)
    x = draw.values("mlp_input", batch * length, channels).view(batch, length, channels)
    weight = draw.values("weight", TAPS, channels).T if draw.real else 0.5 * draw.normal(channels, TAPS)
    return cast(dtype, x, weight, draw.bias(channels))


forward = Site(NAME, "forward", "forward_kernel")
saving = Site(NAME, "backward", "forward_kernel")
dz = Site(NAME, "backward", "dz_kernel")
dx = Site(NAME, "backward", "dx_kernel")
launch = Site(NAME, "backward", "CausalConv")

BUGS = (
    forward(
        "taps_reversed", "The four taps are applied in reverse order.", "lag = taps - 1 - tap", "lag = tap"
    ),
    forward(
        "oldest_tap_lost",
        "The tap on x[t-3] is left out.",
        "tl.static_range(taps)",
        "tl.static_range(1, taps)",
    ),
    forward("first_step_lost", "The first step of each sequence is read as 0.", "(t >= lag)", "(t > lag)"),
    forward(
        "no_halo",
        "Steps before the start of each block of 32 are read as 0.",
        "(t >= lag)",
        "(t % BLOCK >= lag)",
    ),
    forward(
        "leaks_across_samples",
        "A sample's first three steps see the previous sample's last steps in place of zeros.",
        "(t >= lag)",
        "(tl.program_id(2) * n + t >= lag)",
    ),
    forward(
        "edge_padding",
        "The sequence is padded with its first step in place of zeros.",
        "lag * width, mask=mask & (t >= lag)",
        "tl.minimum(t, lag) * width, mask=mask",
    ),
    forward(
        "weight_layout",
        "The weight is read as [taps, channels] in place of [channels, taps].",
        "cols * taps + tap",
        "tap * width + cols",
    ),
    forward(
        "narrow_products",
        "Each product of a tap and an input is rounded to the input's type.",
        "x.to(tl.float32) * w.to(tl.float32)",
        "(x * w).to(tl.float32)",
    ),
    forward(
        "bias_bf16",
        "The bias is rounded to bf16 whatever its type.",
        "z += bias",
        "z += bias.to(tl.bfloat16)",
    ),
    forward(
        "sigmoid_without_bias",
        "The SiLU's sigmoid is taken before the bias is added.",
        "tl.sigmoid(z)",
        "tl.sigmoid(z - bias)",
    ),
    forward(
        "hard_swish",
        "The sigmoid is replaced by clamp(z / 6 + 0.5, 0, 1).",
        "tl.sigmoid(z)",
        "tl.clamp(z / 6 + 0.5, 0.0, 1.0)",
    ),
    saving(
        "saves_output",
        "The SiLU's derivative is taken at its output in place of its input.",
        "z_ptr + offsets, z,",
        "z_ptr + offsets, z * tl.sigmoid(z),",
    ),
    dz(
        "derivative_sign",
        "The SiLU's derivative is s (1 - z (1 - s)) in place of s (1 + z (1 - s)).",
        "1 + z *",
        "1 - z *",
    ),
    dz(
        "dw_no_halo",
        "The weight's gradient lacks the products that cross the start of a block of 32 steps.",
        "(t >= lag)",
        "(t % BLOCK >= lag)",
    ),
    dz(
        "dw_narrow_products",
        "Each product in the weight's gradient is rounded to the input's type.",
        "tl.sum(dz * x, 0)",
        "tl.sum((dz * x).to(x_ptr.dtype.element_ty).to(tl.float32), 0)",
    ),
    dz(
        "dbias_skips_silu",
        "The bias's gradient sums dy without the SiLU's derivative.",
        "tl.sum(dz, 0)",
        "tl.sum(dy, 0)",
    ),
    dx(
        "dx_looks_back",
        "dx gathers dz from earlier steps in place of later ones.",
        "+ lag * width, mask=mask & (t + lag < n)",
        "- lag * width, mask=mask & (t >= lag)",
    ),
    dx("dx_last_step_lost", "The last step's gradient is left out of dx.", "t + lag < n", "t + lag < n - 1"),
    dx(
        "dx_narrow_accumulator",
        "dx is rounded to the input's type after each tap.",
        "dx += dz * w.to(tl.float32)",
        "dx = (dx + dz * w).to(w.dtype).to(tl.float32)",
    ),
    launch(
        "shares_bf16",
        "Each block of 32 steps' share of the weight's and bias's gradients is rounded to bf16.",
        "shares.sum(0)",
        "shares.bfloat16().float().sum(0)",
    ),
)

KERNEL = Kernel(NAME, "own", "causal_conv", call, reference, inputs, (0, 1, 2), BUGS)
