"""The report's words and order. Nothing is drawn here, since drawing is what takes the time."""

import copy
import dataclasses
import html
import math
import re

import pytest

from ulplab_plots.figures import drawings
from ulplab_plots.prose import apart, figure
from ulplab_plots.records import BadInputError, load
from ulplab_plots.report import Image, Section, report_html

TOUR = ("blame", "compare", "ieee", "judge", "lu", "math", "matmul", "quantize", "sum")


@pytest.fixture(scope="module")
def tour(root):
    paths = sorted(path for name in TOUR for path in (root / "results").glob(f"{name}*.json"))
    return {record.path.stem: record for record in load(paths)}


@pytest.fixture
def kept(tour):
    """A copy of a kept record, free to be altered."""
    return lambda name, **changes: dataclasses.replace(copy.deepcopy(tour[name]), **changes)


def page(*records, figures=()):
    return report_html(
        [
            Section(
                name := "recorded-" * record.recorded + record.path.stem,
                record,
                [Image(one, f"{name}-{one}", "image/png", f"{name}-{one}".encode()) for one in figures],
            )
            for record in records
        ]
    )


def unfolded(markup):
    return markup[markup.index("<body>") : markup.index("<details")]


def words(*records):
    return html.unescape(re.sub("<.*?>", "", re.sub("</p>|</li>", "\n", unfolded(page(*records)))))


def topics(*records):
    return re.findall('class="topic">(.*?)<', page(*records))


def row_of(record, subject, **params):
    return next(
        row for row in record.rows if row["subject"] == subject and params.items() <= row["params"].items()
    )


def test_the_chapters_come_in_order_with_at_most_two_figures_and_each_image_once(tour):
    assert topics(*tour.values()) == [
        "Reductions",
        "Intrinsics",
        "IEEE",
        "Elimination",
        "Matrix products",
        "Quantisation",
        "Outputs",
        "Models",
    ]
    shown = {
        "sum-cost": "time",
        "sum-size": "against-n",
        "math-sine": "input-sinf-f32",
        "math-catalogue": "catalogue",
        "ieee": "approximations",
        "ieee-formats": "formats",
        "lu-kinds": "by-matrix",
        "lu-breakdown": "growth",
        "matmul-cost": "parts",
        "matmul-length": "length",
        "judge-dot": "diagnosis-f32",
    }
    figures = [*shown.values(), "histogram", "spread", "cost"]
    markup = page(*tour.values(), figures=figures)
    assert re.findall('alt="(.*?)"', unfolded(markup)) == [f"{name}-{one}" for name, one in shown.items()]
    sources = re.findall('src="(.*?)"', markup)
    assert len(sources) == len(set(sources)) == len(tour) * len(figures)
    assert markup.count("<tr class=") == sum(len(record.rows) for record in tour.values())
    assert " open>" not in markup
    assert set(re.findall('href="#(.*?)"', markup)) <= set(re.findall(' id="(.*?)"', markup))


def test_records_are_chosen_by_their_content(tour):
    renamed = [
        dataclasses.replace(record, path=record.path.with_name(f"r{index}.json"))
        for index, record in enumerate(reversed(tour.values()))
    ]

    def answers(records):
        return re.findall('class="answer">(.*?)</p>', page(*records))

    assert answers(renamed) == answers(tour.values())


def test_a_users_own_sum_leads_with_its_errors_and_its_figure(record, kept):
    (own,) = load([record("sum", "[16777216, 1, 1, 1, 1]", "--algo", "sequential,exact")])
    assert "runs from 0 ULP with exact to 2 ULP with sequential." in words(own)
    assert topics(own) == ["Reductions"]
    assert 'alt="record-time"' in unfolded(page(own, figures=[drawings(own)[0].name]))
    assert topics(kept("sum-repeat", recorded=True), kept("compare-bf16")) == ["Outputs", "Reductions"]


def test_the_answer_on_sums_follows_the_record(kept):
    sums = kept("sum-cost")
    for row in sums.rows:
        row.update(max_ulp=7, seconds=4)
    assert "the error is 7 ULP with each of 16 algorithms." in words(sums)
    row_of(sums, "sequential").update(max_ulp=0.25, seconds=3)
    row_of(sums, "exact").update(max_ulp=12345, seconds=2)
    assert "from 0.25 ULP with sequential to 12,300 ULP with exact." in words(sums)
    assert "sequential, takes 1.5 times as long as the fastest of all, exact." in words(sums)
    row_of(sums, "cub").update(max_ulp=None, special_mismatches=1)
    assert "to a wrong NaN or infinity with cub." in words(sums)


def test_the_answer_on_intrinsics_follows_the_record_and_calls_a_sample_a_sample(kept):
    sine = kept("math-sine")
    assert "__sinf is 1.41e14 ULP over all 4,294,967,296 inputs, and that of sinf is 1.5 ULP." in words(sine)
    assert "On [-pi, pi], their largest absolute errors are 3.47e-7 and 7.98e-8" in words(sine)
    for row, speed in zip(sine.rows, (4e9, 1e9), strict=True):
        row.update(exhaustive=False, count=1000)
        row["details"]["regions"][0]["calls_per_second"] = speed
    assert "over a sample of 1,000 inputs" in words(sine)
    assert "runs at 0.25 times the speed" in words(sine)


def test_the_answer_on_ieee_counts_wrong_bits_whatever_the_verdict(kept):
    checks = kept("ieee")
    assert "All 70 checks of the basic operations match MPFR bit for bit, 20 on every input" in words(checks)
    assert "Of 82 checks of conversions, 80 match" in words(checks)
    row_of(checks, "add")["wrong_zero_signs"] = 1
    assert "Of 70 checks of the basic operations, 69 match" in words(checks)
    assert "49 on a sample; 1 does not." in words(checks)


