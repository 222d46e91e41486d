import json
import subprocess
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).parent.parent.parent
# Release 396a147 wrote these, from the files beside them. They stay as they are for good.
RELEASED = Path(__file__).with_name("schema-1")
FIXTURES = sorted(RELEASED.glob("*.json"))
KEPT = [path for path in sorted((ROOT / "results").rglob("*.json")) if not path.name.startswith("bench-")]
SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/record.schema.json").read_text()))


def by_name(path):
    return f"{path.parent.name}/{path.stem}"


@pytest.fixture
def ulplab(build):
    return lambda *arguments: subprocess.run(
        [build / "ulplab", *arguments], cwd=RELEASED, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("path", KEPT + FIXTURES, ids=by_name)
def test_every_kept_record_has_the_schema(path):
    SCHEMA.validate(json.loads(path.read_text()))


@pytest.mark.parametrize(
    ("field", "value"),
    [("verdict", "fine"), ("verdict", "skipped"), ("max_ulp", "many"), ("count", -1), ("worst", {})],
)
def test_the_schema_refuses_a_damaged_row(field, value):
    SCHEMA.check_schema(SCHEMA.schema)
    record = json.loads((RELEASED / "sum-file.json").read_text())
    record["rows"][0][field] = value
    assert not SCHEMA.is_valid(record)


@pytest.mark.parametrize("path", FIXTURES, ids=by_name)
def test_a_released_record_verifies_and_its_command_gives_its_figures(ulplab, path, tmp_path):
    verified = ulplab("verify", path)
    assert verified.returncode == 0, verified.stdout + verified.stderr
    assert "the truth" not in verified.stdout
    released = json.loads(path.read_text())
    (tmp_path / "now.json").write_text(ulplab(*released["command"]).stdout)
    now = json.loads((tmp_path / "now.json").read_text())
    SCHEMA.validate(now)
    for then, row in zip(released["rows"], now["rows"], strict=True):
        assert set(then["details"]) <= set(row["details"])
    # The host's libm is not ours to hold still.
    if released["experiment"] != "math":
        assert "no differences" in ulplab("diff", path, tmp_path / "now.json").stdout


def test_a_record_verifies_by_its_options_without_its_command(ulplab, tmp_path):
    command = json.loads((RELEASED / "sum-file.json").read_text())["command"]
    record = json.loads(ulplab(*command).stdout) | {"command": []}
    assert record["options"]["reading"] == {"skip_lines": 1, "delimiter": "semicolon", "decimal_comma": True}
    (tmp_path / "now.json").write_text(json.dumps(record))
    assert "2 rows rerun" in ulplab("verify", tmp_path / "now.json").stdout
    for change in ({"max_ulp": 99}, {"op": "mean"}):
        (tmp_path / "now.json").write_text(json.dumps(record | {"options": record["options"] | change}))
        assert ulplab("verify", tmp_path / "now.json").returncode == 1
