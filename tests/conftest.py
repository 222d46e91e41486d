import json
import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def build(root):
    return Path(os.environ.get("ULPLAB_BUILD", root / "build"))


@pytest.fixture(scope="session", autouse=True)
def own_cache(build):
    os.environ["ULPLAB_CACHE"] = str(build / "cache")


@pytest.fixture
def record(build, tmp_path):
    """Runs an experiment on the CPU, lets `change` alter its record, and gives the record's path."""

    def make(*arguments, change=lambda _: None, name="record.json"):
        command = [build / "ulplab", *arguments, "--device", "cpu", "--json", "-"]
        document = json.loads(
            subprocess.run(command, stdout=subprocess.PIPE, cwd=tmp_path, check=False).stdout
        )
        change(document)
        (tmp_path / name).write_text(json.dumps(document))
        return tmp_path / name

    return make
