"""Causes in the user's own source, suspects, and tolerances that are pasted as they are printed."""

import inspect
import os
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import ulplab


def rmsnorm(x, w, eps=1e-5):
    h = x.float()
    variance = h.pow(2).mean(-1, keepdim=True)
    return w * (h * (variance + eps).rsqrt()).to(x.dtype)


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return first + next(k for k, line in enumerate(lines) if text in line)


@pytest.fixture
def randn(torch):
    torch.manual_seed(1)
    return lambda *shape: torch.randn(shape).bfloat16()


def first_cause(report, row=0):
    assert report.status == 1
    return report.rows[row]["details"]["causes"][0]


def test_a_constant_is_told_with_its_line(randn):
    x, w = randn(32, 256) * 0.03, randn(256)
    report = ulplab.judge(rmsnorm(x, w, 1e-6), rmsnorm, (x, w))
    line, cause = line_of(rmsnorm, "+ eps"), first_cause(report)
    assert (cause["kind"], cause["value"]) == ("constant", 1e-6)
    assert cause["text"] == f"as if the 1e-05 in line {line} were 1e-06"
    assert f"test_causes.py:{line}: return w * (h" in str(report)
    assert not cause["source"]["file"].startswith("/")


def test_a_fault_of_the_backward_pass_is_told_with_the_line_that_it_differentiates(randn):
    def forgets_the_mean(x, w):
        h = x.float()
        return w * (h * (h.pow(2).mean(-1, keepdim=True).detach() + 1e-5).rsqrt()).to(x.dtype)

    report = ulplab.check(forgets_the_mean, rmsnorm, (randn(32, 64), randn(64)), backward=True)
    assert [row["verdict"] for row in report.rows] == ["pass", "fail", "pass"]
    cause = first_cause(report, 1)
    assert "dropped" in cause["text"] or cause["value"] == 0
    assert cause["source"]["backward"]
    assert re.search(r"in the gradient of line \d+", cause["text"])


def test_the_scale_of_pytorchs_attention_is_found_to_three_digits(torch, randn):
    attend = partial(torch.nn.functional.scaled_dot_product_attention, is_causal=True)
    inputs = tuple(randn(1, 2, 128, 128) for _ in range(3))
    assert ulplab.check(attend, attend, inputs).ok
    cause = first_cause(ulplab.check(partial(attend, scale=1.005 / 128**0.5), attend, inputs))
    assert cause["value"] == pytest.approx(1.005 / 128**0.5, rel=5e-4)


@pytest.mark.parametrize("size", [0, 0.01, 0.02, 0.1])
def test_nearly_equal_weights_may_all_round_one_way(torch, randn, size):
    def eager(q, k, v):
        return (q @ k.mT / 8).softmax(-1) @ v

    for keys in (128, 200):
        inputs = randn(1, 2, keys, 64) * size, randn(1, 2, keys, 64) * size, randn(1, 2, keys, 64)
        for kernel in (eager, torch.nn.functional.scaled_dot_product_attention):
            assert ulplab.check(kernel, "attention", inputs).ok


def test_numpys_rounded_constants_are_no_fault(torch, randn):
    x = randn(128, 512).half()
    for function in (lambda x: x * 0.9 + 0.1, lambda x: (x - 0.485) / 0.229):
        for data in (x, x.abs() + 0.1):
            assert ulplab.judge(function(data.numpy()), function, (data,)).ok


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_a_kernel_may_group_its_factors_another_way(torch, dtype):
    torch.manual_seed(1)
    inputs = tuple(torch.randn(3, 64, 256).to(getattr(torch, dtype)))
    a, b, c = inputs
    for got, status in ((a * (b * c), 0), ((1.004 * a.float() * (b * c)).to(a.dtype), 1)):
        assert ulplab.judge(got, lambda a, b, c: a * b * c, inputs).status == status


def test_a_scale_that_is_rounded_into_the_keys_is_noise_or_is_named(randn):
    def scales_its_keys(q, k, v):
        return ((q.float() @ (k * 48**-0.5).float().mT).softmax(-1) @ v.float()).bfloat16()

    named = 0
    for _ in range(10):
        q, k = (randn(1, 2, 256, 48) + 3 * randn(48) for _ in range(2))
        details = ulplab.check(scales_its_keys, "attention", (q, k, randn(1, 2, 256, 48))).rows[0]["details"]
        assert "systematic" not in details
        for cause in details["causes"][:1]:
            assert cause["text"] == "as if the K of Q @ K, times 0.1443, were rounded to bf16"
            named += 1
    assert named > 0


