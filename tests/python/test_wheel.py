import ctypes
import importlib.metadata
import os
import zipfile
from pathlib import Path

import pytest

import ulplab


def test_the_wheel_is_small_portable_typed_and_licensed():
    if "ULPLAB_WHEEL" not in os.environ:
        pytest.skip("ULPLAB_WHEEL names no wheel")
    wheel = Path(os.environ["ULPLAB_WHEEL"])
    assert "-cp311-abi3-manylinux_2_28_" in wheel.name
    assert wheel.stat().st_size <= 30e6
    names = zipfile.ZipFile(wheel).namelist()
    assert {"ulplab/py.typed", "ulplab/_core.pyi", "ulplab/libgomp.so.1"} <= set(names)
    for part in ("libs/libmpfr", "libs/libgmp", "licenses/mpfr/", "licenses/gmp/", "licenses/GPL-3"):
        assert any(part in name for name in names), part


def test_it_loads_nothing_of_the_systems_but_what_manylinux_promises(python):
    printed = python("""
        import sys
        def loaded(): return {line.split()[-1] for line in open("/proc/self/maps") if ".so" in line}
        before = loaded()
        import ulplab
        assert not {"numpy", "matplotlib", "torch", "cuda"} & set(sys.modules)
        print(*(path for path in loaded() - before if "ulplab" not in path and "lib-dynload" not in path))
        """)
    names = {Path(path).name.split(".")[0].split("-")[0] for path in printed.split()}
    assert names <= {"libz", "libm", "libdl", "librt", "libpthread", "libgcc_s", "libstdc++"}


def test_the_commands_need_no_other_program(command, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert (
        command("--version").stdout.split()[1] == ulplab.__version__ == importlib.metadata.version("ulplab")
    )
    assert (
        command("all", "--out", "records", "--only", "lu-kinds,judge-dot", "--device", "cpu").returncode == 0
    )
    assert "0 of 2 records altered" in command("verify", "records").stdout
    assert command("sum", "nothing.npy").returncode == 2


def test_ulplab_plot_draws_a_record_from_python(command, tmp_path):
    pytest.importorskip("matplotlib")
    ulplab.sweep(abs, "abs(x) + 1", "f16").save(tmp_path / "sweep.json")
    assert command("sweep.json", "--out", "report", program="ulplab-plot").returncode == 0
    assert "data:image/png" in (tmp_path / "report/report.html").read_text()


def test_nvidias_libraries_are_those_that_pytorch_brought(torch):
    from ulplab._nvidia import library_path

    for name, symbol in {
        "nvrtc": "nvrtcVersion",
        "cublasLt": "cublasLtCreate",
        "cusolver": "cusolverDnCreate",
    }.items():
        path = Path(library_path(name))
        assert path.is_relative_to(Path(torch.__file__).parent.parent / "nvidia")
        assert hasattr(ctypes.CDLL(path), symbol)
