"""Formulas and PyTorch functions as references."""

import json
import os

import numpy as np
import pytest

import ulplab


def test_a_formula_takes_arrays_by_name(draw):
    x, w, keep = draw(8, 16), draw(16, 4, seed=2), np.arange(4) % 2 == 0
    got, inputs = np.where(keep, np.tanh(x @ w), 0), {"x": x, "w": w, "keep": keep}
    assert ulplab.judge(got, "where(keep, tanh(x @ w), 0)", inputs, like="fused").ok
    assert ulplab.judge(got * np.float32(1.001), "where(keep, tanh(x @ w), 0)", inputs).status == 1
    assert ulplab.judge(x * x, "x * x", x, like="rounded").ok


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float64"])
def test_eager_and_fused_kernels_get_their_grades(torch, F, dtype, grades):
    x, w, b = (torch.randn(shape).to(getattr(torch, dtype)) for shape in ((64, 32), (32, 48), (48,)))

    def layer(x, w, b):
        return F.gelu(x @ w + b)

    def rotary(x):
        angles = torch.arange(64)[:, None] * 100 ** (-torch.arange(32) % 16 / 16)
        turned = torch.cat([-x[:, 16:], x[:, :16]], -1)
        return x * angles.cos().to(x.dtype) + turned * angles.sin().to(x.dtype)

    narrow = dtype == "bfloat16"
    assert grades(ulplab.assert_accurate(layer(x, w, b), layer, (x, w, b))) == {
        "got": "eager" if narrow else "fused"
    }
    assert ulplab.judge(layer(x, w, b), layer, (x, w, b), like="fused").status == int(narrow)
    if narrow:
        ulplab.assert_accurate(
            layer(x.float(), w.float(), b.float()).bfloat16(), layer, (x, w, b), like="fused"
        )
    ulplab.assert_accurate(rotary(x), rotary, (x,))
    assert ulplab.judge(rotary(x) * 1.05, rotary, (x,)).status == 1


def test_the_truth_is_that_of_the_real_numbers(torch):
    x = torch.tensor([1.0, 2**-12])
    report = ulplab.judge(torch.tensor(1 + 2**-12), lambda x: x.bfloat16().sum(), (x,))
    assert report.rows[0]["details"]["grade"] == "rounded"


def test_views_see_writes_and_the_inputs_never_do(torch):
    cache = torch.ones(4, 6)

    def reference(x):
        x.mul_(2)
        out = torch.zeros(6, 4).t()
        column = out[:, 1]
        out[:, 1::2] = x[:, :3].exp()
        cache[0] += x[1]
        return out + cache, column, x.argmax(-1)

    x = torch.randn(4, 6, generator=torch.Generator().manual_seed(1))
    got, before = reference(x.clone()), x.clone()
    cache.fill_(1)
    assert len(ulplab.assert_accurate(got, reference, (x,)).rows) == 3
    assert x.equal(before)
    assert cache.eq(1).all()
    assert ulplab.judge((got[0], got[1] * 0, got[2]), reference, (x,)).status == 1


def layers(torch):
    nn = torch.nn
    return [
        (nn.Conv1d(4, 6, 3, stride=2, padding=2, dilation=2, groups=2), (2, 4, 11)),
        (nn.Conv2d(3, 4, (3, 2), padding=1, padding_mode="reflect"), (2, 3, 6, 5)),
        (nn.ConvTranspose2d(4, 6, 3, stride=2, padding=1, output_padding=1, groups=2), (2, 4, 3, 4)),
        (nn.Conv3d(2, 3, 2), (1, 2, 3, 4, 3)),
        (nn.MaxPool2d(3, 2, 1, ceil_mode=True), (2, 3, 8, 8)),
        (nn.AvgPool2d(3, 2, 1, count_include_pad=False), (2, 3, 7, 8)),
        (nn.AdaptiveAvgPool2d((3, 2)), (2, 3, 7, 5)),
        (nn.BatchNorm2d(3), (4, 3, 4, 4)),
        (nn.GroupNorm(2, 4), (2, 4, 9)),
        (nn.RMSNorm(16), (5, 16)),
        (nn.Upsample(scale_factor=2, mode="bilinear"), (1, 2, 4, 4)),
        (nn.TransformerEncoderLayer(16, 2, 32, dropout=0, activation="gelu", batch_first=True), (2, 6, 16)),
    ]


