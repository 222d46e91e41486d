"""quantize against two other libraries, and against quantisers that are wrong on purpose."""

import numpy as np
import pytest

import ulplab

MX = {"mxfp8": "e4m3", "mxfp8-e5m2": "e5m2", "mxfp6": "e2m3", "mxfp6-e3m2": "e3m2", "mxfp4": "e2m1"}
FP4 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])


def blocks(seed=1):
    """Random ones of many sizes; then ties, values beside powers of two, an outlier and zeros."""
    draw = np.random.default_rng(seed)
    random = draw.normal(size=(96, 32)) * 2.0 ** draw.integers(-60, 60, (96, 1))
    ties = draw.integers(-255, 256, (24, 32)) * 2.0 ** draw.integers(-9, 0, (24, 32))
    ties[:12] = draw.integers(-31, 32, (12, 32)) / 4
    tops = np.array([1, 1 - 2**-8, 1 + 2**-7, 1.75, 1.5, 1.9375, 1.875])[:, None] * np.linspace(1, -1, 32)
    return np.concatenate([random, ties, tops, np.zeros((1, 32))]).astype(np.float32).reshape(32, 128)


def row_of(report):
    (row,) = report.rows
    return row


def kinds(report):
    return [departure["kind"] for departure in row_of(report)["details"]["departures"]]


def relative(values, x):
    return np.linalg.norm(np.float64(values) - x) / np.linalg.norm(np.float64(x))


def by_gfloat(x, scheme):
    gfloat = pytest.importorskip("gfloat")
    formats = pytest.importorskip("gfloat.formats")
    info = getattr(formats, f"format_info_{scheme[:5]}_{MX[scheme]}")
    rows = np.float64(x).reshape(-1, 32)
    values = np.array([gfloat.quantize_block(info, row, gfloat.compute_scale_amax) for row in rows])
    scales = np.array([gfloat.compute_scale_amax(info.etype.emax, row) for row in rows])
    return values.reshape(x.shape), (values / scales[:, None]).reshape(x.shape), scales.reshape(len(x), -1)


def by_torchao(x, scheme, rule="floor", **options):
    torch = pytest.importorskip("torch")
    mx = pytest.importorskip("torchao.prototype.mx_formats.mx_tensor")
    element = {"e4m3": torch.float8_e4m3fn, "e5m2": torch.float8_e5m2, "e2m1": torch.float4_e2m1fn_x2}
    dtype = element.get(MX[scheme], f"fp6_{MX[scheme]}")
    scales, codes = mx.to_mx(torch.from_numpy(x), dtype, 32, mx.ScaleCalculationMode[rule.upper()], **options)
    values = None if options else mx.to_dtype(codes, scales, dtype, 32, torch.float32).numpy()
    return values, codes, scales


def expect_same(x, scheme, rule, values, codes, scales, **options):
    checked = ulplab.quantize(x, scheme, rule=rule, got=codes, got_scales=scales, **options)
    assert row_of(checked)["details"]["identical"], str(checked)
    ours = row_of(ulplab.quantize(x, scheme, rule=rule))
    assert ours["details"]["result_hash"] == row_of(checked)["details"]["result_hash"]
    assert ours["details"]["relative_l2"] == pytest.approx(relative(values, x), rel=1e-6)


@pytest.mark.parametrize("scheme", MX)
def test_the_rule_floor_is_gfloats(scheme):
    expect_same(x := blocks(), scheme, "floor", *by_gfloat(x, scheme))


@pytest.mark.parametrize("rule", ["floor", "rceil", "ceil", "even"])
@pytest.mark.parametrize("scheme", MX)
def test_each_mx_rule_is_torchaos(scheme, rule):
    expect_same(x := blocks(), scheme, rule, *by_torchao(x, scheme, rule))