def test_a_few_failing_rows_get_no_cause_by_coincidence(torch, randn):
    for mean in (10, 30) * 4:
        x = randn(64, 512) + mean
        centred = x.float() - x.float().mean(-1, keepdim=True)
        stale = (centred * (centred.pow(2).mean(-1, keepdim=True).roll(1, 0) + 1e-5).rsqrt()).bfloat16()
        for cause in ulplab.judge(stale, "layernorm", (x,)).rows[0]["details"]["causes"][:1]:
            assert re.search("one place too early|from row to row|multiplied by .* in row", cause["text"])


def test_each_fault_is_named_and_no_option_is_offered_to_excuse_it(torch, randn):
    F = torch.nn.functional
    x, y, bias, square = randn(32, 256), randn(32, 256), randn(32), randn(64, 64)
    x32, y32, bias32 = x.float(), y.float(), bias.float()
    wide, labels = x32 * 4, torch.randint(255, (32,))

    def tail_left(got):
        return torch.cat([got.flatten()[:-300], x32.flatten()[-300:]]).view_as(got)

    def causal(s, fill=-torch.inf):
        return s.masked_fill(torch.ones_like(s).triu(1).bool(), fill).softmax(-1)

    for words, got, reference, inputs in (
        ("SiLU .* were GELU", F.gelu(x32) * y32, lambda x, y: F.silu(x) * y, (x, y)),
        ("GELU .* were SiLU", F.silu(x32), lambda x: F.gelu(x), (x,)),
        ("BIAS were left out of", x32 @ y32.T, "linear", (x, y, bias)),
        (r"sum\(X\) / 256 were left out", F.rms_norm(x32, [256], eps=1e-5), "layernorm", (x,)),
        (
            r"each sum\(x\) / 256 .* dropped",
            F.rms_norm(x32, [256], eps=1e-5),
            lambda x: F.layer_norm(x, [256]),
            (x,),
        ),
        ("SiLU .* were ReLU", x32.relu() * y32, lambda x, y: F.silu(x) * y, (x, y)),
        ("GELU .* were ReLU", x32.relu() * y32, lambda x, y: F.gelu(x) * y, (x, y)),
        ("sigmoid .* were the hard one", F.hardswish(x32), lambda x: F.silu(x), (x,)),
        ("y were not multiplied by w", x32 * y32[0] - y32, "(x - y) * w", {"x": x, "y": y, "w": y[0]}),
        ("y were also divided by w", (x32 + y32) / y32[0], "x / w + y", {"x": x, "y": y, "w": y[0]}),
        ("indexed by the column, and not the row", square - square.amax(-1), "x - amax(x, -1)", (square,)),
        (
            "indexed by the row, and not the column",
            square * square[0, :, None],
            lambda x, w: x * w,
            (square, square[0]),
        ),
        ("were one number everywhere, (16|256)", x32 / 16, "x / sqrt(sum(x * x, -1))", (x,)),
        ("terms 64 to 95 of", x32 @ y32.T - x32[:, 64:96] @ y32.T[64:96], "matmul", (x, y.T)),
        (
            "b were added to the result, and left out",
            F.gelu(x32 @ y32.T) + bias32,
            lambda x, y, b: F.gelu(F.linear(x, y, b)),
            (x, y, bias),
        ),
        (r"0.1 \* y were added to x", (x32 + 0.1 * y32).sin() * y32, "sin(x) * y", (x, y)),
        (r"soft-capped, to 20 \*", (20 * (wide / 20).tanh()).softmax(-1), "softmax", (x * 4,)),
        (r"taken as 0 below 2\^-12", F.threshold(wide.softmax(-1), 2**-12, 0), "softmax", (x * 4,)),
        ("gave 0 in the place of -inf", causal(square.float(), 0), causal, (square,)),
        ("last term of .* counted twice", x32.sum(0) + x32[-1], lambda x: x.sum(0), (x,)),
        (
            "began again from 0 after each 64",
            x32.view(32, 4, 64).cumsum(-1).view(32, 256),
            "cumsum(x, -1)",
            (x,),
        ),
        (
            "w were read only in its first tile of 64",
            x32 * y32[0, :64].repeat(4),
            lambda x, w: x * w,
            (x, y[0]),
        ),
        ("row stride of 255, for 256", x32.as_strided((32, 256), (255, 1)).exp() + y32, "exp(x) + y", (x, y)),
        (
            "each of .* were one more",
            F.cross_entropy(x32, labels + 1, reduction="none"),
            lambda x, labels: F.cross_entropy(x.float(), labels, reduction="none").bfloat16(),
            (x, labels),
        ),
        ("held x, in elements 7892 to 8191 of the flattened", tail_left(x32.exp()), "exp(x)", (x,)),
    ):
        report = ulplab.judge(got.bfloat16(), reference, inputs)
        assert re.search(words, first_cause(report)["text"])
        assert "It passes with" not in str(report)


