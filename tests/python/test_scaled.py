"""Products of quantised operands, and references that quantise."""

import json

import numpy as np
import pytest

import ulplab

FP4 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6], np.float32)
BLOCKS = {"tensor": (0, 0, 0), "row": (1, 1, 0), "block": (1, 128, 128), "token": (1, 1, 128)}


def spread(scales, shape, block):
    for axis in (0, 1):
        scales = scales.repeat_interleave(block[axis] or shape[axis], axis)
    return scales[: shape[0], : shape[1]]


def fp8(torch, x, *block):
    rows, columns = (extent or whole for extent, whole in zip(block, x.shape, strict=True))
    largest = torch.nn.functional.max_pool2d(x.abs()[None], (rows, columns), ceil_mode=True)[0]
    return (x / spread(largest / 448, x.shape, block)).to(torch.float8_e4m3fn), largest / 448


class Product:
    """B is n by k."""

    def __init__(self, torch, kind, m=96, n=256, k=512, device="cpu"):
        torch.manual_seed(1)
        rows, columns, terms = BLOCKS[kind]
        self.blocks = (rows, terms), (columns, terms)
        self.x, self.w = (
            torch.randn(r, k, device=device) * torch.rand(r, 1, device=device).add(0.5) for r in (m, n)
        )
        (self.a, self.sa), (self.b, self.sb) = (
            fp8(torch, self.x, rows, terms),
            fp8(torch, self.w, columns, terms),
        )

    def factors(self, sa=None, sb=None):
        scales = (self.sa if sa is None else sa, self.sb if sb is None else sb)
        return [
            q.float() * spread(s, q.shape, b)
            for q, s, b in zip((self.a, self.b), scales, self.blocks, strict=True)
        ]

    def result(self, **scales):
        a, b = self.factors(**scales)
        return (a @ b.T).bfloat16()

    def judge(self, got, **options):
        return ulplab.judge(
            got, "matmul", (self.a, self.b), scale_a=self.sa, scale_b=self.sb, transpose_b=True, **options
        )


def details(report):
    return report.rows[0]["details"]


def cause(report):
    assert report.status == 1, str(report)
    assert details(report)["causes"], str(report)
    return details(report)["causes"][0]


@pytest.mark.parametrize("kind", BLOCKS)
def test_a_right_product_passes_and_one_that_is_1_percent_off_does_not(torch, kind):
    product = Product(torch, kind, m=70, n=200, k=300)
    report = product.judge(got := product.result(), like="fused", original_a=product.x, original_b=product.w)
    assert report.ok, str(report)
    a, b = (factor.double() for factor in product.factors())
    stored, original = a @ b.T, product.x.double() @ product.w.double().T
    expected = [
        float((p - q).norm() / q.norm()) for p, q in ((got, stored), (stored, original), (got, original))
    ]
    assert list(details(report)["relative_l2"].values()) == pytest.approx(expected, rel=1e-4)
    assert not product.judge((got.float() * 1.01).bfloat16()).ok


def test_dequantising_to_bf16_is_eager_between_fp8_and_fused_beside_bf16(torch):
    product = Product(torch, "block")
    a, b = (factor.bfloat16().float() for factor in product.factors())
    assert details(product.judge(a @ b.T))["grade"] == "eager"
    x = product.x.bfloat16()

    def weight_only(got):
        return ulplab.judge(got.bfloat16(), "linear", (x, product.b), scale_b=product.sb, like="fused")

    assert weight_only(x.float() @ b.T).ok
    assert not weight_only(product.factors()[0] @ b.T).ok


