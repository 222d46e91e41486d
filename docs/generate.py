#!/usr/bin/env python3
"""Rewrites the manual's tables and figures from results/. With --check, it only names what is stale."""

import hashlib
import json
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "plots"))

from ulplab_plots.callable_figures import column_of, error_text, function_of  # noqa: E402
from ulplab_plots.figures import drawings  # noqa: E402
from ulplab_plots.records import Record, Row, grouped, load, number  # noqa: E402

RESULTS = ROOT / "results"
SOURCES = ROOT / "docs/figures/sources.json"  # Each figure, with the hash of the record that it shows.


def record(name: str) -> Record:
    return load([RESULTS / f"{name}.json"])[0]


def benchmark(name: str) -> Any:
    return json.loads((RESULTS / f"bench-{name}.json").read_text())


def table(headings: Sequence[str], lines: Iterable[Sequence[str]], source: Record | None = None) -> str:
    text = "\n".join("| " + " | ".join(cells) + " |" for cells in (headings, ["---"] * len(headings), *lines))
    return text + (f"\n\nMeasured on {source.origin}." if source else "")


def amount(value: float, unit: str = "s") -> str:
    if unit in ("bytes", "MB"):
        return f"{value / (1e6 if unit == 'bytes' else 1):,.0f} MB"
    if unit == "results":
        return f"{value:,.0f}"
    if unit != "s":
        return f"{value:.3g}"
    return f"{value * 1e3:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def short(figure: float | str | None) -> str:
    return "" if figure is None else f"{number(figure):.3g}"


def benchmark_table(name: str) -> str:
    def cells(row: Row) -> list[str]:
        peer = f"{row['peer']}: {amount(row['peer_value'], row['unit'])}" if "peer" in row else ""
        target = (
            ""
            if "target" not in row
            else f"{row['target']:.3g}"
            if peer
            else amount(row["target"], row["unit"])
        )
        missed = ", **missed**" if row.get("met") is False else ""
        return [
            row["name"],
            amount(row["value"], row["unit"]),
            peer,
            short(row.get("ratio")),
            target + missed,
        ]

    def place(device: str) -> str:
        return str(benchmark(f"{name}-gpu")["environment"]["device"].split()[1]) if device == "gpu" else "CPU"

    lines = [
        [place(device), *cells(row)]
        for device in ("gpu", "cpu")
        if (RESULTS / f"bench-{name}-{device}.json").exists()
        for row in benchmark(f"{name}-{device}")["rows"]
    ]
    headings = ["on", "what", "figure", "peer", "ratio", "target"]
    used = [column for column in range(len(headings)) if any(line[column] for line in lines)]
    return table([headings[column] for column in used], ([line[column] for column in used] for line in lines))


def machine() -> str:
    gpu, cpu = (benchmark(f"all-{device}")["environment"] for device in ("gpu", "cpu"))
    host = f"{cpu['device']}, {cpu['threads']} cores, with {cpu['libm']}"
    return f"GPU: {gpu['device']}, with CUDA {gpu['cuda']}. {host}."


def rna_name(row: Row) -> str:
    return f"`cvt.rna{'.satfinite' * row['params']['saturate']}.tf32.f32`"


def reading_of(bound: Row) -> str:
    return "under every reading" if bound["reading"] is None else f"only if {bound['reading']}"


def finding_rows() -> list[Row]:
    """The catalogue's rows. One whose bound a longer search broke has the input at which it did."""
    pinned = {row["subject"]: row for own in load([RESULTS / "search/findings"]) for row in own.rows}
    return [pinned.get(row["subject"], row) for row in record("math-catalogue").rows]


def searched_rows() -> dict[str, Row]:
    """The longest search of each function that has a published error."""
    rows = [row for own in load(sorted(RESULTS.glob("search/published*.json"))) for row in own.rows]
    return {row["subject"]: row for row in sorted(rows, key=lambda row: row["details"]["search"]["seconds"])}


def published_errors() -> dict[str, float]:
    pairs = re.findall(r'\{"(\w+)", ([^}]+)\}', (ROOT / "bench/known_errors.hpp").read_text())
    return {name: float(error) for name, error in pairs}


def reached() -> str:
    rows, known = searched_rows(), published_errors()
    count = sum(float(f"{number(rows[name]['max_ulp']):.7g}") >= error for name, error in known.items())
    return f"{count} of {len(known)}"