def test_the_answer_on_elimination_follows_the_record(kept):
    kinds = kept("lu-kinds")
    assert "0.0508 with partial pivoting (on wilkinson) and 3.92e-16 with complete" in words(kinds)
    assert "breaks down without pivoting on 1 of 7 (zero pivot)." in words(kinds)
    row_of(kinds, "complete", gen="hilbert")["details"]["backward_error"] = 0.5
    assert "0.5 with complete pivoting (on hilbert)" in words(kinds)
    assert "1.7e38 with partial pivoting and 2 with complete pivoting" in words(kept("lu-breakdown"))


def test_the_answers_on_products_and_outputs(kept):
    assert "to 0.0101 with h100-e5m2 (a model in software)." in words(kept("matmul-cost"))
    assert "22.5 passes: its error is 16,200 ULP, or 0.0308 absolute." in words(kept("judge-dot"))
    assert "too tight: it rejects the correctly rounded result." in words(kept("compare-bf16"))


def test_a_recorded_result_is_marked_and_speaks_only_where_the_run_skipped(kept):
    fresh = [kept(name, environment={"device": "CPU: mine"}) for name in ("math-sine", "lu-kinds")]
    row_of(fresh[0], "__sinf").update(verdict="skipped", reason="it needs a GPU")
    lines = words(*fresh, kept("math-sine", recorded=True), kept("lu-kinds", recorded=True)).split("\n")
    said = [line for line in lines if "largest" in line]
    assert [line[:44] for line in said] == [
        "RECORDED: The largest error of __sinf is 1.4",
        "The largest error is 1.5 ULP for sinf, in f3",
        "Over 7 systems of order 60 in f64, the large",
    ]
    assert "The run skipped __sinf (it needs a GPU)." in said[1]
    assert lines[lines.index(said[1]) + 1] == "CPU: mine · math-sine"


def state(record, readings):
    """Gives each failing row's failing bounds these readings, in which ... is no reading at all."""
    for row, stated in zip((row for row in record.rows if row["verdict"] == "fail"), readings, strict=True):
        failing = [bound for bound in row["bounds"] if bound["verdict"] == "fail"]
        for bound, reading in zip(failing, stated, strict=True):
            bound.pop("reading", None)
            bound.update({} if reading is ... else {"reading": reading})
    return words(record)


def test_only_a_break_under_every_reading_is_a_finding(kept):
    record = kept("math-catalogue")
    record.rows[:] = [row for row in record.rows if row["exhaustive"] or row["subject"] == "hypot"]
    text = state(record, [["a < b"], ["c"], [...], [...], [...], [None]])
    assert "Of 6 known breaks of a bound, 1 is a finding" in text
    assert "2 are breaks only on a certain reading and 3 are not counted as findings" in text
    assert re.findall(r"Finding: (\S+)", text) == ["hypot"]
    assert "5.96e-8 on [0.5, 2], at 0x1.0eddfep-1. This is a break only if a < b." in text
    assert "0.003907 against 0.003906" in text
    assert "not guaranteed" in text


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ([[None, None], [None, "x"]], "The 2 known breaks of a bound are findings"),
        ([["x", "x"], ["x", "x"]], "to keep them. This is a break only if x.\n"),
        ([[..., ...], ["x", ...]], "The 2 known breaks of a bound are not counted as findings"),
    ],
)
def test_findings_are_counted_by_row(kept, readings, expected):
    assert expected in state(kept("ieee"), readings)


def test_unexpected_failures_and_undecided_rows_are_at_the_top_and_unfolded(kept):
    sums = kept("sum-cost")
    assert "No row fails unexpectedly" in words(sums, kept("lu-kinds"), kept("ieee"))
    row_of(sums, "tree")["verdict"] = "fail"
    row_of(sums, "tree")["bounds"][0].update(verdict="fail", observed=1.0001, limit=1)
    row_of(sums, "cub")["verdict"] = "undecided"
    top = words(kept("lu-kinds"), sums).split("How much")[0]
    assert "1 row fails unexpectedly and 1 row is undecided." in top
    assert re.search(r"tree in f32 \(.*\) fails: abs 1.0001 against a limit of 1\.", top)
    assert re.search(r"cub in f32 \(.*\) is undecided", top)
    assert re.findall('<details id="(.*?)"( open)?', page(kept("lu-kinds"), sums)) == [
        ("sum-cost", " open"),
        ("lu-kinds", ""),
    ]


def test_an_unused_gpu_is_told_once_and_only_of_the_fresh_run(kept):
    environment = {"device": "CPU", "gpu_unused": "this build has no <CUDA>"}
    text = words(*(kept(name, environment=environment) for name in ("sum-cost", "judge-dot")))
    assert text.count("A GPU is present and was not used: this build has no <CUDA>.") == 1
    assert text.index("A GPU") < text.index("No row fails")
    assert "A GPU" not in words(kept("sum-cost", environment=environment, recorded=True))


def test_a_damaged_detail_that_only_a_sentence_reads_names_its_record(kept):
    checks = kept("ieee")
    del row_of(checks, "add")["flushed"]
    with pytest.raises(BadInputError, match=r"ieee\.json: the record is damaged"):
        page(checks)


def test_numbers_are_short_and_never_read_as_their_limit():
    values = (0, 0.20948, 47.21, 46587.8, 999999, 1.4073e14, 3.4745e-7, math.inf)
    assert " ".join(map(figure, values)) == "0 0.209 47.2 46,600 1e6 1.41e14 3.47e-7 ∞"
    assert (apart(0.50002, 0.5), apart(0.5, 0.5)) == ("0.50002", "0.5")
