"""Liger's GroupNorm, on [batch, channels, length]."""

from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..data import Draw, cast
from ..kernel import Kernel, Site

NAME = "group_norm"
EPS = 1e-5
GROUPS = 8
SHAPES = ((4, 64, 75), (2, 96, 150), (3, 192, 90), (2, 320, 77), (5, 32, 64))


def reference(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.group_norm(x, GROUPS, weight, bias, EPS)


def call(module: ModuleType, x: Tensor, weight: Tensor, bias: Tensor) -> Any:
    return module.LigerGroupNormFunction.apply(x, weight, bias, x.shape[1], GROUPS, EPS)


def inputs(data: str, dtype: torch.dtype, seed: int) -> tuple[Tensor, ...]:
    draw = Draw(data, seed)
    batch, channels, length = draw.pick(SHAPES)
    x = draw.values("hidden", batch * length, channels).view(batch, length, channels).transpose(1, 2)
    return cast(dtype, x, draw.gain("mlp_norm", channels), draw.bias(channels))


forward = Site(NAME, "forward", "_group_norm_forward_kernel")
backward = Site(NAME, "backward", "_group_norm_backward_kernel")

BUGS = (
    forward("mean_square", "The variance is E[x^2] in place of E[x^2] - E[x]^2.", " - (m * m)", ""),
    forward(
        "mean_not_squared",
        "The variance is |E[x^2] - E[x]| in place of E[x^2] - E[x]^2.",
        "(squared_sum / hidden_size) - (m * m)",
        "tl.abs(squared_sum / hidden_size - m)",
    ),
    forward(
        "unbiased",
        "The variance is multiplied by n / (n - 1), for a group of n values.",
        "rsqrt(variance +",
        "rsqrt(variance * hidden_size / (hidden_size - 1) +",
    ),
    forward("eps_1e-3", "eps is 1e-3 in place of 1e-5.", "tl.cast(eps, tl.float32)", "1e-3"),
    forward(
        "eps_squared", "eps is 1e-10, its square, in place of 1e-5.", "tl.cast(eps, tl.float32)", "eps * eps"
    ),
    forward(
        "first_group_affine",
        "Every group uses the first group's weights and biases.",
        "group_idx * channels_per_group + local_channel",
        "local_channel",
    ),
    forward(
        "channels_last",
        "Value i of a group takes the weight and bias of channel i mod channels in place of i // length.",
        "hidden_size_offsets // hidden_size_per_channel",
        "hidden_size_offsets % channels_per_group",
    ),
    forward(
        "channel_boundary",
        "The first value of each channel but a group's first takes the previous channel's weight and bias.",
        "hidden_size_offsets // hidden_size_per_channel",
        "tl.maximum(hidden_size_offsets - 1, 0) // hidden_size_per_channel",
    ),
    forward(
        "statistics_miss_last",
        "A group's last value counts as 0 in its mean and variance.",
        "mask = hidden_size_offsets < hidden_size",
        "mask = hidden_size_offsets < hidden_size - 1",
        0,
    ),
    forward(
        "narrow_scale",
        "The factor w / std is rounded to the input's type.",
        "(X - m) * rstd * W",
        "(X - m) * (rstd * W).to(W.dtype)",
    ),
    forward(
        "shift_without_weight",
        "The mean is subtracted as mean / std in place of w mean / std.",
        "(X - m) * rstd * W + B",
        "X * rstd * W + (B - m * rstd)",
    ),
    backward(
        "count_one_channel",
        "The two means in dx are divided by one channel's length in place of the group's size.",
        "N = hidden_size * channels_per_group",
        "N = hidden_size",
    ),
    backward(
        "count_padded",
        "The two means in dx are divided as if the length were the next power of two.",
        "N = hidden_size * channels_per_group",
        "N = BLOCK_SIZE * channels_per_group",
    ),
    backward(
        "last_channel_only",
        "The sum of x_hat w dy in dx covers only the group's last channel.",
        "c1 += tl.sum(x_hat * wdy)",
        "c1 = tl.sum(x_hat * wdy).to(tl.float32)",
    ),
    backward(
        "mean_term_sign",
        "dx adds mean(w dy) / std in place of subtracting it.",
        "x_hat * c1 + c2",
        "x_hat * c1 - c2",
    ),
    backward(
        "first_sample_mean",
        "The backward pass uses the first sample's means for every sample.",
        "Mean_ptr + batch_idx * Mean_ptr_row_stride +",
        "Mean_ptr +",
    ),
    backward(
        "dx_uncentred",
        "The x_hat that multiplies mean(x_hat w dy) in dx is x / std in place of (x - mean) / std.",
        "x_hat = (X - mean) * rstd",
        "x_hat = X * rstd",
        1,
    ),
    backward(
        "dw_weighted",
        "dw is multiplied by w.",
        "dW += tl.sum(UPSTREAM_grad * x_hat)",
        "dW += tl.sum(UPSTREAM_grad * x_hat) * W",
    ),
    backward(
        "db_averaged",
        "db is the mean over the batch in place of the sum.",
        "dB.to(dtype)",
        "(dB / tl.num_programs(0)).to(dtype)",
    ),
    backward(
        "padded_gradient",
        "Padding up to the next power of two counts as dy = 1 in dw, db and the means of dx.",
        "other=0.0",
        "other=1.0",
        1,
    ),
)

KERNEL = Kernel(NAME, "liger", "group_norm", call, reference, inputs, (0, 1, 2), BUGS)
