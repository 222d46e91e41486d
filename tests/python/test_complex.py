"""References that go through complex numbers."""

import pytest

import ulplab


def test_complex_products_have_a_proven_truth(torch, F):
    angles = torch.outer(torch.arange(8.0), 100 ** -(torch.arange(4) / 4))

    def rotary(x, angles, sign=1):
        turns = torch.polar(torch.ones_like(angles), sign * angles)
        return torch.view_as_real(torch.view_as_complex(x.unflatten(-1, (4, 2))) * turns + 0.5j)

    x = torch.randn(3, 8, 8, requires_grad=True)
    report = ulplab.check(rotary, rotary, (x, angles), backward=True)
    assert (report.ok, {row["details"]["truth"] for row in report.rows}) == (True, {"proven"}), str(report)
    backwards = ulplab.check(lambda x, angles: rotary(x, angles, -1), rotary, (x, angles), backward=True)
    assert [row["verdict"] for row in backwards.rows] == ["fail", "fail"]
    assert "complex sin" in str(ulplab.judge(x.sin(), lambda x: torch.complex(x, 0 * x).sin().real, x))


def conjugate_changed(z, t):
    z.conj().mul_(t + 2j)
    z.conj().imag.add_(t)
    return z


def part_copied(z, t):
    z[1:3] = (z.clone() * t).conj()[:2]
    z[0] = t[0]
    return z


def filled(z, t):
    z[0] = 0.1 - 0.3j
    z[1, ::2] = 0.7
    z[:, -1][t[:, 0] > 0] = 0.2j
    return (z.masked_fill(t > 1, 0.1 + 2j) + z.new_ones(6) + z.new_full((6,), 0.3 + 1j)) * t


def moved(z, t):
    torch = pytest.importorskip("torch")
    padded = torch.nn.functional.pad(z.tril() - z.triu(2), (1, -1), value=0.3)
    return padded.index_add(0, torch.tensor([1, 1, 0, 3]), z * t, alpha=2).conj_physical_()


CASES = {
    "filled": filled,
    "moved": moved,
    "a bias": lambda z, t: z[0].addmm(z @ z.mH, z * t, alpha=2j, beta=0.5),
    "sign": lambda z, t: z.sgn() * t,
    "matrices": lambda z, t: (z @ (z * t).mH) @ z + (z @ z[0])[:, None] + z[0].vdot(z[1]) - z[2].dot(z[3]),
    "a number": lambda z, t: z * 1j + t,
    "exp": lambda z, t: z * (1j * t).exp(),
    "from a number": lambda z, t: (1j - z) * t - (-z).conj(),
    "in place": lambda z, t: z.mul_(2 - 1j).add_(t, alpha=3),
    "a conjugate in place": conjugate_changed,
    "a part copied": part_copied,
    "indexed": lambda z, t: z[[2, 0, 2, 1]] * t,
    "broadcast": lambda z, t: z[:1] * (t + 1j) / 3,
    "sums": lambda z, t: (z * t).cumsum(1) + z.mean(0) - z.sum(1, keepdim=True),
    "chosen": lambda z, t: z.where(t > 0, t * 1j).flip(0).roll(1, 1),
    "length": lambda z, t: z.abs() * (t + 1j),
    "polar": lambda z, t: z * pytest.importorskip("torch").polar(t.exp(), t),
    "opaque": lambda z, t: (z * t).conj().sin() / (2 + 1j),
}


@pytest.mark.parametrize("name", CASES)
def test_the_truth_and_its_gradient_are_pytorchs_in_f64(torch, F, name):
    def reference(x, t):
        return torch.view_as_real(CASES[name](torch.view_as_complex(x.clone()), t).resolve_conj())

    x, t, cotangent = torch.randn(4, 6, 2), torch.randn(4, 6), torch.randn(4, 6, 2)

    def results(dtype):
        inputs = [tensor.to(dtype).detach().requires_grad_() for tensor in (x, t)]
        out = reference(*inputs)
        return out, *torch.autograd.grad(out, inputs, cotangent.to(dtype))

    got = results(torch.float32)
    report = ulplab.judge(got, reference, (x, t), backward=cotangent)
    assert report.ok, str(report)
    for row, own, wide in zip(report.rows, got, results(torch.float64), strict=True):
        assert row["max_abs"] == pytest.approx((own - wide).abs().max().item(), abs=1e-12)
        assert row["details"]["truth"] == ("estimated" if name == "opaque" else "proven")