def search() -> str:
    rows = searched_rows()
    lines = (
        [
            f"`{name}`",
            f"{error:.7g}",
            f"{number(rows[name]['max_ulp']):.7g}",
            f"{number(rows[name]['max_ulp']) / error:.4f}",
            f"`{','.join(rows[name]['worst']['input'])}`",
            amount(rows[name]["details"]["search"]["seconds"]),
        ]
        for name, error in published_errors().items()
    )
    text = table(["function", "published", "found", "ratio", "at", "in"], lines, record("search/published"))
    return f"{text} It equals or passes {reached()}."


def search_catalogue() -> str:
    rows = [row for name in ("f64", "f32") for row in record(f"search/{name}").rows]
    lines = (
        [
            f"`{row['subject']}`",
            row["format"],
            f"{number(row['max_ulp']):.5g}",
            f"`{','.join(row['worst']['input'])}`",
        ]
        for row in rows
        if row["subject"] not in published_errors() and all(bound["limit"] > 0 for bound in row["bounds"])
    )
    return table(["function", "format", "found", "at"], lines, record("search/f64"))


def headlines() -> str:
    def row(name: str, start: str) -> Any:
        return next(row for row in benchmark(name)["rows"] if row["name"].startswith(start))

    def certain(rows: list[Row]) -> list[Row]:
        """The rows that break a documented claim however it is read."""
        return [row for row in rows if any(bound.get("reading", "") is None for bound in row["bounds"])]

    broken = certain(finding_rows())
    doubles = sum(row["format"] == "f64" for row in broken)
    lossy = [rna_name(row) for row in certain(record("ieee").rows)]
    one, every = (amount(row("math-gpu", start)["value"]) for start in ("sinf", "every"))
    gelu = amount(row("expr-gpu", "GELU without")["value"])
    sweep = row("python-gpu", "torch.sin")
    swept, plain = (amount(sweep[key]) for key in ("value", "peer_value"))
    cases = record("matmul-probe").rows[0]["count"]
    single, double = (row("sum-gpu", f"exact, {name}")["ratio"] for name in ("f32", "f64"))
    own, peer = (amount(row("lu-gpu", "partial")[key]) for key in ("value", "peer_value"))
    return f"""On {record("math-sine").origin}:

- All 2^32 inputs of `sinf` take {one}, and those of every one-argument f32 function {every}.
- Your own GELU, compiled and judged at all 2^32 inputs with none undecided, takes {gelu}.
- A [search](docs/search.md) of up to 30 s equals or passes {reached()} published worst cases of f64.
- From Python, all those of `torch.sin` take {swept}. An unproven check against its f64 version takes {plain}.
- The exact sum of 2^28 values takes {single:.2f} times as long as CUB's inexact one in f32, and
  {double:.2f} times in f64.
- Partial pivoting at order 4,096 in f32 takes {own}, with the textbook loop's bits. cuSOLVER takes {peer}.
- Judging a softmax of 10^7 elements takes {amount(row("judge-gpu", "softmax")["value"])}.
- A CPU model gives the tensor cores' bits in all of {cases:,} edge cases, in each of five formats.
- However NVIDIA's documents are read, {len(broken)} functions, {doubles} of them in f64,
  [exceed their documented error](docs/math.md#findings), and
  {" and ".join(lossy)} [loses NaNs](docs/ieee.md#findings).
  NVIDIA calls its error tables "not guaranteed"."""


def sine() -> str:
    heading, rows = (RESULTS / "math-sine.txt").read_text().split("\n\n")[:2]
    return f"```text\n$ ulplab math sinf __sinf\n{heading}\n\n{rows}\n```"


def diagnosis() -> str:
    words = record("judge-dot").command
    command = shlex.join(["ulplab", *words[: words.index("--device")]])
    _, *parts = (RESULTS / "judge-dot.txt").read_text().rstrip().split("\n\n")
    return f"```text\n$ {command}\n" + "\n\n".join(parts) + "\n```"


def libraries() -> str:
    source = record("math-libraries")

    def cell(row: Row) -> str:
        assert row["exhaustive"]
        assert not row["undecided"]
        return error_text(row).replace("*", f" ({row['special_mismatches']:,})")

    columns = sorted(grouped(source.rows, column_of), reverse=True)
    lines = (
        [f"`{name}`", *(cell(row) for row in sorted(rows, key=column_of, reverse=True))]
        for name, rows in grouped(source.rows, function_of).items()
    )
    versions = ", ".join(grouped(source.rows, lambda row: str(row["details"]["implementation"])))
    return (
        "The largest ULP error over all inputs. "
        "In brackets are the [special mismatches](errors.md#special-values).\n\n"
        + table(["function", *(f"{name} {kind}" for kind, name in columns)], lines, source)
        + f" The versions are {versions}."
    )


