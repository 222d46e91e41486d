"""Run with pytest. Without a GPU, Triton's interpreter runs the kernels."""

import os

import pytest
import torch

import ulplab

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
if DEVICE == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"

from triton_kernels import silu, softmax  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # The interpreter's, at an overflow.


@pytest.fixture
def scores():
    return torch.randn(16, 1000, generator=torch.Generator().manual_seed(1)).to(DEVICE)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_softmax_errs_only_by_rounding(scores, dtype):
    x = scores.to(dtype)
    ulplab.assert_accurate(softmax(x), "softmax", (x,))


def test_softmax_of_a_slice(scores):
    assert ulplab.check(softmax, "softmax", (scores[::2, 3:700],))


def test_a_pass_through_f16_would_be_caught(scores):
    with pytest.raises(AssertionError, match="f16"):
        ulplab.assert_accurate(softmax(scores.half()).float(), "softmax", (scores,))


def test_silu_at_every_finite_f16():
    assert ulplab.sweep(silu, "silu", torch.float16, range=(-65504, 65504), max_ulp=0.51, device=DEVICE)


def test_silu_gives_nan_at_minus_infinity():
    (row,) = ulplab.sweep(silu, "silu", torch.float16, device=DEVICE).rows
    assert [part["range"] for part in row["details"]["ranges"]["special_mismatch"]] == [["-inf", "-inf"]]