def test_a_gradient_that_is_judged_alone_may_have_used_any_input(torch, randn):
    x, w, b, cotangent = randn(16, 64), randn(64), randn(64), randn(16, 64)
    results = None, None, None, (cotangent.float() * w.float()).sum(0).bfloat16()
    report = ulplab.judge(results, lambda x, w, b: x * w + b, (x, w, b), backward=(cotangent,))
    assert first_cause(report)["text"] == "as if the result were also multiplied by w"


def test_the_input_of_a_result_that_is_left_out_excuses_no_narrow_result(randn):
    x, y = randn(64).float(), randn(64)
    with pytest.raises(ulplab.InputError, match="narrower than the reference's"):
        ulplab.judge((x.exp().bfloat16(), None), lambda x, y: (x.exp(), y.exp()), (x, y))


def test_suspects_are_functions_or_formulas_beside_any_reference(torch, randn, tmp_path, command):
    x = randn(40, 50)
    got = x.float().sin().softmax(-1).bfloat16()
    as_function = {"sine": lambda x: x.sin().softmax(-1), "cosine": lambda x: x.cos().softmax(-1)}
    for reference in ("softmax", "softmax(x)", lambda x: x.softmax(-1)):
        for suspects in (as_function, {"sine": "softmax(sin(x))", "other": as_function["cosine"]}):
            report = ulplab.judge(got, reference, (x,), suspects=suspects)
            assert first_cause(report)["text"] == "as if the reference were 'sine'"
            report.save(tmp_path / "r.json", tensors=True)
            assert command("verify", "r.json").returncode == 0
    assert ulplab.judge(x.softmax(-1), "softmax", (x,), suspects=as_function).ok
    for bad, words in ((["sine"], "a dict"), ({"a": 3}, "neither"), ({"a": torch.sum}, "shapes do not fit")):
        with pytest.raises(ulplab.InputError, match=words):
            ulplab.judge(got, "softmax", (x,), suspects=bad)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
def test_the_printed_lines_pass_right_results_and_catch_the_scale_that_they_say(torch, dtype):
    torch.manual_seed(2)
    F = torch.nn.functional
    for name, function, shapes in (
        ("x * y", torch.mul, [(20000,)] * 2),
        ("softmax", partial(F.softmax, dim=-1), [(64, 300)]),
        ("matmul", torch.matmul, [(64, 200), (200, 64)]),
        ("attention", F.scaled_dot_product_attention, [(1, 2, 64, 32)] * 3),
    ):
        inputs = tuple(torch.randn(shape).to(getattr(torch, dtype)) for shape in shapes)
        right, truth = function(*inputs), function(*(x.double() for x in inputs))
        wants = {"f64": truth, "f32": function(*(x.float() for x in inputs)), "rounded": truth}
        report = ulplab.judge(right, name, inputs, details=True)
        lines = [line.strip() for line in str(report).splitlines() if "assert_close" in line]
        for line, (against, want) in zip(lines, wants.items(), strict=True):
            advice = report.rows[0]["details"]["tolerance"]["against"][against]
            for got in (right, truth.to(right.dtype)):
                exec(line, {"torch": torch, "got": got, "want": want})
            scaled = (truth * (1 + 1.01 * advice["catches_scale"])).to(right.dtype)
            with pytest.raises(AssertionError):
                exec(line, {"torch": torch, "got": scaled, "want": want})
            assert advice["catches_scale"] < max(1e-4, 12 * torch.finfo(right.dtype).eps)


