"""The shares of a model's error, and what is said of each step."""

import copy
import functools
import json
import math
import os
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import make_dataclass
from pathlib import Path

import pytest

import ulplab

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional
BF16 = torch.bfloat16


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(1)


def summary(report):
    return report.record["blame"]


def first(report):
    return report.rows[0]["details"]


def relative(got, want):
    return float((got.double() - want).norm() / want.norm())


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(32), nn.Linear(32, 64), nn.Linear(64, 32)

    def forward(self, x):
        return x + self.down(F.gelu(self.up(self.norm(x))))


def blocks(dtype=BF16):
    return nn.Sequential(*(Block() for _ in range(3))).to(dtype), torch.randn(16, 32).to(dtype)


def test_each_share_is_that_steps_error_along_the_whole():
    x, y = torch.randn(2, 4000).bfloat16()
    report = ulplab.blame(lambda x, y: x * y + x, (x, y))
    product, exact = (x * y).double(), x.double() * y.double()
    own = {"mul": product - exact, "add": (x * y + x).double() - (product + x.double())}
    whole = own["mul"] + own["add"]
    expected = {name: float(error @ whole / (whole @ whole)) for name, error in own.items()}
    assert {row["subject"]: row["details"]["share"] for row in report.rows} == pytest.approx(expected, 1e-5)
    assert summary(report)["error"] == pytest.approx(float(whole @ whole))
    assert (report.status, first(report)["source"]["file"].endswith("test_blame.py")) == (0, True)


@pytest.mark.parametrize("dtype", [BF16, torch.float16, torch.float32])
def test_the_error_is_that_against_a_copy_in_f64_and_layers_are_folded(dtype):
    model, x = blocks(dtype)
    report = ulplab.blame(model, x)
    with torch.no_grad():
        assert summary(report)["relative_l2"] == pytest.approx(
            relative(model(x), copy.deepcopy(model).double()(x.double()))
        )
    shares = [row["details"]["share"] for row in report.rows]
    assert (report.status, len(shares), sorted(shares, reverse=True)) == (0, 15, shares)
    assert sum(shares) == pytest.approx(1, abs=0.01)
    assert {entry["module"]: entry["steps"] for entry in summary(report)["modules"]} == {
        "*": 6,
        "*.norm": 3,
        "*.up": 3,
        "*.down": 3,
    }
    assert ("keep" in summary(report)) == (dtype != torch.float32)


def in_place(x):
    y = x.sigmoid()
    y += x
    y[:, ::2] *= 3
    y.T[1].copy_(x[:, 0] / 7)
    return torch.mul(y, y, out=torch.empty_like(y)).relu_()


def in_a_loop(x):
    out, state = x.new_zeros(x.shape), x[0]
    for k in range(len(x)):
        out[k] = state = (state * 0.9 + x[k]).tanh()
    return out


def complex_rotation(x):
    wide = x if x.dtype == torch.float64 else x.float()
    z = torch.view_as_complex(wide.reshape(8, -1, 2))
    return torch.view_as_real(z * z.conj().exp().roll(1)).to(x.dtype) * 3


FUNCTIONS = {
    "in place": in_place,
    "loop": in_a_loop,
    "complex": complex_rotation,
    "several": lambda x: {"a": torch.var_mean(x, 0), "b": [x.softmax(-1), x.argmax()]},
    "attention": lambda x: F.scaled_dot_product_attention(
        x.view(1, 4, 8, 4), *[x.view(4, 1, 8, 4)[:2].transpose(0, 1)] * 2, is_causal=True, enable_gqa=True
    ),
    "convolution": lambda x: F.max_pool2d(F.conv2d(x.view(1, 2, 8, 8), x[:2, :9].reshape(1, 2, 3, 3)), 2) / 3,
    "batch norm": lambda x: F.batch_norm(x, x[0].clone(), x[1].abs(), x[2], training=True),
    "top k": lambda x: (lambda values, places: values * x.gather(1, places))(*(x * 3).sort(stable=True)),
    "mask": lambda x: (x * 3).masked_fill(torch.arange(16) > 9, -math.inf).softmax(-1),
    "power": lambda x: x**3 + (x.abs() + 1) ** -2 + (x.abs() + 1) ** -0.5,
}


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_of_every_style_have_their_true_error(name, mode):
    function, x = FUNCTIONS[name], torch.randn(8, 16).bfloat16()

    def flat(result):
        return torch.cat(
            [y.double().flatten() for y in torch.utils._pytree.tree_leaves(result) if y.is_floating_point()]
        )

    with mode():
        report = ulplab.blame(function, x)
    assert report.status == 0, str(report)
    assert summary(report)["relative_l2"] == pytest.approx(
        relative(flat(function(x)), flat(function(x.double())))
    )


