import os
import shutil
import subprocess
import sys

import pytest


@pytest.mark.skipif(not shutil.which("clang-tidy-22"), reason="there is no clang-tidy 22")
@pytest.mark.parametrize(
    ("file", "planted", "check"),
    [
        ("b.cpp", "static int* none() { return 0; }", "modernize-use-nullptr"),
        # These three look only at the main file.
        ("b.cpp", "static int read() { const int* p = nullptr; return *p; }", "core.NullDereference"),
        ("b.cpp", "namespace n { struct S; } using n::S;", "misc-unused-using-decls"),
        ("b.cpp", "static const int spare = 1;", "unused-const-variable"),
        ("a.hpp", "inline int* none() { return 0; }", "modernize-use-nullptr"),
    ],
)
def test_the_linter_finds_a_planted_warning_after_a_remembered_pass(root, tmp_path, file, planted, check):
    (tmp_path / "lab").mkdir()
    shutil.copy(root / ".clang-tidy", tmp_path)
    shutil.copy(root / ".gitignore", tmp_path)
    (tmp_path / "lab/a.hpp").write_text("#pragma once\nint twice(int x);\n")
    (tmp_path / "lab/a.cpp").write_text('#include "lab/a.hpp"\nint twice(int x) { return 2 * x; }\n')
    (tmp_path / "lab/b.cpp").write_text('#include "lab/a.hpp"\nint main() { return twice(0); }\n')
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)

    def lint():
        command = [sys.executable, root / "scripts/check_cpp.py", "tidy"]
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "build")}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )

    assert "1 passed, 0 unchanged" in lint().stdout
    assert "0 passed, 1 unchanged" in lint().stdout
    with (tmp_path / "lab" / file).open("a") as source:
        print(planted, file=source)
    for _ in range(2):
        found = lint()
        assert found.returncode == 1
        assert any(f"lab/{file}:3:" in line and check in line for line in found.stdout.splitlines()), (
            found.stdout
        )


@pytest.fixture
def old_system(root, tmp_path):
    """Runs scripts/build where apt has Ubuntu 22.04's versions and nothing is installed. Calls are logged."""
    shutil.copytree(root / "scripts", tmp_path / "scripts")
    shutil.copy(root / "environment.yml", tmp_path)
    tools = tmp_path / "bin"
    tools.mkdir()
    needed = "bash env dirname realpath readlink grep head sed sort cksum cut mkdir rm ln touch nproc cp"
    for name in needed.split():
        (tools / name).symlink_to(shutil.which(name))

    def run(**programs):
        versions = "g++) v=4:11.2.0-1;; cmake) v=3.22.1-1;; libmpfr-dev) v=4.1.0-3;; "
        versions += "libfmt-dev) v=8.1.1+ds1;; *) v=3.11.0;;"
        programs |= {"apt-get": "", "apt-cache": f'case $2 in {versions} esac; echo "  Candidate: $v"'}
        for name, body in programs.items():
            (tools / name).write_text(f'#!/bin/sh\necho "$0 $*" >>{tmp_path}/calls\n{body}\n')
            (tools / name).chmod(0o755)
        environment = {"PATH": str(tools), "HOME": str(tmp_path)}
        finished = subprocess.run(
            [tmp_path / "scripts/build"], env=environment, capture_output=True, text=True, check=False
        )
        return finished, (tmp_path / "calls").read_text()

    return run


def test_an_old_system_is_told_so_before_anything_is_installed(old_system):
    finished, calls = old_system()
    assert finished.returncode == 3
    assert (
        "g++ 12 (11.2.0 here), CMake 3.25 (3.22.1 here), MPFR 4.2 (4.1.0 here), fmt 9 (8.1.1 here)"
        in finished.stdout
    )
    assert "micromamba" in finished.stderr
    assert "apt-get" not in calls


def test_an_old_system_builds_in_the_conda_environment(old_system, tmp_path):
    finished, calls = old_system(micromamba=f'mkdir -p "$5/bin"; cp {tmp_path}/bin/apt-get "$5/bin/cmake"')
    assert finished.returncode == 0, finished.stderr
    assert "--file environment.yml" in calls
    assert f"{(tmp_path / 'build/environment').resolve()}/bin/cmake --build" in calls
    assert "bin/apt-get -qq" not in calls