@pytest.mark.parametrize("index", range(12))
def test_a_module_passes_with_its_gradients(torch, F, index):
    module, shape = layers(torch)[index]
    x = torch.randn(shape)
    report = ulplab.check(module, module, (x,), backward=True, like="fused")
    assert report.ok, str(report)
    assert len(report.rows) == 2 + len(list(module.parameters()))
    assert not any("opaque" in row["details"] for row in report.rows)
    assert all(parameter.grad is None for parameter in module.parameters())


def test_results_are_matched_and_none_is_dropped(torch, F):
    x = torch.randn(64)

    def both(x):
        return {"sin": x.sin(), "cos": x.cos()}

    assert ulplab.check(lambda x: {"cos": x.cos(), "sin": x.sin()}, both, x, backward=True).ok
    assert ulplab.check(lambda x: {"cos": x.sin(), "sin": x.cos()}, both, x).status == 1
    assert ulplab.check(lambda x: (x.sin(), None), lambda x: (x.sin(), None), x).ok
    for kernel, message in [
        (lambda x: {"s": x.sin(), "cos": x.cos()}, "gives the keys"),
        (lambda x: (x.sin(), None), "gives 2 results"),
        (lambda x: (x.sin(), x.cos().bfloat16()), "bfloat16, which is narrower"),
    ]:
        with pytest.raises(ulplab.InputError, match=message):
            ulplab.check(kernel, both, x)
    swapped = ulplab.check(
        lambda x: (both(x), {"cos": x.sin(), "sin": x.cos()}), lambda x: (both(x), both(x)), x
    )
    assert [row["verdict"] for row in swapped.rows] == ["pass", "pass", "fail", "fail"]
    with pytest.raises(ulplab.InputError, match="grad is bfloat16"):
        ulplab.judge((x * x, (2 * x * x).bfloat16()), torch.square, x, backward=x)
    with pytest.raises(ulplab.InputError, match="float16, which is narrower"):
        ulplab.judge(0 * x.half(), lambda x: x * 1e-9, x.bfloat16())
    with pytest.raises(ulplab.InputError, match="tuple of arrays"):
        ulplab.judge(both(x), both, x, backward=both(x))
    assert ulplab.check(torch.sin, lambda x: x.double().sin(), x.bfloat16()).ok
    with pytest.raises(ulplab.InputError, match="autograd"):
        ulplab.judge(x.sin().numpy(), torch.sin, x, backward=True)


def test_integers_that_wrap_are_refused(torch, F):
    x = torch.tensor([1.5, 100.5])
    assert ulplab.check(*[lambda x: (x.to(torch.int8) + 27).float()] * 2, x).ok
    for wraps in (
        lambda x: x.to(torch.int8) + 28,
        lambda x: (3 * x).int().byte(),
        lambda x: torch.zeros(2, dtype=torch.uint8).copy_((-x).int()),
    ):
        with pytest.raises(ulplab.InputError, match="overflows"):
            ulplab.judge(wraps(x).float(), wraps, x)


def test_a_traced_gelu_has_the_truth_of_the_named_one(torch, F):
    x = torch.linspace(-3, 3, 256, dtype=torch.float64)
    traced, named = (ulplab.judge(F.gelu(x), reference, x) for reference in (F.gelu, "gelu(x)"))
    assert traced.rows[0]["worst"] == named.rows[0]["worst"]


def test_a_narrow_last_step_rounds_in_a_wide_output(torch, F, grades):
    x, w = torch.randn(32, 64).bfloat16(), torch.randn(64, 32).bfloat16()
    got = (x @ w).float()
    assert grades(ulplab.assert_accurate(got, lambda x, w: (x @ w).float(), (x, w))) == {"got": "eager"}
    assert ulplab.judge(got, "bf16(x @ y)", (x.float(), w.float())).ok
    assert ulplab.judge(got * 1.05, "bf16(x @ y)", (x.float(), w.float())).status == 1
    assert ulplab.judge(got, "matmul", (x, w)).status == 1