@pytest.mark.parametrize("seed", range(8))
def test_a_cast_is_found_wherever_it_is_planted(seed):
    model, x = blocks(torch.float32)
    site = random.Random(seed).choice([name for name, _ in model.named_modules() if "." in name])
    own = model.get_submodule(site)
    own.forward = lambda x, forward=own.forward: forward(x).half().float()
    report = ulplab.blame(model, x)
    assert (first(report)["module"], report.rows[0]["format"], first(report)["share"] > 0.99) == (
        site,
        "f16",
        True,
    )
    assert summary(report)["keep"]["steps"] == [report.rows[0]["params"]["step"]]
    assert summary(report)["keep"]["relative_l2"] < 1e-6


def test_what_remains_is_what_a_run_with_those_steps_in_f32_leaves():
    x = torch.randn(1000).bfloat16()
    report = ulplab.blame(lambda x: ((x + 100) - 100).tanh(), x)
    remedied = ((x.float() + 100) - 100).bfloat16().tanh()
    assert summary(report)["keep"]["relative_l2"] == pytest.approx(relative(remedied, x.double().tanh()))
    assert "With 1 step kept in f32" in str(report)


def test_a_large_error_is_integrated():
    report = ulplab.blame(lambda p: (p.bfloat16().float() * 1.3).sin(), torch.arange(900, 1100))
    assert (report.status, summary(report)["sum"]["points"] > 1) == (0, True)
    assert first(report)["share"] == pytest.approx(1, abs=0.02)


def test_shares_that_do_not_add_up_are_said_not_to():
    report = ulplab.blame(lambda p: (p.bfloat16().float() * 1000).sin(), torch.arange(900, 1100))
    assert (report.status, summary(report)["sum"]["adds_up"], "NOT TO 1" in str(report)) == (4, False, True)


def test_segments_give_the_same_shares():
    model, x = blocks()
    whole = ulplab.blame(model, x, judge=False)
    parts = ulplab.blame(model, x, judge=False, memory=0.6 * summary(whole)["memory"])
    assert [row["details"]["share"] for row in parts.rows] == pytest.approx(
        [row["details"]["share"] for row in whole.rows]
    )
    with pytest.raises(ulplab.MachineError, match=r"needs about .* MB on"):
        ulplab.blame(model, x, memory=5000)


def test_the_weights_rounding_has_a_share_given_the_original_and_under_autocast():
    original, x = blocks(torch.float32)
    model, x = copy.deepcopy(original).bfloat16(), x.bfloat16()
    with torch.no_grad():
        truth = copy.deepcopy(original).double()(x.double())
        for given in (original, original.state_dict()):
            report = ulplab.blame(model, x, original=given)
            assert summary(report)["relative_l2"] == pytest.approx(relative(model(x), truth))
            assert 0.01 < summary(report)["weights"] < 0.9
        assert "0.up.weight" in [row["subject"] for row in report.rows]
    with torch.autocast("cpu"):
        got = original(x.float())  # It leaves casts of the weights in autocast's cache.
        report = ulplab.blame(original, x.float())
    assert (report.status, summary(report)["relative_l2"]) == (
        0,
        pytest.approx(relative(got.detach(), truth)),
    )


