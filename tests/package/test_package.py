import json
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def unpacked(build, folder):
    """Gives the prefixes of cmake --install, the .tar.gz and, unless conda built it, the .deb."""
    debian = shutil.which("dpkg-shlibdeps") and not (build / "environment").exists()
    run("cmake", "--install", build, "--prefix", folder / "installed")
    run(
        "cpack",
        "--config",
        build / "CPackConfig.cmake",
        "-B",
        folder,
        "-G",
        "TGZ;DEB" if debian else "TGZ",
        cwd=folder,
    )
    (archive,) = folder.glob("*.tar.gz")
    run("tar", "-xf", archive, "-C", folder)
    prefixes = [folder / "installed", folder / archive.name.removesuffix(".tar.gz")]
    if not debian:
        warnings.warn("skipped the .deb: this build is not from Debian's packages", stacklevel=1)
        return prefixes
    (package,) = folder.glob("*.deb")
    run("dpkg-deb", "--extract", package, folder / "deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ("libmpfr", "libfmt", "libgomp", "libzip", "python3-matplotlib"))
    return [*prefixes, folder / "deb/usr"]


def check_works(prefix, sources, work):
    assert (prefix / "include/ulplab/ulp.hpp").is_file()
    assert (prefix / "share/cmake/ulplab/ulplabConfig.cmake").is_file()
    work.mkdir()
    options = {"cwd": work, "env": {"PATH": f"{prefix}/bin:{Path(sys.executable).parent}", "HOME": work}}
    for file in prefix.rglob("*"):
        assert file.resolve().is_relative_to(prefix)
        assert not (
            file.is_file() and any(f"{source}/".encode() in file.read_bytes() for source in sources)
        ), file
    assert "Apache License" in (prefix / "share/doc/ulplab/LICENSE").read_text()
    assert [file.name for file in (prefix / "bin").iterdir() if not file.is_symlink()] == ["ulplab"]
    (work / "mine").symlink_to(prefix / "bin/ulplab-sum")
    assert run("./mine", "[1, 2]", **options).startswith("ulplab sum on")
    for experiment in ("math", "sum", "ieee", "lu", "matmul", "judge", "compare", "quantize"):
        assert run(f"ulplab-{experiment}", "--help", **options) == run(
            "ulplab", experiment, "--help", **options
        )
        assert run(f"ulplab-{experiment}", "--version", **options) == run("ulplab", "--version", **options)
    run("ulplab", "all", "--out", "records", "--only", "ieee-formats,lu-kinds", **options)
    assert "0 of 2 records altered" in run("ulplab", "verify", "records", **options)
    run("ulplab-plot", "records/lu-kinds.json", "--out", "report", **options)
    assert "data:image/png" in (work / "report/report.html").read_text()


def test_each_package_works_away_from_the_checkout(root, build, tmp_path):
    for index, prefix in enumerate(unpacked(build, tmp_path)):
        check_works(prefix, [root.resolve(), build.resolve()], tmp_path / f"work{index}")


@pytest.mark.slow
def test_pip_installs_the_repository(root, tmp_path):
    run(sys.executable, "-m", "venv", "--system-site-packages", tmp_path / "venv")
    programs = tmp_path / "venv/bin"
    run(programs / "pip", "install", "--quiet", "--no-deps", f"git+{root.resolve().as_uri()}")
    test = "import ulplab; ulplab.sum([1e8, 1, -1e8], format='f32').save('sum.json', tensors=True)"
    run(programs / "python", "-c", test, cwd=tmp_path)
    assert "sum.json: ok" in run(programs / "ulplab", "verify", "sum.json", cwd=tmp_path)
    assert "figures" in run(programs / "ulplab-plot", "sum.json", "--out", "report", cwd=tmp_path)


def compilations(root, build):
    commands = json.loads((build / "compile_commands.json").read_text())
    return {entry["command"].replace(str(build), "").replace(str(root), "") for entry in commands}


@pytest.mark.slow
def test_a_clone_builds_without_cuda_and_is_not_needed_once_installed(root, build, tmp_path):
    clone = tmp_path / "clone"
    run("git", "clone", root.resolve().as_uri(), clone)
    run("cmake", "-B", "build", "-G", "Ninja", "-DULPLAB_CUDA=OFF", cwd=clone)
    subprocess.run(["cmake", "--build", "build", "--parallel", str(os.cpu_count())], cwd=clone, check=True)
    # What ctest ran was compiled from the same text in the same way, but for the stand-in for CUDA.
    own = compilations(clone, clone / "build") - compilations(root.resolve(), build.resolve())
    assert all("without_cuda.cpp" in command for command in own), own
    subprocess.run(
        [clone / "build/ulplab-tests", "--gtest_brief=1", "--gtest_filter=Cli.*:Device.*"], check=True
    )
    refused = subprocess.run(
        [clone / "build/ulplab", "sum", "[1]", "--device", "gpu"], capture_output=True, check=False
    )
    assert (refused.returncode, b"this build has no CUDA" in refused.stderr) == (3, True)
    prefixes = unpacked(clone / "build", tmp_path)
    shutil.rmtree(clone)
    for index, prefix in enumerate(prefixes):
        check_works(prefix, [clone], tmp_path / f"work{index}")
