"""Runs a checker over the C++ on all cores, and remembers each pass by the contents of all that it read.

check_cpp.py tidy [PATH...]          clang-tidy, in the checkout that is the current folder
check_cpp.py portability INCLUDES    g++ for aarch64, with the headers in INCLUDES before the system's
"""

import bisect
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ulplab-checks/passes"
TIDY, CLANG, CROSS = "clang-tidy-22", "clang++-22", "aarch64-linux-gnu-g++"
INCLUDES = ["-I.", "-Iinclude", "-isystem", "build/generated", "-isystem", "/usr/include/eigen3"]
FLAGS = ["-std=c++20", *INCLUDES, "-fopenmp", '-DULPLAB_VERSION=""', "-Wall", "-Wextra"]
FLAGS += ["-Wno-missing-field-initializers"]
NEEDS_CUDA = re.compile(r"/gpu_|\.cuh?$")


@dataclass(frozen=True)
class Job:
    name: str
    command: list[str]
    compile: list[str]  # The same compilation, by a compiler that can list the files it reads.
    settings: list[Path] = field(default_factory=list)
    locate: Callable[[str], str] = str  # Turns the places in its diagnostics into those of the sources.
    weight: int = 0


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@cache
def version_of(tool: str) -> str:
    return re.sub(r"Host CPU.*", "", output_of(tool, "--version"))


@cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def stamp_of(job: Job) -> Path | None:
    """Nothing if the files cannot even be listed; the checker will say why."""
    listing = subprocess.run([*job.compile, "-M", "-w"], capture_output=True, text=True, check=False)
    if listing.returncode != 0:
        return None
    files = [*map(Path, shlex.split(listing.stdout.replace("\\\n", " "))[1:]), *job.settings]
    key = [version_of(job.command[0]), job.command, [(str(file), digest_of(file)) for file in files]]
    return PASSES / hashlib.sha256(json.dumps(key).encode()).hexdigest()


def outcome_of(job: Job) -> str:
    stamp = stamp_of(job)
    if stamp and stamp.exists():
        return "unchanged"
    start = time.monotonic()
    finished = subprocess.run(
        job.command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    print(f"{time.monotonic() - start:4.0f} s  {job.name}\n{job.locate(finished.stdout)}", end="", flush=True)
    if finished.returncode != 0:
        return "failed"
    if stamp:
        stamp.touch()
    return "passed"


def joined(name: str, sources: list[Path]) -> tuple[Path, Callable[[str], str]]:
    """Parsing the library headers is half of the time, so a folder is checked as one file. It holds the
    sources' text, since the analyzer and several checks pass over what is only included."""
    path = Path("build/lint") / name / "joined.cpp"
    # An #undef makes readability-duplicate-include forget the file before.
    texts = [source.read_text() + "\n#undef ULPLAB_NEXT_FILE\n" for source in sources]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(texts))
    starts = [0]
    for text in texts[:-1]:
        starts.append(starts[-1] + text.count("\n"))

    def place(found: re.Match[str]) -> str:
        index = bisect.bisect_left(starts, int(found[1])) - 1
        return f"{sources[index]}:{int(found[1]) - starts[index]}"

    return path, lambda text: re.sub(rf"\S*{re.escape(str(path))}:(\d+)", place, text)


def cuda_toolkit() -> Path | None:
    cmake = Path("build/CMakeCache.txt")
    found = re.search(
        r"^CUDAToolkit_BIN_DIR:PATH=(.*)/bin$", cmake.read_text() if cmake.exists() else "", re.MULTILINE
    )
    return Path(found[1]) if found else None


def tidy_jobs(paths: list[str]) -> Iterator[Job]:
    listed = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "--"]
    chosen = set(map(Path, output_of(*listed, *paths).splitlines()))
    toolkit = cuda_toolkit()
    flags = [*FLAGS, "-Wno-deprecated-declarations", "-isystem", sysconfig.get_path("include")]
    if toolkit:
        flags += ["-isystem", f"{toolkit}/include", "-isystem", f"{toolkit}/include/cccl"]
    else:
        print("There is no CUDA toolkit, so clang-tidy skips the files that need one.")
    cuda = [
        "-x",
        "cuda",
        "--cuda-host-only",
        "-nocudalib",
        f"--cuda-path={toolkit}",
        "-Wno-unknown-cuda-version",
    ]
    cuda += ["-Wno-pragma-once-outside-header"]
    groups: dict[str, list[Path]] = {}
    for file in sorted(map(Path, output_of(*listed, "*.cpp", "*.cu", "*_kernel.cuh").splitlines())):
        if file.exists() and (toolkit or not NEEDS_CUDA.search(str(file))):
            # These would change the meaning of the files beside them.
            alone = (
                file.suffix != ".cpp"
                or file.name == "without_cuda.cpp"
                or "\nusing enum " in file.read_text()
            )
            folder = Path(*file.parts[:2]) if file.parts[0] == "tests" else file.parent
            groups.setdefault(str(file if alone else folder), []).append(file)
    for name, sources in groups.items():
        if chosen.isdisjoint(sources):
            continue
        settings = [
            folder / ".clang-tidy" for folder in sources[0].parents if (folder / ".clang-tidy").exists()
        ]
        path, locate = joined(name, sources) if len(sources) > 1 else (sources[0], str)
        for setting in settings[:-1] if len(sources) > 1 else []:
            shutil.copy(setting, "build/lint" / setting)
        own = flags if path.suffix == ".cpp" else flags + cuda
        command = [TIDY, "--quiet", str(path), "--", *own]
        yield Job(name, command, [CLANG, *own, str(path)], settings, locate, path.stat().st_size)


def portability_jobs(includes: str) -> Iterator[Job]:
    """The files are those that the build compiles, so that none leans on another's includes."""
    # gmp.h lies among this machine's own headers, and serves any 64-bit one.
    flags = [
        *FLAGS,
        "-Werror",
        "-Wno-psabi",
        "-isystem",
        includes,
        "-idirafter",
        f"/usr/include/{sysconfig.get_config_var('MULTIARCH')}",
    ]
    if toolkit := cuda_toolkit():
        flags += ["-isystem", f"{toolkit}/include"]
    root = Path.cwd()
    for entry in json.loads(Path("build/compile_commands.json").read_text()):
        file = Path(entry["file"]).relative_to(root)
        if (
            file.suffix == ".cu"
            or "sanitized" in entry["command"]
            or (file.parts[0] == "build" and file.suffix == ".cpp")
        ):
            continue
        if file.suffix == ".cxx":  # CMake's list of includes names the checkout, and the stamp must not.
            text = file.read_text().replace(f"{root}/", "")
            file = Path("build/lint", *file.parts[1:])
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        yield Job(str(file), [CROSS, *flags, "-fsyntax-only", str(file)], [CROSS, *flags, str(file)])


def main(kind: str, *arguments: str) -> int:
    jobs = tidy_jobs(list(arguments)) if kind == "tidy" else portability_jobs(*arguments)
    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(outcome_of, sorted(jobs, key=lambda job: -job.weight)))
    print(
        f"{kind}: "
        + ", ".join(f"{outcomes.count(word)} {word}" for word in ("passed", "unchanged", "failed"))
    )
    return int("failed" in outcomes or not outcomes)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
