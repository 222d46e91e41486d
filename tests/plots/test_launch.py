"""plot.py, when the Python that starts it cannot draw."""

import shutil
import subprocess
import sys

import pytest

OLD = """
import runpy, sys
sys.version_info = (3, 8)
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def checkout(root, tmp_path):
    shutil.copytree(root / "plots", tmp_path / "a checkout/plots")
    return tmp_path / "a checkout"


def launch(checkout, *options):
    """-E and -S hide every installed package."""
    command = [sys.executable, "-E", "-S", *options, checkout / "plots/plot.py", "my records", "--out", "x"]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)


@pytest.mark.parametrize("options", [(), ("-c", OLD)], ids=["no matplotlib", "too old"])
def test_it_hands_over_to_the_python_that_the_checkout_names(checkout, options):
    python = script(checkout / "env/python", 'printf "%s|" "$@"; exit 7')
    script(checkout / "scripts/find-python", f"echo '{python}'")
    result = launch(checkout, *options)
    assert (result.returncode, result.stdout) == (7, f"{checkout}/plots/plot.py|my records|--out|x|")


@pytest.mark.parametrize("finder", [None, "exit 1", "echo", 'echo "$(dirname "$0")/bare"'])
def test_it_says_what_is_missing_if_no_python_can_draw(checkout, finder):
    if finder:
        script(checkout / "scripts/bare", f"exec '{sys.executable}' -E -S \"$@\"")
        script(checkout / "scripts/find-python", finder)
    result = launch(checkout)
    assert result.returncode == 3
    assert result.stderr.count("ulplab-plot: ") == 1
    assert "install matplotlib 3.6 or later" in result.stderr


def test_an_old_python_is_told_so(checkout):
    result = launch(checkout, "-c", OLD)
    assert result.returncode == 3
    assert "needs Python 3.11 or later" in result.stderr
