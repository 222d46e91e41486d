"""These tests need the package installed. Each skips without its library, or without a GPU."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import ulplab

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


def skip_without_gpu():
    try:
        ulplab.sum([1], algo="tree", device="gpu")
    except ulplab.MachineError as error:
        if os.environ.get("ULPLAB_REQUIRE_GPU") == "1":
            raise
        pytest.skip(str(error))


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cuda(torch):
    skip_without_gpu()
    return torch


class Library:
    """One library's arrays on one device."""

    def __init__(self, name, device):
        if device == "gpu":
            skip_without_gpu()
        self.name, self.device = name, device
        self.module = pytest.importorskip({"jax": "jax.numpy"}.get(name, name))

    def dtype(self, name):
        if self.name in ("numpy", "cupy") and not hasattr(np, name):
            return getattr(pytest.importorskip("ml_dtypes"), name)
        return getattr(self.module, name)

    def array(self, values):
        """With the bits of a NumPy array."""
        if self.name == "torch":
            words = self.module.from_numpy(values.view(f"i{values.itemsize}").copy())
            return words.view(self.dtype(values.dtype.name)).to({"gpu": "cuda"}.get(self.device, "cpu"))
        if self.name == "jax":
            jax = sys.modules["jax"]
            with jax.enable_x64():
                return jax.device_put(values, jax.devices(self.device)[0])
        return self.module.array(values.view(f"u{values.itemsize}")).view(values.dtype)


@pytest.fixture(params=["numpy-cpu", "torch-cpu", "jax-cpu", "torch-gpu", "jax-gpu", "cupy-gpu"])
def library(request):
    return Library(*request.param.split("-"))


@pytest.fixture
def draw():
    return lambda *shape, seed=1: np.random.default_rng(seed).normal(size=shape).astype(np.float32)


@pytest.fixture
def command(tmp_path):
    def run(*words, program="ulplab", cwd=tmp_path):
        path = Path(ulplab.__file__).parent.parent / "bin" / program  # Where pip --target puts it.
        path = path if path.exists() else Path(sys.executable).with_name(program)
        return subprocess.run([path, *words], cwd=cwd, capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def commands_record(command):
    return lambda *words: json.loads(command(*words, "--device", "cpu", "--json", "-").stdout)


@pytest.fixture
def python(tmp_path):
    """Runs a program in a new interpreter, and gives what it printed."""

    def run(text, **options):
        words = [sys.executable, "-c", textwrap.dedent(text)]
        return subprocess.run(
            words, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True, timeout=120, **options
        ).stdout

    return run


@pytest.fixture
def figures():
    """A record's rows, without their times and their inputs' names."""

    def timeless(value):
        if isinstance(value, dict):
            dropped = (
                "subject",
                "input",
                "input2",
                "input3",
                "rhs",
                "c",
                "inputs",
                "tflops",
                "calls_per_second",
            )
            return {
                key: timeless(item)
                for key, item in value.items()
                if not key.endswith("seconds") and (key not in dropped or "rounded" in value)
            }
        return [timeless(item) for item in value] if isinstance(value, list) else value

    return lambda record: timeless(getattr(record, "record", record)["rows"])


@pytest.fixture
def F(torch):
    torch.manual_seed(1)
    return torch.nn.functional


@pytest.fixture
def grades():
    return lambda report: {row["subject"]: row["details"]["grade"] for row in report.rows}