def test_other_measures():
    model, x = blocks()
    labels = torch.randint(32, (16,))
    with torch.no_grad():
        got, truth = model(x).double(), copy.deepcopy(model).double()(x.double())
    divergence = F.kl_div(got.log_softmax(-1), truth.log_softmax(-1), reduction="batchmean", log_target=True)
    change = F.cross_entropy(got, labels) - F.cross_entropy(truth, labels)
    for measure, expected in (("kl", divergence), (lambda y: F.cross_entropy(y, labels), change)):
        report = ulplab.blame(model, x, measure=measure, judge=False)
        assert (report.status, summary(report)["error"]) == (0, pytest.approx(float(expected)))
    report = ulplab.blame(
        lambda x: {"y": x, "loss": F.cross_entropy(model(x).double(), labels)}, x, measure="loss"
    )
    assert summary(report)["error"] == pytest.approx(float(change))


def rms_norm(x, eps=1e-5):
    return (x.float() * torch.rsqrt(x.float().square().mean(-1, keepdim=True) + eps)).to(x.dtype)


def custom_kernels(eps):
    """Each with the key of its reference."""

    def hidden(x):
        out = torch.empty_like(x)
        with torch.utils._python_dispatch._disable_current_modes():
            out.copy_(rms_norm(x, eps))
        return out

    class Function(torch.autograd.Function):
        @staticmethod
        def forward(_context, x):
            return hidden(x)

    class Module(nn.Module):
        def forward(self, x):
            return hidden(x)

    operator = torch.library.custom_op(
        "ulplab_test::norm", lambda x: rms_norm(x, eps), mutates_args=(), schema="(Tensor x) -> Tensor"
    )
    return {
        "function": (hidden, {hidden: rms_norm}),
        "autograd": (Function.apply, {Function: rms_norm}),
        "module": (Module(), {Module: lambda _, x: rms_norm(x)}),
        "operator": (operator, {operator: rms_norm}),
    }


@pytest.mark.parametrize("kind", ["function", "autograd", "module", "operator"])
def test_a_custom_kernel_is_judged_by_its_reference_and_is_unchecked_without_one(kind):
    x = (torch.randn(32, 64) / 100).bfloat16()
    for eps, status in ((1e-5, 0), (1e-6, 1)):
        kernel, references = custom_kernels(eps)[kind]

        def model(x, kernel=kernel):
            return kernel(x * 0.3) * 3

        report = ulplab.blame(model, x, references=references)
        assert report.status == status, str(report)
        assert summary(report)["relative_l2"] == pytest.approx(
            relative(model(x), 3 * F.rms_norm(x.double() * 0.3, (64,), eps=1e-5))
        )
    assert (first(report)["share"] > 0.99, first(report)["causes"][0]["kind"]) == (True, "constant")
    assert "a faulty kernel" in str(report)
    report = ulplab.blame(model, x)
    assert (report.status, [row["verdict"] for row in report.rows].count("skipped")) == (4, 1)
    assert "references= has none" in str(report)


def test_a_launch_of_triton_is_named(python, tmp_path):
    pytest.importorskip("triton")
    (tmp_path / "model.py").write_text(
        "import torch, triton, triton.language as tl, ulplab\n"
        "@triton.jit\n"
        "def triple(x):\n"
        "    tl.store(x + tl.arange(0, 64), tl.load(x + tl.arange(0, 64)) * 3.01)\n"
        "def launch(x):\n"
        "    triple[(1,)](x)\n"
        "    return x\n"
        "x = torch.randn(64, device='cuda' if torch.cuda.is_available() else 'cpu').half()\n"
        "before = x.clone()\n"
        "for references in ({}, {launch: lambda x: 3 * x}):\n"
        "    report = ulplab.blame(lambda x: launch(x) / 7, x, references=references)\n"
        "    print(report.status, [row['subject'] for row in report.rows], x.equal(before))\n"
    )
    environment = os.environ | {"TRITON_INTERPRET": str(int(not torch.cuda.is_available()))}
    assert python("import model", env=environment) == "4 ['div', 'triple'] True\n1 ['launch', 'div'] True\n"