def test_one_step_is_allowed_against_a_rounded_reference(randn):
    x, y = randn(5000), randn(5000)
    tolerance = ulplab.judge(x * y, "x * y", (x, y)).rows[0]["details"]["tolerance"]
    assert (tolerance["against"]["f64"]["rtol"], tolerance["against"]["rounded"]["rtol"]) == (0.004, 0.008)
    assert tolerance["rtol"] == 0.008
    assert 1 <= tolerance["margin"] < 1.1


def test_no_pair_is_offered_where_any_would_pass_a_relu(torch):
    x = torch.arange(-(2**15), 2**15).short().view(torch.bfloat16)
    x = x[x.abs() < 1e38]
    gelu = partial(torch.nn.functional.gelu, approximate="tanh")
    report = ulplab.judge(gelu(x), gelu, (x,), details=True)
    assert "No pair of rtol and atol is useful" in str(report)
    assert report.rows[0]["details"]["tolerance"]["rtol"] is None


def test_the_advice_says_if_it_would_let_the_failing_output_through(randn):
    x, w = randn(32, 256), randn(256)
    right = rmsnorm(x.float(), w.float())
    for factor, words in ((1.1, "and rejects this output"), (1.005, "but may ACCEPT this output")):
        assert words in str(ulplab.judge((right * factor).bfloat16(), "rmsnorm", (x, w)))


def test_a_failure_is_mapped(draw):
    pytest.importorskip("matplotlib")
    x = draw(32, 64)
    got = np.exp(x)
    got[8:16, 32:] = 0
    report = ulplab.judge(got, "exp(x)", (x,))
    assert str(report).count("." * 32 + "#" * 32) == 4
    assert "left at zero, in rows 8 to 15 and columns 32 to 63" in str(report)
    assert "heat" in list(report.figures())[1]


def test_the_manuals_example_runs(torch, python):
    text = Path(os.environ["ULPLAB_CHECKOUT"], "docs/causes.md").read_text()
    python(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1])


def test_a_forgotten_eps_is_no_flushing_though_f16_would_flush_it(randn):
    x = randn(16, 256).half()
    x[7] = 0
    got = (x.float() * x.float().pow(2).mean(-1, keepdim=True).rsqrt()).half()
    cause = first_cause(ulplab.judge(got, "rmsnorm", (x,)))
    assert (cause["kind"], cause["value"]) == ("constant", 0)


def test_a_stalled_accumulator_is_no_factor(torch, randn):
    a, b = 1 + randn(8, 1024) / 100, 1 + randn(1024, 32) / 100
    assert (
        first_cause(ulplab.judge(torch.full((8, 32), 512).bfloat16(), "matmul", (a, b)))["kind"]
        == "accumulator"
    )


def test_one_wrong_infinity_among_right_ones_and_a_clamp_get_no_false_cause(torch, randn):
    a, b = (60 * randn(40, 256)).half(), (60 * randn(256, 48)).half()
    exact = a.float() @ b.float()
    for place in exact.half().isfinite().nonzero()[[5, 200, 500, 900]].tolist():
        got = exact.half()
        got[tuple(place)] = torch.inf
        report = ulplab.judge(got, "matmul", (a, b))
        assert (report.status, report.rows[0]["details"]["causes"]) == (1, [])
    report = ulplab.judge(exact.clamp(-65504, 65504), "matmul", (a.float(), b.float()))
    assert report.status == 1
    assert "truncated" not in str(report.rows[0]["details"]["causes"])


def test_a_row_that_was_not_written_is_told_as_that(F, randn):
    x = randn(32, 256)
    got = F.gelu(x)
    got[5] = 0
    assert (
        first_cause(ulplab.judge(got, F.gelu, (x,)))["text"] == "as if the result were left at zero, in row 5"
    )


def test_the_advice_names_the_format_of_the_cause(torch, randn):
    a, b = torch.rand(64, 256), torch.rand(256, 64)
    details = ulplab.judge(a.bfloat16().float() @ b.bfloat16().float(), "matmul", (a, b)).rows[0]["details"]
    assert details["causes"][0]["format"] == "bf16"
    assert details["passes_with"].get("operands", "bf16") == "bf16"