def study() -> str:
    source = benchmark("judge-study")
    right, *bugs = source["rows"]

    def cells(title: str, row: Row, outcome: str) -> list[str]:
        shares = (f"{counts.get(outcome, 0) / row['cases']:.1%}" for counts in row["tests"].values())
        return [title, f"{row['cases']:,}", *shares]

    declared = right | {"tests": {"": source["declared"]}}
    lines = [
        cells("right kernels that pass", right, "pass"),
        [*cells("the same, where the reference states what Liger does", declared, "pass"), "", "", ""],
        *(cells(f"bugs that are caught: {row['name']}", row, "fail") for row in bugs),
    ]
    labels = ["right", "vague", "wrong", "none"]
    labels += ["unlabelled"] * any(own.get("unlabelled") for own in source["causes"].values())
    causes = (
        [
            name,
            f"{sum(own.values()):,}",
            *(f"{own.get(label, 0) / sum(own.values()):.1%}" for label in labels),
        ]
        for name, own in source["causes"].items()
    )
    setting = source["environment"]
    return (
        table(["", "cases", *right["tests"]], lines)
        + "\n\n"
        + table(["the first cause", "catches", *labels], causes)
        + f"\n\nMeasured on {setting['device']}, with PyTorch {setting['torch']}"
        + f" and Liger-Kernel {setting['liger']}."
    )


def op_db() -> str:
    source = benchmark("op-db")
    formats = ("f32", "bf16")
    titles = {
        "operations": "operations",
        "proven": "pass, with a proven truth",
        "estimated": "pass, with an estimated one",
        "undecided": "undecided",
        "refused": "refused",
        "inaccurate": "inaccurate",
        "fail": "fail otherwise",
        "scaled": "passes whose truth is not 0",
        "rejected": "those of them that do not pass times 1.05",
    }

    def named(format_: str, outcome: str) -> str:
        rows = source[format_]["operations"].items()
        names = [
            f"`{name.removeprefix('nn.functional.')}`" for name, row in rows if row["outcome"] == outcome
        ]
        return f" {titles[outcome].capitalize()} in {format_}: {', '.join(names)}." if names else ""

    lines = ([title, *(str(source[f]["summary"][key]) for f in formats)] for key, title in titles.items())
    lists = "".join(named(format_, outcome) for outcome in ("inaccurate", "fail") for format_ in formats)
    setting = f"On the {source['device'].upper()}, with PyTorch {source['torch']}."
    return f"{table(['', *formats], lines)}\n\n{setting}{lists}"


def findings() -> str:
    def cells(row: Row, bound: Row) -> list[str]:
        witness = bound.get("special_mismatch") or bound["witness"]
        measured = (
            f"{witness['got']} for {witness['rounded']}"
            if "special_mismatch" in bound
            else f"{bound['observed']:.6g}"
        )
        documented = f"{bound['measure']} {bound['limit']:.6g} on {bound['domain']}".replace("|", "\\|")
        return [
            f"`{row['subject']}` in {row['format']}",
            documented,
            measured,
            f"`{','.join(witness['input'])}`",
            reading_of(bound),
        ]

    source = record("math-catalogue")
    # __sincosf's cosine is __cosf: functions with one witness and one error are one finding.
    names: dict[tuple[str, ...], list[str]] = {}
    for row in finding_rows():
        for name, *rest in (cells(row, bound) for bound in row["bounds"] if bound["verdict"] == "fail"):
            names.setdefault(tuple(rest), []).append(name)
    lines = sorted(
        ([", ".join(found), *rest] for rest, found in names.items()),
        key=lambda line: line[-1].startswith("only"),
    )
    return table(["function", "documented", "measured", "witness for `--at`", "it is a break"], lines, source)


def gallery() -> str:
    def lines(name: str) -> Iterable[list[str]]:
        single, narrow = (record(f"gallery/{name}-{kind}").rows for kind in ("f32", "bf16"))
        for row, other in zip(single, narrow, strict=True):
            counts = (f"{row[key]:,}" for key in ("special_mismatches", "undecided"))
            speed = f"{number(row['details']['calls_per_second']) / 1e9:,.0f}"
            code = row["subject"].replace("1.5957691f*(x+0.044715f*x*x*x)", "u")
            figures = map(short, (row["max_ulp"], row["max_abs"]))
            yield [
                name if row is single[0] else "",
                f"`{code}`",
                *figures,
                *counts,
                speed,
                short(other["max_ulp"]),
            ]

    names = ("sigmoid", "softplus", "silu", "gelu", "gelu-tanh")
    headings = [
        "function",
        "code",
        "max ULP",
        "max abs",
        "special",
        "undecided",
        "Gcalls/s",
        "max ULP in bf16",
    ]
    return table(headings, (line for name in names for line in lines(name)), record("gallery/gelu-f32"))