def test_nvfp4_is_torchaos(torch):
    nv = pytest.importorskip("torchao.prototype.mx_formats.nvfp4_tensor")
    x = torch.from_numpy(
        np.concatenate([blocks()[24:], np.float32(np.random.default_rng(2).normal(size=(24, 128)))])
    )
    overall = nv.per_tensor_amax_to_scale(x.abs().max())
    scales, codes = nv.nvfp4_quantize(x, 16, overall)
    values = nv.NVFP4Tensor.to_nvfp4(x, per_tensor_scale=overall).dequantize(torch.float32)
    expect_same(x.numpy(), "nvfp4", "torchao", values.numpy(), codes, scales, got_global_scale=overall)
    inverted = ulplab.quantize(x, "nvfp4", got=codes, got_scales=scales, got_global_scale=1 / overall)
    assert kinds(inverted) == ["reciprocal"]
    scales, codes = nv.nvfp4_quantize(x, 16)
    assert row_of(ulplab.quantize(x, "nvfp4", got=codes, got_scales=scales))["details"]["global_scale"] == 1


def test_where_torchao_and_gfloat_disagree():
    """Under the least scale, 2^-127, torchao divides by 2^-126, so its values come back halved."""
    x = np.float32(np.linspace(1, -1, 32) * 2.0**-125)[None]
    theirs, *torchaos = by_torchao(x, "mxfp4")
    values, codes, scales = by_gfloat(x, "mxfp4")
    assert (theirs[0, 0], values[0, 0]) == (x[0, 0] / 2, x[0, 0])
    expect_same(x, "mxfp4", "floor", values, codes, scales)
    assert not ulplab.quantize(x, "mxfp4", got=torchaos[0], got_scales=torchaos[1]).ok


def test_torchaos_rceil_takes_a_quotient_just_above_a_power_of_two_for_it():
    x = np.float32(np.linspace(1, 0, 32) * 6 * 2.0**40 * (1 + 2.0**-22))[None]
    _, codes, scales = by_torchao(x, "mxfp4", "rceil")
    report = ulplab.quantize(x, "mxfp4", rule="rceil", got=codes, got_scales=scales)
    assert (report.ok, row_of(report)["details"]["scales"]["near_ties"]) == (True, 1)


def mxfp4(x, ties="even", truncate=False):
    """A code in each byte."""
    rows = np.float64(x).reshape(len(x), -1, 32)
    exponents = np.floor(np.log2(np.maximum(abs(rows).max(-1), 2.0**-125))) - 2
    y = abs(rows) / 2 ** exponents[..., None]
    middles = (FP4[1:] + FP4[:-1]) / 2
    low, high = (np.searchsorted(middles, y, side) for side in ("left", "right"))
    codes = {"even": np.where(low % 2, high, low), "away": high, "toward zero": low}[ties]
    codes = np.searchsorted(FP4, y, "right") - 1 if truncate else codes
    return np.uint8(codes + 8 * np.signbit(rows)).reshape(x.shape), np.uint8(exponents + 127)


def packed(codes):
    return codes[:, ::2] | codes[:, 1::2] << 4