@pytest.mark.parametrize(
    "leaving",
    [
        lambda y: torch.from_numpy(y.cpu().numpy() + 1),
        lambda y: y / y.sum().item(),
        lambda y: torch.tensor(list(y)),
        lambda y: y.new_tensor(data=list(y)),
        lambda y: y if ((y + 3000 - 3000) == 0).sum() > 9 else -y,
        lambda y: pickle.loads(pickle.dumps(y)),
        lambda y: ThreadPoolExecutor(1).submit(lambda: y + 300).result(),
        lambda y: (y.view(torch.int16) & -8).view(y.dtype),
    ],
)
def test_values_that_leave_the_arithmetic_are_unchecked(leaving):
    report = ulplab.blame(lambda x: leaving(x * 0.3) * 3, torch.randn(64).half())
    assert (report.status, "Unchecked:" in str(report)) == (4, True)


def test_the_first_overflow_is_named_with_the_steps_that_mend_it():
    x = (torch.randn(8, 64) * 30).half()
    mask = torch.full((8, 8), torch.finfo(x.dtype).min).half().triu(1)

    def model(x):
        harmless = (x[:, :8] + mask).softmax(-1)
        return harmless @ ((x @ x.T * 3) / 1000).softmax(-1)

    report = ulplab.blame(model, x)
    assert (report.status, first(report)["makes"], first(report)["share"]) == (1, "inf", None)
    assert summary(report)["not_finite"] == {"step": report.rows[0]["params"]["step"], "in_output": 64}
    assert [entry["operation"] for entry in summary(report)["keep"]["folded"]] == ["mm", "mul"]
    assert summary(report)["keep"]["relative_l2"] < 0.01
    calm = ulplab.blame(model, x / 100)
    assert (calm.status, summary(calm)["not_finite"], "Near the ends" in str(calm)) == (0, None, False)


def test_an_overflow_that_leaves_the_output_finite_has_the_share():
    x = torch.randn(8, 64).half().index_fill(1, torch.tensor([3]), 300)
    report = ulplab.blame(lambda x: x * torch.rsqrt((x * x).mean(-1, keepdim=True)), x)
    assert (first(report)["makes"], first(report)["share"]) == ("inf", pytest.approx(1, abs=0.03))
    assert "The output has no NaN" in str(report)


def test_a_nan_from_finite_inputs_and_the_ends_of_a_format():
    x = torch.rand(64).half() + 0.5
    report = ulplab.blame(lambda x: (x * 3 - 2).sqrt() * 3, x)
    assert (report.status, first(report)["operation"], first(report)["makes"]) == (1, "sqrt", "nan")
    assert "of the largest f16" in str(ulplab.blame(lambda x: x * 30001, x))
    assert "100.0% of its results are subnormal" in str(ulplab.blame(lambda x: x * 1e-6, x))


def test_a_harmless_infinity_is_not_blamed_for_a_later_one():
    x = torch.randn(256).half()
    for model in (
        lambda x: (x.clamp(min=0).log() + (x * 8).exp()).relu(),
        lambda x: torch.maximum(x.abs() * -60000, (x * 8).exp()),
    ):
        assert first(ulplab.blame(model, x))["operation"] == "exp"


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
def test_a_weight_that_is_not_finite_is_no_pass_and_no_steps_fault(value):
    model, x = blocks()
    model[1].up.weight.data[0, 0] = value
    report = ulplab.blame(model, x)
    assert (report.status, first(report)["module"], first(report)["makes"]) == (4, "1.up", "given")
    assert "in an input or a weight" in str(report)


def test_a_minus_infinity_that_a_batched_product_mixes_in_is_no_mask():
    a, b = torch.rand(2, 2, 8, 8).half()
    b[0, 0, 0] = -math.inf
    assert first(ulplab.blame(lambda a, b: torch.baddbmm(a, a, b), (a, b)))["makes"] == "given"