@pytest.mark.parametrize(
    ("kind", "side", "place", "words"),
    [
        ("block", "sa", (40, 2), "SCALE_A[40, 2], the scale of row 40 and terms 256 to 383, were 1.25 times"),
        (
            "block",
            "sb",
            (1, 3),
            "SCALE_B[1, 3], the scale of columns 128 to 255 and terms 384 to 511, were 1.25",
        ),
        ("token", "sb", (77, 0), "SCALE_B[77, 0], the scale of column 77 and terms 0 to 127"),
        ("row", "sa", (5, 0), "SCALE_A[5, 0], the scale of row 5, were 1.25"),
    ],
)
def test_one_wrong_scale_is_located(torch, kind, side, place, words):
    product = Product(torch, kind)
    scales = getattr(product, side).clone()
    scales[place] *= 1.25
    found = cause(product.judge(product.result(**{side: scales})))
    assert (found["index"], words in found["text"]) == (list(place), True), found


def test_scales_that_are_misread_are_named(torch):
    product = Product(torch, "token", m=128, n=64)
    tiled = product.sa.view(4, 32, 4).transpose(0, 1).reshape(128, 4)
    for scales, words in [
        (product.sa.roll(1, 1), "SCALE_A were read one place too early, along axis 1"),
        (product.sa[:, :1].expand(-1, 4), "SCALE_A were read only at index 0"),
        (1 / product.sa, "SCALE_A divided"),
        (tiled, "SCALE_A were swizzled"),
    ]:
        assert words in cause(product.judge(product.result(sa=scales)))["text"]


def test_narrow_scales_are_named(torch):
    product = Product(torch, "tensor")
    assert (
        cause(product.judge(product.result(sa=product.sa.bfloat16())))["text"]
        == "as if SCALE_A were rounded to bf16"
    )
    a, b = (factor.bfloat16().float() for factor in product.factors())
    assert "given their scales first, and rounded to bf16" in cause(product.judge(a @ b.T))["text"]
    assert product.judge(a @ b.T, operands="bf16").ok


def test_a_raw_sum_that_overflows_is_named(torch):
    product = Product(torch, "row")
    raw = (product.a.float() @ product.b.float().T).half()
    assert (
        "overflowed in f16, before it was scaled"
        in cause(product.judge((raw * product.sa * product.sb.T).bfloat16()))["text"]
    )
    product = Product(torch, "token")
    runs = zip(
        product.a.float().split(128, 1),
        product.b.float().split(128, 1),
        product.sa.T,
        product.sb.T,
        strict=True,
    )
    got = sum((a @ b.T).half() * sa[:, None] * sb for a, b, sa, sb in runs)
    assert "each raw sum of 128 terms overflowed in f16" in cause(product.judge(got.bfloat16()))["text"]