def test_pytorchs_tails_and_regroupings_pass(torch, F):
    x = torch.linspace(-110, 8, 4096)
    for function in (torch.sigmoid, F.silu):
        ulplab.assert_accurate(function(x), function, x, like="fused")
        assert ulplab.judge(function(x) * (x > -80), function, x).status == 1
        ulplab.assert_accurate(function(7 * x.double()), function, 7 * x.double())
    huge = torch.randn(4, 64) * 1e20
    assert ulplab.judge(0 * huge, lambda x: x / (x * x).sum(-1, True), huge).status == 1

    def doubled(x):
        return F.interpolate(x, scale_factor=2, mode="bilinear")

    image = torch.randn(4, 8, 32, 32)
    ulplab.assert_accurate(doubled(image), doubled, image)
    assert ulplab.judge(doubled(image) * 1.00001, doubled, image).status == 1


@pytest.mark.parametrize("options", [{}, {"foreach": True}, {"fused": True}])
def test_an_optimisers_step_is_a_reference(torch, F, options):
    def step(weights, gradient):
        weights = torch.nn.Parameter(weights.clone())
        weights.grad = gradient
        torch.optim.AdamW([weights], lr=0.01, **options).step()
        return weights.detach()

    inputs = torch.randn(8, 16), torch.randn(8, 16)
    ulplab.assert_accurate(step(*inputs), step, inputs)
    assert ulplab.judge(inputs[0], step, inputs).status == (4 if "fused" in options else 1)


def test_the_items_of_a_list_are_changed_in_turn(torch, F):
    def step(p, b):
        q = p.exp()
        torch._foreach_add_([p, p, q], [b, b, p])
        torch._foreach_maximum_([p, q], -0.5)
        torch._foreach_addcmul_([p, q], [b, p], [b, b], [2, 3])
        return p, q

    p, b = torch.randn(2, 64)
    report = ulplab.check(step, step, (p.clone(), b))
    assert (report.ok, {row["details"]["truth"] for row in report.rows}) == (True, {"proven"}), str(report)
    assert ulplab.judge(((p + b).clamp(min=-0.5) + 2 * b * b, None), step, (p, b)).status == 1


@pytest.mark.parametrize("number", [0.1, -10001])
@pytest.mark.parametrize("where", ["mask", "rows", "slice"])
def test_a_number_that_is_assigned_is_not_rounded_in_the_truth(torch, F, where, number):
    def assigned(x, c):
        x = x.clone()
        x[{"mask": x > 0, "rows": [3, 1], "slice": slice(2, 9)}[where]] = number
        return x * c

    x, c = torch.randn(2, 16, 64).bfloat16()
    wide = assigned(x.double(), c.double())
    for got in (assigned(x.float(), c.float()).bfloat16(), assigned(x, c)):
        report = ulplab.judge(got, assigned, (x, c))
        assert report.ok, str(report)
        assert report.rows[0]["max_abs"] == pytest.approx((got - wide).abs().max().item())


@pytest.mark.parametrize(("dtype", "number"), [("float32", 0.1), ("bfloat16", -1e4), ("bfloat16", 257)])
def test_an_assigned_number_equals_itself_and_so_does_its_rounding(torch, F, dtype, number):
    def marked(x):
        x = x.clone()
        x[:, :2] = number
        return x

    def cleared(x):
        x = marked(x)
        return torch.where(x != number, x, 0) + (x == number)

    x = torch.randn(8, 16).to(getattr(torch, dtype))
    x[:, 2] = number
    report = ulplab.judge(cleared(x), cleared, x)
    assert (report.ok, report.rows[0]["max_abs"]) == (True, 0), str(report)
    assert ulplab.judge(marked(x), cleared, x).status == 1


def test_an_fp8_input_does_not_excuse_an_fp8_result(torch, F):
    def product(x, w):
        return x @ w.bfloat16()

    x, w = torch.randn(16, 64).bfloat16(), torch.randn(64, 32).to(torch.float8_e4m3fn)
    with pytest.raises(ulplab.InputError, match="narrower than the reference's bfloat16"):
        ulplab.judge(product(x, w).to(w.dtype), product, (x, w))