def test_every_result_of_a_custom_kernel_is_judged_or_unchecked():
    x, table = torch.randn(2, 32, 32).bfloat16()

    def pick(x):
        return x.argmin(-1)

    def pair(x):
        return x * 2, x + 300 - 300

    def triple(x):
        x *= 3

    def scaler(factor):
        return lambda x: x * factor

    def status(model, references):
        return ulplab.blame(model, x, references=references).status

    assert [
        status(lambda x: table[pick(x)] * 3, {pick: lambda x, f=f: f(x, -1)})
        for f in (torch.argmin, torch.argmax)
    ] == [0, 1]
    assert [status(lambda x, k=k: pair(x)[k] * 3, {pair: lambda x: x * 2}) for k in (0, 1)] == [0, 4]
    assert [status(lambda x: triple(x) or x, {triple: lambda x, k=k: x.mul_(k) is None}) for k in (3, 4)] == [
        0,
        1,
    ]
    two, three = scaler(2.0), scaler(3.0)
    assert status(lambda x: two(x) + three(x), {two: lambda x: x * 2, three: lambda x: x * 3}) == 0
    assert "pick has a reference, but" in str(ulplab.blame(torch.sin, x, references={pick: pick}))


def test_a_kernel_must_make_the_changes_that_its_reference_makes():
    def reference(y, total):
        total.add_(y)
        return y * 3

    def passed_on(function):
        return functools.wraps(function)(lambda y, total: function(y.flatten(), total.view(-1)).view_as(y))

    def kernel(y, total):
        total += y
        return y * 3

    for own, status in ((kernel, 0), (passed_on(kernel), 0), (lambda y, total: y * 3, 1)):

        def model(x, own=own):
            total = x * 0.3
            return own(x, total) + total

        assert (
            ulplab.blame(model, torch.randn(8, 32).bfloat16(), references={own: reference}).status == status
        )


def test_what_a_custom_kernel_changes_beside_its_arguments_is_put_back():
    calls = torch.zeros(2)

    def kernel(x):
        calls.add_(1)
        return x * 3

    assert ulplab.blame(kernel, torch.randn(8).half(), references={kernel: lambda x: x * 3}).ok
    assert calls.tolist() == [0, 0]


def test_a_compiled_function_stays_compiled():
    runs = []
    compiled = torch.compile(lambda x: x * 3, backend=lambda graph, _: lambda *x: runs.append(1) or graph(*x))
    x = torch.randn(8).half()
    ulplab.blame(lambda x: compiled(x) * 3, x)
    compiled(x)
    assert runs == [1]


def test_a_recurrent_layer_and_a_dataclass_of_outputs():
    model, x = nn.LSTM(16, 16).bfloat16(), torch.randn(5, 4, 16).bfloat16()
    output = make_dataclass("Output", ["states"], frozen=True)
    report = ulplab.blame(lambda x: output(model(x)[0]), x)
    with torch.no_grad():
        truth = copy.deepcopy(model).double()(x.double())[0]
    assert (report.status, summary(report)["relative_l2"]) == (
        0,
        pytest.approx(relative(model(x)[0].detach(), truth)),
    )


def test_choices_that_rounding_changes_are_counted_with_their_cost():
    x, table = torch.arange(300, 400), torch.randn(512, 8).bfloat16()
    report = ulplab.blame(lambda x: table[x.bfloat16().long()] * 3, x)
    assert summary(report)["flips"]["choices"] == 50
    assert summary(report)["flips"]["relative_l2"] == pytest.approx(
        relative(table[x.bfloat16().long()] * 3, table[x].double() * 3)
    )


