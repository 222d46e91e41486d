import base64
import dataclasses
import math
import random
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.text import Text

from ulplab_plots.figures import drawings as drawings_of
from ulplab_plots.main import main
from ulplab_plots.records import load
from ulplab_plots.style import Scale


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = []
        self.text = ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def drawings(path, **changes):
    (loaded,) = load([path])
    return {drawing.name: drawing for drawing in drawings_of(dataclasses.replace(loaded, **changes))}


def texts(drawing):
    return "\n".join(text.get_text() for text in drawing.figure.findobj(Text))


def heights(ax, name):
    return [y for line in ax.lines if line.get_label().strip().startswith(name) for y in line.get_ydata()]


def tick_at(ax, place):
    return {tick.get_position()[1]: tick.get_text() for tick in ax.get_yticklabels()}[place]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("math-sine", {"input-sinf-f32", "histogram", "speed"}),
        ("math-catalogue", {"catalogue", "speed"}),
        ("sum-size", {"against-n", "time"}),
        ("sum-condition", {"against-cond", "time"}),
        ("sum-repeat", {"spread", "time"}),
        ("ieee", {"approximations"}),
        ("lu-growth", {"growth", "by-condition"}),
        ("lu-kinds", {"by-matrix"}),
    ],
)
def test_the_kept_records_have_their_figures_and_each_names_the_device(root, name, expected):
    found = drawings(root / "results" / f"{name}.json")
    assert found.keys() == expected
    assert all(
        "NVIDIA H" in texts(drawing) and "RECORDED" not in texts(drawing) for drawing in found.values()
    )


def test_an_intrinsic_is_drawn_beside_its_function_with_its_bound_on_its_domain(root):
    drawing = drawings(root / "results/math-sine.json", recorded=True)["input-sinf-f32"]
    assert "RECORDED on NVIDIA" in texts(drawing)
    positive = drawing.figure.axes[3]
    assert [text.get_text().strip() for text in positive.get_legend().texts][:2] == ["sinf", "__sinf"]
    (bound,) = (line for line in positive.lines if "bound" in line.get_label())
    drawn = [(x, y) for x, y in bound.get_xydata() if not math.isnan(y)]
    assert 2 ** drawn[-1][0] == pytest.approx(math.pi, rel=0.1)
    assert 10 ** drawn[-1][1] == pytest.approx(2**-21.41)


def test_a_users_expressions_share_a_figure_that_shows_their_overflow(record):
    path = record(
        "math",
        "--expr",
        "logf(1+expf(x))",
        "--expr",
        "x /* $a$ */",
        "--ref",
        "log1p(exp(x))",
        "--format",
        "bf16",
    )
    shown = texts(drawings(path)["input-own-bf16"])
    assert all(part in shown for part in ("against log1p(exp(x))", "logf(1+expf(x))", "$a$", "wrongly ∞"))


def test_a_product_has_its_error_against_k_and_an_overflow_has_its_place(record):
    swept = drawings(record("matmul", "--gen", "uniform", "--m", "3", "--n", "3", "--k", "8,64"))
    assert {"length", "parts"} <= set(swept)
    assert "h100-e4m3" in texts(swept["length"])
    single = drawings(record("matmul", "[1e9, 1]", "[1, 1]"))["parts"]
    assert "overflow" in texts(single)
    assert drawings(record("matmul", "--probe", "--mode", "h100-f16")) == {}


def test_a_diagnosis_names_each_output_and_its_cause(record):
    path = record(
        "judge",
        "dot",
        "[0.83899,0.54414,331420]",
        "[2274500,-4116000,1]",
        "--got=1078",
        "--got=22.5",
        "--got=1e20",
        "--got=nan",
    )
    drawing = drawings(path)["diagnosis-f32"]
    assert all(
        part in texts(drawing)
        for part in ("1078\nas if the operands of X @ Y were rounded to tf32", "no replay matches")
    )
    places = {line.get_label(): list(line.get_xdata()) for line in drawing.figure.axes[0].lines}
    assert (
        places["output that passes"][0]
        < places["allowed"][0]
        < places["output that fails"][0]
        < places["output that fails"][2]
    )
    assert drawings(record("judge", "solve", "0", "1", "--got", "1")) == {}


def test_a_comparison_shows_its_histogram_or_its_tensors(record, tmp_path):
    assert "NaN or ∞" in texts(drawings(record("compare", "[1, nan]", "[1, 2]"))["histogram"])
    np.savez(archive := tmp_path / "layers.npz", first=[1.0], second=[2.0])
    assert "second" in texts(drawings(record("compare", str(archive), str(archive)))["tensors"])


