import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def unpacked(build, folder):
    """Gives the three prefixes: from cmake --install, from the .tar.gz and from the .deb."""
    run("cmake", "--install", build, "--prefix", folder / "installed")
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", folder, cwd=folder)
    (archive,) = folder.glob("*.tar.gz")
    (package,) = folder.glob("*.deb")
    run("tar", "-xf", archive, "-C", folder)
    run("dpkg-deb", "--extract", package, folder / "deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ("libmpfr", "libfmt", "libgomp", "python3-matplotlib"))
    return [folder / "installed", folder / archive.name.removesuffix(".tar.gz"), folder / "deb/usr"]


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
    for experiment in ("math", "sum", "ieee", "lu", "matmul", "judge", "compare"):
        assert run(f"ulplab-{experiment}", "--version", **options) == run("ulplab", "--version", **options)
    run("ulplab", "all", "--out", "records", "--only", "ieee-formats,lu-kinds", **options)
    assert "0 of 2 records altered" in run("ulplab", "verify", "records", **options)
    run("ulplab-plot", "records/lu-kinds.json", "--out", "report", **options)
    assert "data:image/png" in (work / "report/report.html").read_text()


def test_each_package_works_away_from_the_checkout(root, build, tmp_path):
    for index, prefix in enumerate(unpacked(build, tmp_path)):
        check_works(prefix, [root.resolve(), build.resolve()], tmp_path / f"work{index}")


@pytest.mark.slow
def test_a_clone_builds_without_cuda_passes_its_tests_and_is_not_needed_once_installed(root, tmp_path):
    clone = tmp_path / "clone"
    run("git", "clone", root.resolve().as_uri(), clone)
    run(
        "cmake",
        "-B",
        "build",
        "-G",
        "Ninja",
        "-DULPLAB_CUDA=OFF",
        "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON",
        cwd=clone,
    )
    subprocess.run(["cmake", "--build", "build", "--parallel", str(os.cpu_count())], cwd=clone, check=True)
    subprocess.run([clone / "build/ulplab-tests", "--gtest_brief=1"], check=True)
    prefixes = unpacked(clone / "build", tmp_path)
    shutil.rmtree(clone)
    for index, prefix in enumerate(prefixes):
        check_works(prefix, [clone], tmp_path / f"work{index}")
