"""The gradients of traced references."""

import math

import pytest

import ulplab


def test_a_wrong_gradient_alone_fails(torch, F):
    class Silu(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.save_for_backward(x)
            return F.silu(x)

        @staticmethod
        def backward(context, gradient):
            return gradient * context.saved_tensors[0].sigmoid()

    x, cotangent = torch.randn(100, requires_grad=True), torch.randn(100)
    for report in (
        ulplab.check(Silu.apply, F.silu, (x,), backward=True),
        ulplab.judge(Silu.apply(x), F.silu, (x,), backward=True),
        ulplab.judge((F.silu(x), cotangent * x.sigmoid()), F.silu, (x,), backward=cotangent),
    ):
        assert [row["verdict"] for row in report.rows] == ["pass", "fail"]
    assert x.grad is None


def test_the_gradient_of_what_a_reference_closes_over_is_judged(torch, F, grades):
    x, w, layer = torch.randn(8, 16), torch.randn(16, 16, requires_grad=True), torch.nn.Linear(16, 4)
    doubled = 2 * torch.randn(4, requires_grad=True)

    def reference(x):
        return layer(x @ w.T) * doubled

    def wrong(x):
        return layer(x @ (2 * w - w.detach()).T) * doubled

    report = ulplab.check(reference, reference, x, backward=True)
    assert report.ok
    assert set(grades(report)) == {
        "got",
        "x.grad",
        "w.grad",
        "layer.weight.grad",
        "layer.bias.grad",
        "doubled.grad",
    }
    rows = ulplab.check(wrong, reference, x, backward=True).rows
    assert [row["subject"] for row in rows if row["verdict"] == "fail"] == ["w.grad"]


def test_a_tensor_that_is_given_twice(torch, F, grades):
    def product(a, b):
        return a * b.exp()

    x = torch.randn(64, requires_grad=True)
    apart = ulplab.check(product, product, (x, x), backward=True)
    tied = ulplab.judge(product(x, x), product, (x, x), backward=True)
    assert (apart.ok, list(grades(apart))) == (True, ["got", "a.grad", "b.grad"])
    assert (tied.ok, list(grades(tied))) == (True, ["got", "a.grad"])
    y = x.sin()
    with pytest.raises(ulplab.InputError, match="b was computed from a"):
        ulplab.judge(product(x, y), product, (x, y), backward=True)
    layer = torch.nn.Linear(64, 64)
    hidden = layer(x)
    with pytest.raises(ulplab.InputError, match="input was computed from"):
        ulplab.judge(layer(hidden), layer, hidden, backward=True)
    with pytest.raises(ulplab.InputError, match="y was computed from a"):
        ulplab.judge(x * y, lambda a: a * y, x, backward=True)
    with pytest.raises(ulplab.InputError, match="also a parameter"):
        ulplab.judge(product(x, x), lambda a: product(a, x), x, backward=True)
    assert ulplab.check(*[lambda a, b: a.mul_(2) + b] * 2, (x.detach(),) * 2).ok
    halves = x.chunk(2)
    assert ulplab.judge(product(*halves), product, halves, backward=True).ok


def test_a_kernel_may_work_in_place_and_have_gradients(torch, F):
    report = ulplab.check(lambda x: x.tanh_(), torch.tanh, torch.randn(64), backward=True)
    assert report.ok
    assert len(report.rows) == 2
    assert len(report.rows[0]["details"]["findings"]) == 1

    def scaled(x):
        torch._foreach_mul_([x], 3)
        return x

    assert ulplab.check(lambda x: x * 3, scaled, torch.randn(64)).ok


def test_the_gradient_of_logcumsumexp_passes(torch, F):
    x = torch.randn(20, 40)
    x[:, 7] = -math.inf
    report = ulplab.check(lambda x: x.logcumsumexp(-1), lambda x: x.logcumsumexp(-1), x, backward=True)
    assert report.ok, str(report)


@pytest.mark.parametrize("dtype", ["float64", "float32", "bfloat16"])
def test_attentions_gradients_never_fail_on_very_peaked_scores(torch, F, dtype):
    def attention(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, is_causal=True)

    for seed in (0, 2, 6):
        torch.manual_seed(seed)
        inputs = tuple((torch.randn(1, 2, 24, 16) * c).to(getattr(torch, dtype)) for c in (6, 6, 1))
        report = ulplab.check(attention, attention, inputs, backward=True)
        assert report.status in ((0, 4) if dtype == "bfloat16" else (0,)), str(report)

    def wrong(q, k, v):
        return attention(q, k, v + 0.1 * (v - v.detach()))

    assert [row["verdict"] for row in ulplab.check(wrong, attention, inputs, backward=True).rows][
        -1
    ] == "fail"


def test_the_gradient_of_a_long_running_product_passes(torch, F):
    def decay(x):
        return x.sigmoid().cumprod(-1)

    for length in (128, 1000):
        report = ulplab.check(decay, decay, torch.randn(4, length), backward=True)
        assert report.ok, str(report)


@pytest.mark.parametrize("name", ["cumprod", "prod"])
def test_the_gradient_of_a_product_that_underflows_or_has_zeros_passes(torch, F, name):
    def product(x):
        return getattr(x, name)(-1)

    for length in (100, 128):
        x = torch.rand(16, length)
        x[0, 3] = x[0, 5] = x[1, 2] = 0
        x[6:] += 0.5
        for rows in (x, x[2:]):
            report = ulplab.check(product, product, rows, backward=True)
            assert report.ok, str(report)
    assert not ulplab.check(lambda x: product(x + 1e-3 * (x - x.detach())), product, x, backward=True)


def test_the_largest_error_of_a_peaked_attentions_gradient_is_found(torch, F):
    def attention(q, k, v):
        return (q @ k.mT).softmax(-1) @ v

    inputs, cotangent = (*(torch.randn(2, 2, 24, 16) * 4), torch.randn(2, 24, 16)), torch.randn(2, 24, 16)
    q = inputs[0].double().requires_grad_()
    (wide,) = torch.autograd.grad(attention(q, *(x.double() for x in inputs[1:])), q, cotangent.double())
    got = (None, wide.float() + 1e-4 * (wide.abs() < 1e-20), None, None)
    (row,) = ulplab.judge(got, attention, inputs, backward=cotangent, max_abs=5e-5).rows
    assert (row["verdict"], row["max_abs"]) == ("fail", pytest.approx(1e-4))


def test_python_that_runs_in_the_backward_pass_is_traced_as_in_the_forward_one(torch, F):
    from torch.utils.checkpoint import checkpoint

    def scaled(x):
        scale = x * 0
        scale[:2] = 0.1
        return scale * x

    x, cotangent = torch.arange(4.0).bfloat16(), torch.full((4,), 9.0).bfloat16()
    got = (None, torch.tensor([0.9, 0.9, 0, 0]).bfloat16())
    report = ulplab.judge(got, lambda x: checkpoint(scaled, x, use_reentrant=False), x, backward=cotangent)
    assert report.rows[0]["max_abs"] == pytest.approx(0.9 - got[1][0].item())

    class ThroughNumpy(torch.autograd.Function):
        forward = staticmethod(lambda _context, x: 3 * x)
        backward = staticmethod(lambda _context, gradient: torch.from_numpy(3 * gradient.numpy()))

    with pytest.raises(ulplab.InputError, match="leaves PyTorch"):
        ulplab.check(lambda x: 3 * x, ThroughNumpy.apply, x.float(), backward=True)


def test_a_declared_accumulator_holds_for_an_embeddings_gradient(torch, F):
    inputs = torch.randint(10, (200,)), torch.randn(10, 16).bfloat16()
    gradient = torch.randn(200, 16).bfloat16()
    narrow = torch.zeros_like(inputs[1])
    for index, row in zip(inputs[0], gradient, strict=True):
        narrow[index] += row
    report = ulplab.judge((None, narrow), F.embedding, inputs, backward=gradient)
    assert (report.status, report.rows[0]["details"]["passes_with"]) == (1, {"accumulate": "bf16"})
    assert ulplab.judge((None, narrow), F.embedding, inputs, backward=gradient, accumulate="bf16").ok


@pytest.mark.parametrize("terms", [40, 2000])
def test_a_declared_accumulator_holds_for_a_scatter_of_terms_that_stall(torch, F, terms):
    def doubled(places, values):
        return 2 * values.new_zeros(64).index_add(0, places, values)

    places, values = torch.arange(64).repeat(terms), (torch.rand(terms, 64) + 0.5).bfloat16()
    inputs = places, values.flatten()
    narrow, wide = 2 * sum(values), 2 * values.float().sum(0).bfloat16()
    assert ulplab.judge(narrow, doubled, inputs, accumulate="bf16").ok
    assert ulplab.judge(narrow, doubled, inputs, accumulate="f32", like="eager").status == 1
    assert ulplab.judge(wide, doubled, inputs, accumulate="f32", like="eager").ok