def swizzled(scales):
    padded = np.pad(scales, ((0, -len(scales) % 128), (0, -scales.shape[1] % 4)))
    return padded.reshape(-1, 4, 32, padded.shape[1] // 4, 4).transpose(0, 3, 2, 1, 4).flatten()


def test_each_departure_is_named_and_may_be_allowed():
    x = np.tile(blocks(), (5, 2))[:, :224]
    codes, scales = mxfp4(x)
    cases = [
        (packed(codes), scales, [], "bit for bit"),
        (packed(codes.reshape(len(x), -1, 2)[..., ::-1].reshape(x.shape)), scales, ["nibbles"], "swapped"),
        (codes, swizzled(scales), ["swizzled"], "128 by 4"),
        (codes, scales.T.copy(), ["transposed"], "transposed"),
        (codes, 254 - scales, ["reciprocal"], "reciprocals"),
        (mxfp4(x, "away")[0], scales, ["ties"], "away from zero"),
        (mxfp4(x, "toward zero")[0], swizzled(scales), ["swizzled", "ties"], "ties toward zero"),
        (mxfp4(x, truncate=True)[0], scales, ["truncation"], "truncates"),
    ]
    for got, got_scales, expected, words in cases:
        report = ulplab.quantize(x, "mxfp4", got=got, got_scales=got_scales)
        assert (kinds(report), report.ok, words in str(report)) == (expected, not expected, True), str(report)
        assert row_of(report)["details"]["rules"] == ["floor"]
        assert ulplab.quantize(x, "mxfp4", got=got, got_scales=got_scales, allow=expected).ok


def test_one_wrong_code_or_scale_fails_with_its_place_and_no_name(draw):
    x = draw(16, 64)
    codes, scales = mxfp4(x)
    everything = [
        "nibbles",
        "swizzled",
        "transposed",
        "reciprocal",
        "ties",
        "truncation",
        "rounding",
        "subnormals",
    ]
    for k in range(40):
        row, column = np.random.default_rng(k).integers(0, x.shape)
        wrong = codes.copy()
        wrong[row, column] ^= 1 + k % 7
        report = ulplab.quantize(x, "mxfp4", got=wrong, got_scales=scales)
        assert not report.ok
        assert kinds(report) != [None] or f"in row {row}, column {column}," in str(report)
    wrong = scales.copy()
    wrong[3, 1] += 1
    assert "[3, 1] is" in str(ulplab.quantize(x, "mxfp4", got=codes, got_scales=wrong, allow=everything))
    for got, got_scales in ((codes * 0, scales), (codes[::-1], scales[::-1]), (codes, scales * 0 + 255)):
        assert not ulplab.quantize(x, "mxfp4", got=got, got_scales=got_scales, allow=everything).ok
    assert "follow the rule floor, and not rceil" in str(
        ulplab.quantize(x, "mxfp4", rule="rceil", got=codes, got_scales=scales)
    )


@pytest.mark.parametrize(
    ("scheme", "block"),
    [("fp8-tensor", (256, 384)), ("fp8-row", (1, 384)), ("fp8-1x128", (1, 128)), ("fp8-128x128", (128, 128))],
)
def test_fp8_as_libraries_write_it(torch, draw, scheme, block):
    x = torch.from_numpy(draw(256, 384)).bfloat16()
    tiles = x.float().view(256 // block[0], block[0], -1, block[1])
    largest = tiles.abs().amax((1, 3), keepdim=True)

    def check(quotients, scales):
        codes = quotients.to(torch.float8_e4m3fn).view(x.shape)
        return ulplab.quantize(x, scheme, got=codes, got_scales=scales[:, 0, :, 0])

    scales = largest / 448
    values = ((tiles / scales).to(torch.float8_e4m3fn).double() * scales).view(x.shape)
    ours = row_of(ulplab.quantize(x, scheme, rule="amax"))["details"]
    assert ours["relative_l2"] == pytest.approx(relative(values.numpy(), x.double().numpy()), rel=1e-12)
    assert ours["bias"] == pytest.approx(float((values - x).mean()), rel=1e-9)
    assert ours["bits"] == 8 + 32 / (block[0] * block[1])
    assert row_of(check(tiles / scales, scales))["details"]["identical"]
    assert check(tiles * (448 / largest), 1 / (448 / largest)).ok
    assert kinds(check(tiles * (448 / largest), 448 / largest)) == ["reciprocal"]
    assert kinds(check((tiles / scales).bfloat16(), scales)) == ["rounding"]
    assert "2 times those of the rule amax" in str(check(tiles / scales / 2, 2 * scales))


@pytest.mark.parametrize("overall", [0, -1, 1e6, 1e30, None])
def test_a_buffer_that_was_never_written_fails_under_any_global_scale(draw, overall):
    zeros = {"got": np.zeros((8, 32), np.uint8), "got_scales": np.zeros((8, 4), np.uint8)}
    assert ulplab.quantize(draw(8, 64) * 1e-4, "nvfp4", **zeros, got_global_scale=overall).status == 1


def test_an_fp8_scheme_takes_the_format_of_its_codes(torch, draw):
    x = torch.from_numpy(draw(8, 64))
    scale = x.abs().max() / 57344
    row = row_of(ulplab.quantize(x, "fp8-tensor", got=(x / scale).to(torch.float8_e5m2), got_scales=scale))
    assert (row["format"], row["details"]["identical"]) == ("e5m2", True)


def test_a_cast_that_does_not_saturate_is_named(draw):
    x = draw(64, 64)
    scales = 2 ** (np.floor(np.log2(abs(x).reshape(64, 2, 32).max(-1))) - 8)
    codes = (x / scales.repeat(32, 1)).astype(pytest.importorskip("ml_dtypes").float8_e4m3fn)
    assert kinds(ulplab.quantize(x, "mxfp8", got=codes, got_scales=scales)) == ["saturation"]


def test_zeros_and_nans_are_results_and_a_wrong_shape_is_not(draw):
    x = draw(4, 64)
    x[0] = 0
    codes, scales = mxfp4(x)
    x[1, 3], scales[1, 0] = np.nan, 255
    for report in (
        ulplab.quantize(x, "mxfp4", rule="floor"),
        ulplab.quantize(x, "mxfp4", got=codes, got_scales=scales),
    ):
        counts = [
            row_of(report)["details"][key] for key in ("zero_blocks", "not_finite_blocks", "not_finite")
        ]
        assert (report.ok, counts) == (True, [2, 1, 32])
    assert all(row["details"]["relative_l2"] == 0 for row in ulplab.quantize(0 * draw(3, 40)).rows)
    assert ulplab.quantize(x * np.nan, "mxfp4", got=codes, got_scales=scales).status == 4
    with pytest.raises(
        ulplab.InputError, match=r"4 by 64, which mxfp4 gives 4 by 2 scales, and got_scales= is 4 by 3"
    ):
        ulplab.quantize(x, "mxfp4", got=codes, got_scales=np.zeros((4, 3), np.uint8))


def test_the_product_and_a_checkpoint(draw):
    w, x = draw(48, 64), draw(2, 5, 64, seed=2)

    def dequantised(array):
        codes, scales = mxfp4(array)
        return FP4[codes & 7] * (1 - 2.0 * (codes >> 3)) * 2 ** (scales.repeat(32, 1) - 127.0)

    exact = np.float64(x.reshape(10, 64)) @ w.T
    expected = [
        relative(own @ dequantised(w).T, exact) for own in (x.reshape(10, 64), dequantised(x.reshape(10, 64)))
    ]
    for weights, transpose in ((w, False), (w.T.copy(), True)):
        row = row_of(ulplab.quantize(weights, "mxfp4", rule="floor", activations=x, transpose=transpose))
        assert list(row["details"]["product_error"].values()) == pytest.approx(expected, rel=1e-5)
    heavy = np.float32(np.resize([7.9, 0.3], (8, 64)))
    report = ulplab.quantize(
        {"w": w, "bias": w[0], "heavy": heavy, "steps": np.ones((2, 2), int)}, "mxfp4", rule="floor"
    )
    both, details = np.concatenate([w, heavy]), row_of(report)["details"]
    assert details["relative_l2"] == pytest.approx(relative(dequantised(both), both))
    assert ([tensor["name"] for tensor in details["worst_tensors"]], details["passed_over"]) == (
        ["heavy", "w"],
        2,
    )


def test_a_saved_check_verifies(draw, tmp_path, command):
    codes, scales = mxfp4(x := draw(4, 64))
    for report in (
        ulplab.quantize(x, "mxfp4", got=packed(codes), got_scales=scales),
        ulplab.quantize(x, activations=x),
    ):
        report.save(tmp_path / "r.json", tensors=True)
        verified = command("verify", "r.json")
        assert (verified.returncode, "NOT CHECKED" in verified.stdout) == (0, False), verified.stdout


def test_a_gpu_gives_the_same_bits(cuda, figures):
    x = cuda.randn(3, 300, 1001, device="cuda") ** 3
    x[0, 1], x[1, 200, 77] = 0, 1e-30
    for tensor in (x, x.bfloat16().mT, x[0].double(), x.flatten().half(), x.where(x < 60, cuda.nan)):
        assert figures(ulplab.quantize(tensor)) == figures(ulplab.quantize(tensor, device="cpu"))
    both = [figures(ulplab.quantize(x[0], "nvfp4", activations=x[1], device=on)) for on in ("gpu", "cpu")]
    assert both[0] == both[1]


def test_a_global_scale_that_flushes_all_but_one_large_row_departs(torch):
    nvfp4 = pytest.importorskip("torchao.prototype.mx_formats.nvfp4_tensor")
    torch.manual_seed(1)
    x = torch.randn(64, 512)
    x[0] *= 30000
    for factor, kinds in ((1, []), (64, ["range"])):
        whole = nvfp4.per_tensor_amax_to_scale(x.abs().max()) * factor
        scales, codes = nvfp4.nvfp4_quantize(x, 16, whole)
        report = ulplab.quantize(x, "nvfp4", got=codes, got_scales=scales, got_global_scale=whole)
        assert [departure["kind"] for departure in report.rows[0]["details"]["departures"]] == kinds