def lost_nans() -> str:
    source = record("ieee")
    lines = (
        [
            rna_name(row),
            f"{row['special_mismatches']:,}",
            f"{lost['bits']} becomes {lost['got']}",
            reading_of(row["bounds"][0]),
        ]
        for row in source.rows
        if (lost := row["details"].get("lost_nan"))
    )
    return table(["instruction", "NaNs that are lost", "witness", "it is a break"], lines, source)


def sum_cost() -> str:
    source = record("sum-cost")
    shown = ("sequential", "tree", "sorted-tree", "kahan", "kahan-parallel", "atomic", "cub", "exact")
    lines = (
        [f"`{row['subject']}`", f"{row['max_ulp']:,.1f}", amount(row["seconds"])]
        for row in source.rows
        if row["subject"] in shown
    )
    return table(["algorithm", "ULP error", "time"], lines, source)


def lu_cost() -> str:
    source = record("lu-cost")
    keys = ("growth", "lapack_ratio", "forward_error")
    lines = (
        [f"`{row['subject']}`", *(short(row["details"][key]) for key in keys), amount(row["seconds"])]
        for row in source.rows
    )
    return table(["strategy", "growth", "LAPACK ratio", "forward error", "time"], lines, source)


def matrices() -> str:
    def result(details: Row) -> str:
        status = str(details["status"]).replace("_", " ")
        if status == "solved":
            return short(details["forward_error"])
        return (
            f"singular, of rank {details['rank']}"
            if status == "singular"
            else f"{status} at step {details['step']}"
        )

    def cells(source: Record) -> list[str]:
        rows = {row["subject"]: row["details"] for row in source.rows}
        results = (result(rows[name]) for name in ("none", "partial", "complete"))
        return [
            source.path.stem,
            f"{source.rows[0]['params']['n']:,}",
            short(rows["none"]["condition"]),
            *results,
        ]

    sources = load([RESULTS / "matrices"])
    return table(
        ["matrix", "order", "condition", "forward error: `none`", "`partial`", "`complete`"],
        map(cells, sources),
        sources[0],
    )


def bits() -> str:
    checks = [benchmark(f"bits-{name}-checked") for name in ("catalogue", "expressions")]
    keys = ("subjects", "inputs", "differ", "open")
    lines = ([row["name"], *(f"{row[key]:,}" for key in keys)] for own in checks for row in own["rows"])
    card = checks[0]["against"]
    return f"{table(['', *keys], lines)}\n\nAgainst an {card['device']}, with NVRTC {card['nvrtc']}."


def units() -> str:
    source = record("matmul-probe")
    keys = ("block", "alignment_bits", "result_bits", "result_rounding")
    lines = (
        [
            f"`{row['subject']}`",
            *(str(row["details"][key]) for key in keys),
            f"{row['details']['unexplained']:,} of {row['count']:,}",
            ", ".join(f"`{model['mode']}`" for model in row["details"]["models"]),
        ]
        for row in source.measured
    )
    return table(
        [
            "instruction",
            "block",
            "aligned bits",
            "result bits",
            "rounding",
            "unexplained cases",
            "has the bits of",
        ],
        lines,
        source,
    )


def products(name: str) -> str:
    def cells(row: Row) -> list[str]:
        details = row["details"]
        twins = (
            other["subject"]
            for other in source.measured
            if other is not row and other["details"]["result_hash"] == details["result_hash"]
        )
        shares = (
            details["input"]["max_relative"],
            details["accumulation"]["max_relative"],
            details["accumulation"]["outward_bias"],
        )
        speed = [f"{details['tflops']:,.0f}"] if name == "cost" else []
        return [
            f"`{row['subject']}`",
            *map(short, (details["median_ulp"], *shares)),
            *speed,
            ", ".join(f"`{twin}`" for twin in twins),
        ]

    source = record(f"matmul-{name}")
    rows = [row for row in source.measured if not row["subject"].startswith("h100")]
    headings = [
        "mode",
        "median ULP",
        "inputs",
        "accumulating",
        "bias",
        *["TFLOP/s"] * (name == "cost"),
        "same bits as",
    ]
    return table(headings, map(cells, rows), source)