def test_an_error_that_an_opaque_step_could_explain_is_undecided(torch, F):
    a = torch.randn(6, 6) + 6 * torch.eye(6)

    def reference(a):
        return torch.linalg.inv(a), a.exp()

    right = torch.linalg.inv(a.double()).float()
    report = ulplab.assert_accurate((right, a.exp()), reference, (a,))
    assert [row["details"]["truth"] for row in report.rows] == ["estimated", "proven"]
    assert "linalg_inv_ex" in str(report)
    assert ulplab.judge((right * 2, a.exp()), reference, (a,)).status == 4
    assert ulplab.judge((right, a.exp() * 2), reference, (a,)).status == 1
    assert ulplab.judge(a, lambda a: a / a.sum().item(), (a,)).status == 4


def test_what_cannot_be_traced_is_refused(torch, F):
    x = torch.randn(8)
    for reference, cause in (
        (F.dropout, "random"),
        (lambda x: torch.from_numpy(np.exp(x.numpy())), "leaves PyTorch"),
        (torch.empty_like, "no PyTorch operation has written"),
        (lambda x: x.exp().view(torch.int32).float(), "bits of a rounded number"),
        (lambda x: (x, x), "gives 2 results"),
        (lambda x: x[:4], "shapes do not fit"),
        (lambda x: 3, "should return tensors"),
    ):
        with pytest.raises(ulplab.InputError, match=cause):
            ulplab.judge(x, reference, (x,))


def test_a_traced_record_verifies_without_python(torch, F, command, tmp_path):
    x, target = torch.randn(8, 20), torch.randint(20, (8,))
    report = ulplab.check(F.cross_entropy, F.cross_entropy, (x, target), backward=True)
    report.save(tmp_path / "loss.json", tensors=True)
    verified = command("verify", "loss.json")
    assert verified.returncode == 0, verified.stdout + verified.stderr
    assert "2 rows rerun" in verified.stdout
    ulplab.check(torch.digamma, torch.digamma, (x,)).save(tmp_path / "opaque.json", tensors=True)
    assert "only PyTorch can evaluate" in command("verify", "opaque.json").stdout


def test_check_reports_a_kernels_habits(draw):
    x, calls = draw(8, 50), iter(range(100))

    def findings(kernel, **options):
        report = ulplab.check(kernel, "sum", (x,), axis=1, **options)
        assert report.ok
        return [finding["kind"] for finding in report.rows[0]["details"].get("findings", ())]

    assert findings(lambda x: x.sum(1), batch_axis=0) == []
    assert findings(lambda x: x.cumsum(1, out=x)[:, -1]) == ["changes_input"]
    assert findings(lambda x: np.roll(x, next(calls), 1).cumsum(1)[:, -1]) == ["run_to_run"]
    assert findings(lambda x: np.roll(x, len(x), 1).cumsum(1)[:, -1], batch_axis=0) == ["batch_size"]


def test_a_seeded_slice_of_pytorchs_test_database(torch, python):
    pytest.importorskip("expecttest")
    if "ULPLAB_CHECKOUT" not in os.environ:
        pytest.skip("ULPLAB_CHECKOUT does not name the checkout")
    # In an interpreter of its own, since PyTorch's test tools freeze its flags.
    found = python("""
        import json, os, random, sys
        sys.path.insert(0, os.environ["ULPLAB_CHECKOUT"] + "/bench/study")
        import op_db
        chosen = random.Random(1).sample(op_db.differentiable(), 100)
        rows = {f"{op_db.name_of(op)} {f}": op_db.study(op, f, count=1)
                for op in chosen for f in op_db.DTYPES}
        print(json.dumps(op_db.summary({name: row for name, row in rows.items() if row})))
    """)
    counts = json.loads(found)
    assert counts["refused"] <= 0.1 * counts["operations"]
    assert counts["proven"] >= 0.6 * counts["operations"]
    assert counts["fail"] <= 0.01 * counts["operations"]
    assert counts["rejected"] >= 0.95 * counts["scaled"] > 0