def test_the_model_and_all_around_it_are_left_as_they_were():
    class Cache:
        def __init__(self):
            self.layers = [torch.zeros(1, 8)]

    class Model(nn.Sequential):
        def forward(self, x, cache):
            self.calls += 1
            self[0].weight.data = self[0].weight.data * 2
            self.seen.add(self.draws.random())
            self.scale.resize_(8).fill_(2)
            self.table = x.mul_(3) + random.random()
            cache.layers[0] = torch.cat([cache.layers[0], x])
            y = super().forward(x)
            y.sum().backward()
            return y

    model, x, cache = Model(nn.Linear(8, 8), nn.BatchNorm1d(8), nn.Dropout()), torch.randn(9, 8), Cache()
    model.calls, model[0].bias.grad, model.seen, model.draws = 0, torch.ones(8), set(), random.Random(1)
    model.register_buffer("scale", torch.ones(1))
    before = copy.deepcopy(model.state_dict()), x.clone(), torch.get_rng_state(), random.getstate()
    ulplab.blame(model, (x, cache), judge=False)
    torch.testing.assert_close((model.state_dict(), x, torch.get_rng_state()), before[:3], rtol=0, atol=0)
    assert (random.getstate(), model.calls, hasattr(model, "table"), len(cache.layers[0])) == (
        before[3],
        0,
        False,
        1,
    )
    assert (model[0].weight.grad, model[0].bias.grad.tolist()) == (None, [1] * 8)
    assert (model.seen, model.draws.random()) == (set(), random.Random(1).random())
    assert not nn.modules.module._global_forward_hooks


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("gpt2", {}, "not str"),
        (torch.argmax, {}, "no floating tensor"),
        (lambda x: x.double().sin(), {}, "narrower than f64"),
        (torch.sin, {"mesure": "kl"}, "no option mesure"),
        (torch.sin, {"measure": "l1"}, "squared, kl, loss"),
        (torch.sin, {"measure": torch.sin}, "one element"),
        (torch.sin, {"measure": lambda y: y.float().sum()}, "stay in it"),
        (torch.sin, {"goal": 2.0}, "between 0 and 1"),
        (torch.sin, {"references": {torch.sin: torch.cos}}, "no Python function"),
        (rms_norm, {"references": {rms_norm: lambda x, eps: x[:2]}}, r"gives \[\[8\]\], and its reference"),
        (rms_norm, {"references": {rms_norm: lambda: 0}}, "raised TypeError"),
        (nn.Linear(8, 8).half(), {"original": nn.Linear(8, 9)}, r"weight is \[8, 8\] in the model"),
        (nn.Linear(8, 8).half(), {"original": nn.Linear(8, 8)}, "not the original's, rounded"),
        (nn.LazyLinear(8), {}, "run it once first"),
        (nn.Linear(8, 8).half(), {"original": nn.Linear(8, 8).half()}, "no weight that is wider"),
    ],
)
def test_bad_input_is_refused(model, options, message):
    with pytest.raises(ulplab.InputError, match=message):
        ulplab.blame(model, torch.randn(8).half(), **options)


def test_the_record_is_one_like_any_other(tmp_path, command):
    report = ulplab.blame(*blocks())
    report.save(tmp_path / "r.json")
    report.save(tmp_path / "r.csv")
    assert "share" in (tmp_path / "r.csv").read_text().splitlines()[0].split(",")
    schema = Path(os.environ["ULPLAB_CHECKOUT"], "docs/record.schema.json").read_text()
    pytest.importorskip("jsonschema").validate(report.record, json.loads(schema))
    assert "need the model" in command("verify", "r.json").stdout
    assert (command("verify", "r.json").returncode, command("diff", "r.json", "r.json").returncode) == (4, 0)
    report.record["rows"][0]["details"]["share"] += 0.1
    (tmp_path / "r.json").write_text(json.dumps(report.record))
    assert command("verify", "r.json").returncode == 1
    pytest.importorskip("matplotlib")
    assert len(report.plot().axes[0].patches) == 5
    assert "No error was found" in str(ulplab.blame(torch.neg, torch.ones(3)))


def test_keeping_a_faulty_custom_step_is_said_to_run_its_reference():
    class Gate(torch.nn.Module):
        def forward(self, x):
            return (x.float() * torch.sigmoid(1.05 * x.float())).to(x.dtype)

    references = {Gate: lambda _, x: torch.nn.functional.silu(x)}
    report = ulplab.blame(Gate(), torch.randn(32, 64).bfloat16(), references=references)
    assert report.record["blame"]["keep"]["replaced"] == 1
    assert "For 1 custom step it ran the reference" in str(report)