def quantized_weights() -> str:
    def cells(row: Row) -> list[str]:
        details = row["details"]
        errors = (details["relative_l2"], details["worst_tensors"][0]["relative_l2"])
        shares = (f"{100 * details[key]:.2g}%" for key in ("clipped_share", "flushed_share"))
        names = f"`{row['subject']}`", f"`{row['params']['rule']}`"
        return [
            *names,
            f"{details['bits']:.3g}",
            *map(short, errors),
            f"{details['scale_bias']:.2g}",
            *shares,
        ]

    source = record("quantize-weights")
    headings = ["scheme", "rule", "bits", "error", "of the worst tensor", "scale bias", "clipped", "flushed"]
    size = f"{source.rows[0]['count']:,} values in {source.rows[0]['details']['tensors']} tensors"
    return f"{table(headings, map(cells, source.rows), source)} It has {size}."


def blame_text(name: str, paragraphs: slice) -> str:
    text = "\n\n".join((RESULTS / f"blame-{name}.txt").read_text().strip().split("\n\n")[paragraphs])
    return f"```text\n{text}\n```"


def blame_planted() -> str:
    def cells(title: str, rows: list[Row]) -> list[str]:
        return [
            title,
            str(len(rows)),
            *(str(sum(row["found"][method] for row in rows)) for method in methods),
        ]

    study = benchmark("blame-planted")
    methods = list(study["rows"][0]["found"])
    lines = [
        cells(*group)
        for key in ("fault", "model")
        for group in grouped(study["rows"], itemgetter(key)).items()
    ]
    text = table(["faults found", "of", *methods], [*lines, cells("**all**", study["rows"])])
    setting = study["environment"]
    return f"{text}\n\nMeasured on {setting['device']}, with PyTorch {setting['torch']}."


BLOCKS: dict[str, Callable[[], str]] = {
    make.__name__.replace("_", "-"): make
    for make in (machine, headlines, sine, findings, gallery, lost_nans, sum_cost, lu_cost, matrices, units)
}
BLOCKS |= {"diagnosis": diagnosis, "study": study, "libraries": libraries, "op-db": op_db}
BLOCKS |= {"bits": bits, "quantize-weights": quantized_weights, "blame-planted": blame_planted}
BLOCKS |= {"search": search, "search-catalogue": search_catalogue}
BLOCKS["blame-distilgpt2"] = partial(blame_text, "distilgpt2", slice(None))
BLOCKS["blame-positions"] = partial(blame_text, "positions", slice(1, 2))
BLOCKS |= {f"matmul-{name}": partial(products, name) for name in ("cost", "weights")}
BLOCKS |= {
    f"bench-{name}": partial(benchmark_table, name)
    for name in (
        "math",
        "search",
        "ranks",
        "expr",
        "sum",
        "lu",
        "matmul",
        "judge",
        "compare",
        "ieee",
        "all",
        "launches",
        "python",
        "python-judge",
        "python-quantize",
        "blame",
        "emulation",
    )
}


def record_shown_by(figure: str) -> Path:
    """A figure's name is its record's, and then its own."""
    return max(
        (path for path in RESULTS.rglob("*.json") if figure.startswith(path.stem + "-")),
        key=lambda path: len(path.stem),
    )


def main(check: bool) -> int:
    wanted = {}
    hashes = {}
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        pattern = r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)"
        wanted[page] = re.sub(
            pattern,
            lambda found: f"{found[1]}{BLOCKS[found[2]]()}\n{found[3]}",
            page.read_text(),
            flags=re.DOTALL,
        )
        for figure in re.findall(r"figures/(\S+)\.png", wanted[page]):
            hashes[figure] = hashlib.sha256(record_shown_by(figure).read_bytes()).hexdigest()[:16]
    wanted[SOURCES] = json.dumps(hashes, indent=1) + "\n"
    if check:
        stale = [str(path.relative_to(ROOT)) for path, text in wanted.items() if path.read_text() != text]
        print(f"Stale, so run docs/generate.py: {', '.join(stale)}" if stale else "The manual is up to date.")
        return int(bool(stale))
    for figure in hashes:
        source = load([record_shown_by(figure)])[0]
        drawing = next(
            drawing for drawing in drawings(source) if figure == f"{source.path.stem}-{drawing.name}"
        )
        SOURCES.with_name(f"{figure}.png").write_bytes(drawing.figure.rendered("png"))
    for path, text in wanted.items():
        path.write_text(text)
    return 0


if __name__ == "__main__":
    sys.exit(main("--check" in sys.argv))
