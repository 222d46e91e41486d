"""pytest --ulplab-audit, on suites that know nothing of it."""

import re
import subprocess
import sys
import textwrap

import pytest

NUMPY = """
    import numpy as np
    import pytest
    from numpy.testing import assert_allclose

    x = np.random.default_rng(1).uniform(1e-4, 2e-4, 100)

    def test_zeros():
        assert_allclose(x.astype("f4"), x, atol=1e-3)  # zeros scale precision
    def test_scale():
        np.testing.assert_allclose(x.astype("f4"), x, 0.2)  # scale precision
    def test_precision():
        assert_allclose(actual=x.astype("f4"), desired=x, rtol=1e-3)  # precision
    def test_tight():
        assert_allclose(x.astype("f2"), x, rtol=1e-5)  # tight
    def test_sound():
        assert_allclose(x.astype("f4"), x, rtol=1e-6)
    def test_others():
        assert_allclose([1, 2], [1, 2])
        assert_allclose(np.zeros(3), 0, atol=1)
        assert_allclose(x + 1j, x + 1j)
        with pytest.raises(AssertionError):
            assert_allclose(x, x[:7])
"""

TORCH = """
    import os
    import sys
    assert "torch" not in sys.modules
    import torch
    from torch.testing import assert_close

    x = torch.rand(100, generator=torch.Generator().manual_seed(1)) + 1

    def test_defaults():
        assert_close(x * 1e-6, x * 1e-6)  # zeros scale precision
        assert_close([x, {"a": x.clone().requires_grad_()}], [x, {"a": x}])
    def test_widened():
        assert torch.allclose(x.bfloat16().float(), x, rtol=4e-3)
        assert torch.allclose(x.bfloat16().float(), x, rtol=1e-3)  # tight
    def scripted(a: torch.Tensor) -> bool:
        return torch.allclose(a, a)
    def test_scripts_and_draws_are_untouched():
        state = torch.get_rng_state()
        assert torch.jit.script(scripted)(x)
        assert_close(x, x, rtol=0, atol=0)
        assert torch.equal(state, torch.get_rng_state())
    def test_a_subclass_finds_the_function_in_its_table():
        class Own(torch.Tensor):
            @classmethod
            def __torch_function__(cls, function, types, args=(), kwargs=None):
                return function is torch.allclose or NotImplemented
        assert torch.allclose(x.as_subclass(Own), x)
    def test_a_mode_sees_only_the_tests_operations():
        class Counting(torch.utils._python_dispatch.TorchDispatchMode):
            count = 0
            def __torch_dispatch__(self, function, types, args=(), kwargs=None):
                self.count += 1
                return function(*args, **(kwargs or {}))
        with Counting() as mode:
            assert torch.allclose(x, x, rtol=0, atol=0)
        assert mode.count == 1
"""

WORDS = {
    "zeros": "accepts zeros",
    "scale": "accepts a 10% error",
    "precision": "accepts a lower precision",
    "tight": "rejects a correctly rounded result",
}


@pytest.mark.parametrize("suite", [NUMPY, TORCH], ids=["numpy", "torch"])
def test_it_lists_each_flawed_line_and_changes_no_outcome(suite, tmp_path):
    if suite is TORCH:
        pytest.importorskip("torch")
    (tmp_path / "test_it.py").write_text(textwrap.dedent(suite))
    plain, audited = (
        subprocess.run(
            [sys.executable, "-m", "pytest", "-v", *more],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        for more in ([], ["--ulplab-audit"])
    )
    outcomes = [re.findall(r"::(\w+) (PASSED|FAILED)", ran.stdout) for ran in (plain, audited)]
    assert outcomes[0] == outcomes[1]
    assert (
        [outcome for _, outcome in outcomes[0]].count("FAILED") == plain.returncode == audited.returncode == 1
    )
    assert "ulplab audit" not in plain.stdout
    table = audited.stdout.partition("ulplab audit")[2]
    listed = {
        int(line): text for line, text in re.findall(r"^test_it.py:(\d+) .*  (.*)$", table, re.MULTILINE)
    }
    marked = {
        k + 1: line.partition("  # ")[2].split()
        for k, line in enumerate(suite.splitlines())
        if "  # " in line
    }
    assert listed == {line: "; ".join(WORDS[word] for word in words) for line, words in marked.items()}
    assert "lower limit takes `expected` as exact" in table
    assert ("(it is complex)" in table) == (suite is NUMPY)