def test_the_version_is_the_builds(build, capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    built = subprocess.run([build / "ulplab", "--version"], capture_output=True, text=True, check=True)
    assert capsys.readouterr().out.split()[1] == built.stdout.split()[1]


def test_every_error_has_a_place_in_order_and_on_the_axis():
    draw = random.Random(1)
    for _ in range(300):
        values = sorted([0, math.inf, *(10 ** draw.uniform(-320, 308) for _ in range(draw.randrange(4)))])
        scale = Scale(values, *draw.choice([(), (1e-3, 1e15)]))
        places = scale.each(values)
        assert places == sorted(places)
        assert places[0] < min(places[1:])
        assert max(places[:-1]) < places[-1] < math.inf


def test_breakdowns_and_exact_solutions_lie_in_the_margins(record):
    forward = drawings(record("lu", "[[0, 1], [1, 1]]"))["by-matrix"].figure.axes[0]
    assert tick_at(forward, *heights(forward, "none")) == "no solution"
    assert tick_at(forward, *heights(forward, "partial")) == "0"


@pytest.mark.parametrize(
    "arguments",
    [
        "math sinf --at 0",
        "math logf --at -1",
        "math __sinf",
        "math powf exp --samples 2000 --max-ulp 0.4",
        "sum []",
        "sum [1,nan]",
        "sum [40000,40000,-40000] --format f16 --shuffle 5 --algo tree",
        "sum --gen alternating --op scan --n 1,100 --algo sequential",
        "ieee formats",
        "ieee show nan",
        "lu [[0]]",
        "lu --gen wilkinson,zero-pivot --n 1,200 --refine 1",
        "lu --gen hilbert --n 12 --refine 100 --max-ulp 1",
    ],
)
def test_odd_records_give_a_report_that_needs_no_other_file(record, tmp_path, arguments):
    path = record(*arguments.split())
    assert main([str(path), "--out", str(tmp_path / "out")]) == 0
    page = Page(tmp_path / "out/report.html")
    embedded = {
        base64.b64decode(attributes["src"].removeprefix("data:image/png;base64,"))
        for tag, attributes in page.tags
        if tag == "img"
    }
    assert embedded == {file.read_bytes() for file in (tmp_path / "out").glob("*.png")}
    assert all(attributes["href"].startswith("#") for _, attributes in page.tags if "href" in attributes)
    assert load([path])[0].rows[0]["subject"] in page.text


def test_a_users_text_stays_text(record, tmp_path):
    nasty = '../<script>"&$\\frac{$ 名\x1b'

    def rename(document):
        document["environment"]["device"] = document["command"][1] = document["rows"][0]["subject"] = nasty

    path = record("math", "sinf", "--samples", "999", change=rename, name='<b>"$x$.json')
    out = tmp_path / "deep/out"
    assert main([str(path), "--out", str(out), "--format", "svg"]) == 0
    page = Page(out / "report.html")
    assert not {"script", "b"} & {tag for tag, _ in page.tags}
    assert nasty[:-1] + "\\x1b" in page.text
    assert nasty[:-1] in texts(drawings(path)["histogram"])
    assert [file.name for file in out.parent.iterdir()] == ["out"]
    assert all(ElementTree.parse(file).getroot().tag.endswith("svg") for file in out.glob("*.svg"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda document: document.update(schema=2), "schema 2"),
        (lambda document: document.pop("schema"), "no 'schema'"),
        (lambda document: document.update(rows=3), "'rows' of the wrong kind"),
        (lambda document: document["rows"][0].pop("max_ulp"), "row 1 has no 'max_ulp'"),
        (lambda document: document["rows"][0].update(max_ulp="many"), "damaged"),
        (lambda document: document["rows"][0]["params"].clear(), "damaged"),
    ],
)
def test_a_bad_record_gets_a_message_and_leaves_the_last_report(record, tmp_path, capsys, change, cause):
    (tmp_path / "report.html").write_text("kept")
    assert main([str(record("sum", "[1, 2]", change=change)), "--out", str(tmp_path)]) == 2
    message = capsys.readouterr().err
    assert "record.json" in message
    assert cause in message
    assert (tmp_path / "report.html").read_text() == "kept"


@pytest.mark.parametrize("text", ["", '{"schema": 1, "rows": [', "[" * 100000, "\udcff"], ids=range(4))
def test_a_file_that_is_not_json_gets_a_message(tmp_path, capsys, text):
    (tmp_path / "a.json").write_bytes(text.encode(errors="surrogateescape"))
    assert main([str(tmp_path), "--out", str(tmp_path / "out")]) == 2
    assert "a.json: it is damaged" in capsys.readouterr().err