@pytest.mark.parametrize(("scale_format", "terms", "overall"), [("e8m0", 32, 1), ("e4m3", 16, 0.013)])
def test_fp4_as_it_is_stored(scale_format, terms, overall, tmp_path, command):
    draw = np.random.default_rng(1)
    codes = draw.integers(0, 256, (2, 48, 64), np.uint8)
    exponents = draw.integers(-3, 3, (2, 48, 128 // terms))
    scales = np.uint8(exponents + 127 if scale_format == "e8m0" else (exponents + 7) * 8 + 4)
    values = np.float32(2.0**exponents * (1 if scale_format == "e8m0" else 1.5)).repeat(terms, -1)
    a, b = FP4[np.stack([codes & 15, codes >> 4], -1).reshape(2, 48, 128)] * values

    def judge(got):
        sa, sb = (ulplab.stored(own, scale_format) for own in scales)
        factors = tuple(ulplab.stored(own, "e2m1x2") for own in codes)
        return ulplab.judge(
            got * np.float32(overall), "linear", factors, scale_a=sa, scale_b=sb, global_scale_b=overall
        )

    report = judge(a @ b.T)
    assert (report.ok, details(report)["blocks"]) == (True, {"X": [1, terms], "WEIGHT": [1, terms]})
    report.save(tmp_path / "r.json", tensors=True)
    verified = command("verify", "r.json")
    assert (verified.returncode, "NOT CHECKED" in verified.stdout) == (0, False), verified.stdout
    with pytest.raises(ulplab.InputError, match="X has integers"):
        ulplab.judge(a @ b.T, "linear", tuple(codes), scale_a=ulplab.stored(scales[0], scale_format))
    swapped = b.reshape(48, -1, 2)[..., ::-1].reshape(48, -1)
    assert "the two nibbles of each byte" in cause(judge(a @ swapped.T))["text"]


def test_scales_that_fit_no_block_name_both_shapes_and_nan_is_a_result(torch):
    product = Product(torch, "block")
    product.sa[3, 1], product.sa[4] = torch.nan, 0
    report = product.judge(product.result())
    assert (report.ok, details(report)["not_finite"]) == (True, 256)
    product.sa = product.sa[:, :3]
    with pytest.raises(ulplab.InputError, match="A is 96 by 512 and its scales are 96 by 3"):
        product.judge(torch.zeros(96, 256))
    product.sa = torch.full((96, 16), 127, dtype=torch.uint8)
    with pytest.raises(ulplab.InputError, match="If they are codes"):
        product.judge(torch.zeros(96, 256))


def modelled(a, b, mode, folder):
    ulplab.matmul(a, b, transpose_b=True, mode=mode, save=folder, device="cpu")
    return np.load(folder / f"{mode}.npy")


@pytest.mark.parametrize(
    ("mode", "gpus"),
    [
        ("v100-f16", "V100"),
        ("a100-f16", "A100, Ada"),
        ("b200-f16", "H100, B200"),
        ("ada-e4m3", "Ada"),
        ("h100-e4m3", "H100"),
        ("b200-e4m3", "H100, B200"),
        ("b200-tcgen05-e4m3", "B200"),
    ],
)
def test_each_gpus_bits_pass_and_are_named(torch, tmp_path, mode, gpus):
    torch.manual_seed(1)
    a, b = (torch.randn(24, 1024).mul(4).exp2().clamp(max=400) * torch.randn(24, 1024).sign() for _ in "ab")
    a, b = (x.to(torch.float16 if mode.endswith("f16") else torch.float8_e4m3fn) for x in (a, b))
    report = ulplab.judge(modelled(a, b, mode, tmp_path), "matmul", (a, b), transpose_b=True, like="fused")
    assert (report.ok, f"tensor cores of: {gpus}." in str(report)) == (True, True), str(report)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_fast_accumulation_is_told_apart(torch, tmp_path, dtype):
    product = Product(torch, "row", m=32, n=32, k=2048)
    runs = zip(product.a.split(128, 1), product.b.split(128, 1), strict=True)
    sums = {
        "fast": modelled(product.a, product.b, "h100-e4m3", tmp_path),
        "promoted": sum(modelled(a, b, "h100-e4m3", tmp_path) for a, b in runs),
        None: (product.a.float() @ product.b.float().T).numpy(),
    }
    for kind, raw in sums.items():
        got = (torch.from_numpy(raw) * (product.sa * product.sb.T)).to(getattr(torch, dtype))
        report = product.judge(got)
        assert (report.ok, details(report).get("accumulation", {}).get("kind")) == (True, kind)
        if kind == "fast":
            assert "fast accumulation" in cause(product.judge(got, promote=128))["text"]
        else:
            assert product.judge(got, promote=128).ok


@pytest.mark.parametrize("mean", [0, 0.3, 3])
def test_the_bias_of_an_fp8_unit_passes_and_a_smaller_error_of_scale_does_not(torch, tmp_path, mean):
    torch.manual_seed(1)
    a, b = (torch.randn(96, 2048).add(mean).to(torch.float8_e4m3fn) for _ in "ab")
    for mode in ("h100-e4m3", "ada-e4m3"):
        got = modelled(
            a.view(torch.uint8).flip(1).view(a.dtype),
            b.view(torch.uint8).flip(1).view(b.dtype),
            mode,
            tmp_path,
        )
        assert (report := ulplab.judge(got, "linear", (a, b))).ok, str(report)
    if mean < 1:  # Otherwise the unit's own bias is several per cent.
        assert "by 1.003" in cause(ulplab.judge(a.float() @ b.float().T * 1.003, "linear", (a, b)))["text"]


@pytest.mark.parametrize("data", ["skewed", "ordered", "one outlier"])
def test_data_on_which_an_fp8_unit_loses_much_does_not_fail_in_another_order(torch, tmp_path, data):
    torch.manual_seed(1)
    a, b = torch.randn(32, 2048), torch.randn(32, 2048)
    if data == "skewed":
        a, b = torch.nn.functional.silu(2 * a), b.exp() - 1.65
    elif data == "ordered":
        a, b = a.abs() * (1023.5 - torch.arange(2048)).sign(), b.abs()
    else:
        a, b = (x.abs().index_fill(1, torch.tensor([0]), 300) for x in (a, b))
    order = torch.arange(2048).view(-1, 2, 32).flip(1).flatten()
    got = modelled(*(x[:, order].to(torch.float8_e4m3fn) for x in (a, b)), "ada-e4m3", tmp_path)
    report = ulplab.judge(got, "linear", tuple(x.to(torch.float8_e4m3fn) for x in (a, b)))
    # Ordered terms cancel, and the unit loses more than is left: only its own order is told from garbage.
    assert report.status == (4 if data == "ordered" else 0), str(report)


def test_a_long_sum_hides_no_bf16_accumulator_and_no_wrong_row(torch):
    product = Product(torch, "row", m=32, n=128, k=4096)
    total = torch.zeros(32, 128).bfloat16()
    for a, b in zip(product.a.float().split(32, 1), product.b.float().split(32, 1), strict=True):
        total = (total + a @ b.T).bfloat16()
    assert product.judge((total * product.sa * product.sb.T).bfloat16()).status == 1
    scales = product.sa.clone()
    scales[7] *= 1.03
    assert cause(product.judge(product.result(sa=scales)))["index"] == [7, 0]
    got = product.result()
    got[5, 7] = 0
    assert details(product.judge(got))["causes"] == []


def test_an_fp8_output_may_saturate(torch):
    torch.manual_seed(1)
    x = 200 * torch.randn(16, 64)
    got = (1.5 * x).clamp(-448, 448).to(torch.float8_e4m3fn)
    for reference in ("1.5 * x", lambda x: (1.5 * x).to(torch.float8_e4m3fn)):
        assert ulplab.judge(got, reference, (x,)).ok
        assert not ulplab.judge((1.5 * x).clamp(-416, 448).to(got.dtype), reference, (x,)).ok


def test_narrow_steps_before_a_quantiser_pass_only_what_rounds_as_they_do(torch):
    torch.manual_seed(1)
    x, w = torch.randn(64, 256).bfloat16(), torch.randn(256, 64).bfloat16()

    def reference(x, w):
        scale = x.abs().amax(-1, keepdim=True) / 448
        return ((x / scale).clamp(-448, 448).to(torch.float8_e4m3fn).to(x.dtype) * scale) @ w

    assert ulplab.judge(reference(x, w), reference, (x, w)).ok
    assert ulplab.judge(reference(x.float(), w.float()).bfloat16(), reference, (x, w)).ok
    assert not ulplab.judge(x @ w, reference, (x, w)).ok


def test_a_quantisers_ties_are_named(torch):
    torch.manual_seed(1)
    x, w = torch.randn(64, 32).bfloat16().float(), torch.randn(32, 64)

    def reference(x, w, nudge=None):
        scale = (torch.frexp(x.abs().amax(-1, keepdim=True)).exponent - 8.0).exp2()
        return (
            (x / scale if nudge is None else x / scale * nudge).to(torch.float8_e4m3fn).float() * scale
        ) @ w

    assert ulplab.judge(reference(x, w), reference, (x, w)).ok
    assert (
        "ties away from zero" in cause(ulplab.judge(reference(x, w, 1 + 2**-20), reference, (x, w)))["text"]
    )


def test_a_traced_scaled_product(torch):
    product = Product(torch, "tensor", m=32, n=48, k=64)

    def reference(a, b, sa, sb, bias):
        return torch._scaled_mm(a, b.T, sa, sb, bias, out_dtype=torch.bfloat16).relu()

    inputs = (product.a, product.b, product.sa, product.sb, torch.randn(48).bfloat16())
    report = ulplab.check(reference, reference, inputs)
    assert (report.ok, details(report)["truth"]) == (True, "proven")
    assert not ulplab.judge(reference(*inputs[:2], product.sa * 1.02, *inputs[3:]), reference, inputs).ok


@pytest.mark.filterwarnings("ignore:Warning only once")
@pytest.mark.parametrize("version", [1, 2])
def test_traced_fp4_with_swizzled_scales(torch, version):
    """Only Blackwell runs it, so here the operation gives zeros, and the trace its meaning."""
    to_blocked = pytest.importorskip("torchao.prototype.mx_formats.utils").to_blocked
    torch.manual_seed(1)
    codes = [torch.randint(256, (rows, 48), dtype=torch.uint8) for rows in (130, 32)]
    scales = [torch.rand(len(own), 6).add(0.5).to(torch.float8_e4m3fn) for own in codes]
    a, b = (
        torch.from_numpy(FP4)[torch.stack([own & 15, own >> 4], -1).flatten(1).long()]
        * scale.float().repeat_interleave(16, 1)
        for own, scale in zip(codes, scales, strict=True)
    )

    def reference(a, b, sa, sb, half):
        if version == 1:
            return torch._scaled_mm(a, b.T, sa, sb, out_dtype=torch.float32) * half
        return torch._scaled_mm_v2(a, b.T, [sa, half], [2, 0], [1], [sb], [2], [1], None, torch.float32)

    inputs = (
        *(own.view(torch.float4_e2m1fn_x2) for own in codes),
        *map(to_blocked, scales),
        torch.tensor(0.5),
    )
    with torch.library._scoped_library("aten", "IMPL") as library:
        for name in ("_scaled_mm", "_scaled_mm_v2"):
            library.impl(name, lambda *_, **__: torch.zeros(130, 32), "CPU")
        assert ulplab.judge(a @ b.T / 2, reference, inputs, like="fused").ok
        assert not ulplab.judge(a @ b.T / 2.01, reference, inputs, like="fused").ok


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_reference_that_quantises_is_followed_but_for_near_ties(torch, dtype):
    torch.manual_seed(1)
    x, w = torch.randn(64, 256).to(getattr(torch, dtype)), torch.randn(256, 32).to(getattr(torch, dtype))

    def fake(x):
        scale = x.float().abs().amax(-1, keepdim=True) / 448
        return (x.float() / scale).to(torch.float8_e4m3fn).float() * scale

    def by_reciprocal(x):
        factor = 448 / x.float().abs().amax(-1, keepdim=True)
        return (x.float() * factor).to(torch.float8_e4m3fn).float() / factor

    for reference, kernel in (
        (fake, by_reciprocal),
        (lambda x: fake(x) @ w.float(), lambda x: by_reciprocal(x) @ w.float()),
    ):
        for got in (reference(x), kernel(x)):
            assert (report := ulplab.judge(got, reference, (x,))).ok, str(report)
    assert ulplab.judge(x.float(), fake, (x,)).status == 1
    assert ulplab.judge(x.float() @ w.float(), lambda x: fake(x) @ w.float(), (x,)).status == 1


def test_garbage_does_not_hide_in_what_an_fp8_unit_loses_of_terms_of_one_sign(torch, tmp_path):
    torch.manual_seed(1)
    a, b, c = (torch.rand(32, 4096).to(torch.float8_e4m3fn) for _ in "abc")
    exact = a.float() @ b.float().T
    for got in (exact, torch.from_numpy(modelled(a, b, "h100-e4m3", tmp_path))):
        assert (report := ulplab.judge(got.bfloat16(), "linear", (a, b))).ok, str(report)
    halved = exact.clone()
    halved[20, 9] /= 2
    for got in (exact.index_fill(1, torch.tensor([31]), 0), halved, exact * 0.8, a.float() @ c.float().T):
        assert not ulplab.judge(got.bfloat16(), "linear", (a, b)).ok


def test_a_row_that_is_not_quantised_does_not_hide_in_a_bf16_references_noise(torch):
    torch.manual_seed(1)
    x, w = torch.randn(2, 256, 128).bfloat16()
    for codes in (torch.round, lambda y: (y + 0.5).floor()):

        def reference(x, w, codes=codes):
            scale = x.abs().amax(-1, keepdim=True) / 127
            return (codes(x / scale) * scale) @ w.T

        got = reference(x, w)
        assert ulplab.judge(got, reference, (x, w)).ok
        got[100:140] = (x @ w.T)[100:140]
        assert not ulplab.judge(got, reference, (x, w)).ok


def test_an_output_that_is_all_nan_or_saturates_gets_no_other_faults_cause(torch):
    product = Product(torch, "row", m=16, n=24, k=256)
    product.sa *= 3200
    saturated = product.result().float().clamp(-65504, 65504).half()
    assert "clamped" in cause(product.judge(saturated))["text"]
    unwritten = torch.full((16, 24), 127, dtype=torch.uint8).view(torch.float8_e4m3fn)
    assert details(product.judge(unwritten))["causes"] == []


def scaled_mm(cuda, kind, fast=False, dtype="bfloat16"):
    def kernel(a, b, sa, sb):
        if kind in ("block", "token"):
            sa, sb = sa.T.contiguous().T, sb if kind == "block" else sb.T.contiguous().T
        sb = sb.T.contiguous() if kind == "token" else sb.T
        return cuda._scaled_mm(a, b.T, sa, sb, out_dtype=getattr(cuda, dtype), use_fast_accum=fast)

    return kernel


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
@pytest.mark.parametrize(
    ("kind", "fast"),
    [("tensor", False), ("tensor", True), ("row", False), ("row", True), ("block", False), ("token", False)],
)
def test_pytorchs_scaled_products_on_a_gpu(cuda, kind, fast, dtype):
    if cuda.cuda.get_device_capability() != (9, 0):
        pytest.skip("it pins what sm_90 offers")
    product = Product(cuda, kind, 2048, 2048, 4096, "cuda")
    kernel, inputs = scaled_mm(cuda, kind, fast, dtype), (product.a, product.b, product.sa, product.sb)
    for report in (product.judge(got := kernel(*inputs), like="fused"), ulplab.check(kernel, kernel, inputs)):
        print(report, details(report)["honest_share"])
        assert report.ok, str(report)
        if kind in ("tensor", "row"):
            assert details(report)["accumulation"]["kind"] == ("fast" if fast else "promoted")
    assert not product.judge((got.float() * 1.01).to(got.dtype)).ok


@pytest.mark.parametrize(("side", "place"), [(2, (3001, 17)), (3, (20, 5))])
def test_one_wrong_scale_in_a_large_product_on_a_gpu(cuda, side, place):
    if cuda.cuda.get_device_capability() != (9, 0):
        pytest.skip("only sm_90 has these blocks")
    product = Product(cuda, "block", 4096, 4096, 4096, "cuda")
    inputs = [product.a, product.b, product.sa.clone(), product.sb.clone()]
    inputs[side][place] *= 1.25
    found = cause(report := product.judge(scaled_mm(cuda, "block")(*inputs)))
    print(report)
    assert (found["step"], found["index"]) == (f"SCALE_{'AB'[side - 2]}", list(place))


def test_a_record_that_knows_fewer_gpus_verifies_and_one_with_a_false_match_does_not(
    command, commands_record, tmp_path
):
    record = commands_record(
        "judge", "dot", "[0.83899,0.54414,331420]", "[2274500,-4116000,1]", "--got", "1078"
    )
    matches = record["rows"][0]["details"]["matches"]
    older = [match for match in matches if "A100" not in match["name"]]
    assert len(older) < len(matches)
    for listed, status in ((older, 0), ([*matches, matches[0] | {"name": "all zeros"}], 1)):
        record["rows"][0]["details"]["matches"] = listed
        (tmp_path / "r.json").write_text(json.dumps(record))
        assert command("verify", "r.json").returncode == status
