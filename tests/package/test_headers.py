"""The public headers, as another project meets them. These tests need no build of the laboratory."""

import re
import shutil
import subprocess

import pytest

NVCC = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-Wsign-conversion", "-Wshadow", "-Werror"]
needs_nvcc = pytest.mark.skipif(NVCC is None, reason="there is no CUDA toolkit")


def run(*command, **options):
    finished = subprocess.run(command, text=True, capture_output=True, check=False, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def example_output(root, folder, *options):
    flags = f"-DCMAKE_CXX_FLAGS={' '.join(WARNINGS)} -Wpedantic"
    run("cmake", "-S", root / "examples/headers", "-B", folder, "-G", "Ninja", flags, *options)
    run("cmake", "--build", folder)
    printed = run(folder / "example-tests")
    assert printed.count("OK ] Accuracy.") == 3
    return printed


@pytest.mark.parametrize("cuda", [False, pytest.param(True, marks=needs_nvcc)], ids=["host", "cuda"])
def test_the_example_finds_the_installed_headers(root, tmp_path, cuda):
    run("cmake", "-S", root, "-B", tmp_path / "headers", "-G", "Ninja", "-DULPLAB_HEADERS_ONLY=ON")
    assert "mpfr" not in (tmp_path / "headers/CMakeCache.txt").read_text()
    run("cmake", "--install", tmp_path / "headers", "--prefix", tmp_path / "installed")
    prefix = (tmp_path / "installed").rename(tmp_path / "moved")
    compiler = f"-DCMAKE_CUDA_COMPILER={NVCC if cuda else 'NOTFOUND'}"
    printed = example_output(root, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}", compiler)
    assert f"ulplab_DIR:PATH={prefix}/" in (tmp_path / "build/CMakeCache.txt").read_text()
    assert printed.count("RUN      ] Gpu.") == (2 if cuda else 0)


def test_the_example_fetches_the_headers_and_nothing_else_is_configured(root, tmp_path):
    origin = tmp_path / "origin"
    for folder in ("cmake", "include"):
        shutil.copytree(root / folder, origin / folder)
    shutil.copy(root / "CMakeLists.txt", origin)
    run("git", "init", "--initial-branch=main", cwd=origin)
    run("git", "add", ".", cwd=origin)
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    run("git", *settings, "commit", "-m", "The working tree", cwd=origin)
    options = [f"-DULPLAB_REPOSITORY={origin.as_uri()}", "-DCMAKE_CUDA_COMPILER=NOTFOUND"]
    example_output(root, tmp_path / "build", *options)
    cache = (tmp_path / "build/CMakeCache.txt").read_text()
    assert not re.search("mpfr|CUDAToolkit|CPACK_SOURCE|BUILD_TESTING|CMAKE_BUILD_TYPE:STRING=.", cache)


def test_fast_math_is_refused_until_nan_is_safe_and_then_changes_nothing(root, tmp_path):
    (tmp_path / "main.cpp").write_text("""
        #include <ulplab/ulp.hpp>
        #include <cstdio>
        int main() {
          volatile double tiny = 0x3p-1074;
          volatile float small = 0x3p-149F, nan = __builtin_nanf("");
          std::printf("%llu %llu %llu %g %g %g", ulplab::ulp_distance(tiny, 0x1p-1074),
                      ulplab::ulp_distance(tiny, 0.0), ulplab::ulp_distance(small, -0.0F),
                      ulplab::ulp_error(tiny, 0x1p-1074), ulplab::ulp_error(small, 0x1p-150),
                      ulplab::ulp_error(nan, 1.0));
        }""")
    command = ["g++", "-std=c++17", "-O2", f"-I{root}/include", *WARNINGS, "main.cpp", "-ffast-math"]
    refused = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True, check=False)
    assert refused.returncode != 0
    assert "would let NaN pass" in refused.stderr
    run(*command, "-fno-finite-math-only", cwd=tmp_path)
    assert run(tmp_path / "a.out") == "2 3 3 2 2.5 inf"


@needs_nvcc
def test_two_cuda_files_link_with_the_headers_in_either_order(root, tmp_path):
    headers = ["ulplab/ulp.hpp", "ulplab/exact_sum.cuh", "cuda_fp16.h", "cstdio"]
    body = """
        static __global__ void measure(__half* x, double* y) { *y = ulplab::ulp_error(*x, *y); }
        bool NAME(__half* x, double* y) {
          size_t bytes = 0;
          if (x != nullptr) measure<<<1, 1>>>(x, y);
          return ulplab::exact_sum(nullptr, bytes, x, y, 9) == cudaSuccess && bytes > 0;
        }
    """
    main = 'bool a(__half*, double*);\nint main() { std::printf("%d %d", a({}, {}), b({}, {})); }\n'
    flags = [
        f"-I{root}/include",
        f"-Xcompiler={','.join(WARNINGS)}",
        "-Werror=all-warnings",
        "-arch=compute_75",
    ]
    for name, order, rest, standard in [("a", headers, "", 17), ("b", headers[::-1], main, 20)]:
        includes = "".join(f"#include <{header}>\n" for header in order)
        (tmp_path / f"{name}.cu").write_text(includes + body.replace("NAME", name) + rest)
        run(NVCC, f"-std=c++{standard}", *flags, "-c", f"{name}.cu", cwd=tmp_path)
    run(NVCC, "a.o", "b.o", cwd=tmp_path)
    assert run(tmp_path / "a.out") == "1 1"
