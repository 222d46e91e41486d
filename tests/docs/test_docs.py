import json
import math
import os
import re
import shlex
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_tables_and_figures_are_those_of_the_kept_records():
    subprocess.run([sys.executable, ROOT / "docs/generate.py", "--check"], check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https://)([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


@pytest.fixture
def shell(build, tmp_path):
    """Runs a line in a folder that has the files which the examples name."""
    draw = np.random.default_rng(1)
    for name, shape in {"x": 50, "y": 50, "a": (9, 9), "b": 9, "w": (50, 9)}.items():
        np.save(tmp_path / name, draw.normal(size=shape).astype(np.float32))
    x, w, b = (np.load(tmp_path / f"{name}.npy").astype(float) for name in "xwb")
    np.save(tmp_path / "h", np.float32([z * math.erfc(-z / math.sqrt(2)) / 2 for z in x @ w + b]))
    scales = np.floor(np.log2(abs(w).max(-1))) - 8  # MXFP8's, for a block in each row.
    np.save(tmp_path / "scales", (scales + 127).astype(np.uint8))
    grid = np.array([(m / 8 + (e > 0)) * 2.0 ** (max(e, 1) - 7) for e in range(16) for m in range(8)])[:-1]
    nearest = abs(abs(w / 2 ** scales[:, None])[..., None] - grid).argmin(-1)
    np.save(tmp_path / "codes", (nearest + 128 * (w < 0)).astype(np.uint8))
    header = json.dumps({"conv1.weight": {"dtype": "F32", "shape": [1, 2], "data_offsets": [0, 8]}}).encode()
    (tmp_path / "model.safetensors").write_bytes(
        struct.pack("<Q", len(header)) + header + struct.pack("<2f", 0.1, 3)
    )
    shutil.copy(tmp_path / "model.safetensors", tmp_path / "reference.safetensors")
    powers = np.exp(np.load(tmp_path / "x.npy"))
    np.save(tmp_path / "cpu", powers / powers.sum())
    np.save(tmp_path / "gpu", powers * (1 / powers.sum()))
    (tmp_path / "data.csv").write_text("id,price\n1,0.1\n2,3\n")
    (tmp_path / "matrix.mtx").write_text("%%MatrixMarket matrix array real general\n2 2\n0\n1\n2\n3\n")
    for folder in ("kept", "records"):
        (tmp_path / folder).mkdir()
        subprocess.run(
            [build / "ulplab", "sum", "[0.1, 3]", "--json", tmp_path / folder / "sum.json"], check=True
        )
    for name in ("old", "new", "record"):
        shutil.copy(tmp_path / "kept/sum.json", tmp_path / f"{name}.json")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "ulplab-plot").symlink_to(ROOT / "plots/plot.py")
    path = os.pathsep.join(map(str, [build, tmp_path, Path(sys.executable).parent, os.environ["PATH"]]))
    # The statuses that the manual gives are those without a GPU.
    environment = os.environ | {"PATH": path, "CUDA_VISIBLE_DEVICES": ""}
    return lambda line: subprocess.run(
        line, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
    )


@pytest.fixture(scope="session")
def whole_run():
    """What scripts/run prints. It runs `ulplab all --out build/records`, which must succeed."""
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run(
        [ROOT / "scripts/run"], env=environment, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


@pytest.fixture(scope="session")
def succeeded():
    return set()


@pytest.fixture
def expect_to_run(shell, tmp_path, request, succeeded):
    """A line that several pages show is run once, unless it writes a file that later lines may read."""

    def run(lines):
        for line in lines:
            words = tuple(shlex.split(line, comments=True))
            if words == ("ulplab", "all", "--out", "records"):
                request.getfixturevalue("whole_run")
                for folder in ("kept", "records"):
                    shutil.copytree(ROOT / "build/records", tmp_path / folder, dirs_exist_ok=True)
                continue
            if words in succeeded and "# exits 1" not in line:
                continue
            before = set(tmp_path.rglob("*"))
            finished = shell(line)
            needs_gpu = finished.returncode == 4 and "GPU" in finished.stdout
            assert needs_gpu or finished.returncode == int("# exits 1" in line), (
                f"{line}\n{finished.stdout}{finished.stderr}"
            )
            if finished.returncode == 0 and before == set(tmp_path.rglob("*")):
                succeeded.add(words)

    return run


def commands_of(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    return [line for block in blocks for line in block.splitlines() if line.startswith("ulplab")]


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=lambda page: page.name)
def test_the_manuals_commands_run(expect_to_run, page):
    expect_to_run(commands_of(page))


@pytest.mark.slow
@pytest.mark.parametrize(
    "program",
    [
        "ulplab",
        "ulplab-plot",
        *(
            f"ulplab {name}"
            for name in (
                "math",
                "sum",
                "ieee",
                "lu",
                "matmul",
                "judge",
                "compare",
                "quantize",
                "all",
                "verify",
                "diff",
            )
        ),
    ],
)
def test_the_examples_in_the_help_run(shell, expect_to_run, program):
    examples = re.findall(r"^  (ulplab.*)", shell(f"{program} --help").stdout, re.MULTILINE)
    assert examples
    expect_to_run(examples)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "records"), [("safetensors", ["tensors", "matmul-weights.json"]), ("mtx", ["matrices"])]
)
def test_the_kept_records_of_published_data_verify(build, folder, records):
    data = Path(os.environ.get("ULPLAB_SHARED", ROOT.parent / "shared")) / "data" / folder
    if not data.is_dir():
        pytest.skip(f"no reference data in {data}")
    command = [build / "ulplab", "verify", *(ROOT / "results" / name for name in records)]
    printed = subprocess.run(command, cwd=data, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert "NOT CHECKED" not in printed


@pytest.mark.slow
def test_one_command_gives_the_report_with_the_emulated_and_the_recorded_results_marked(whole_run):
    assert len(whole_run.splitlines()) <= 32
    assert re.search(r"emulated H100.*\n(  .*\n)*  .*__sinf", whole_run)
    assert "RECORDED on NVIDIA" in Path(whole_run.split(" is ")[-1].strip()).read_text()
