"""The figures of the math experiment."""

import math
import re
from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ulplab_plots.callable_figures import by_library
from ulplab_plots.records import Record, Row, grouped, number, printable
from ulplab_plots.style import ALARM, COLOURS, GREY, Drawing, Scale, canvas, label, power, series, side_legend

FEW = 12  # The most rows that are told apart in one figure, and the most figures of error against input.
PRECISION = {"f64": 53, "f32": 24, "f16": 11, "bf16": 8}
LARGEST = {"f64": 2.0**1023, "f32": 2.0**128, "f16": 2.0**16, "bf16": 2.0**128}


def function_name(row: Row) -> str:
    known = row["format"] == "f32" or row["subject"].endswith("." + row["format"])
    parts = [printable(row["subject"], 34), "" if known else row["format"], row["params"].get("flags", "")]
    return " ".join(filter(None, parts))


def _sampled(row: Row) -> str:
    return function_name(row) + ("" if row["exhaustive"] else " (sampled)")


def family_name(row: Row) -> str:
    """Rows that share a figure: a function and its intrinsic, or all of the user's own code."""
    own = "expr" in row["params"] or "function" in row["params"]
    return f"{'own' if own else row['subject'].lstrip('_')}-{row['format']}"


def _limit(bound: Row, row: Row, x: float) -> float:
    """The largest error that the bound allows at x, in the unit of its panel. NaN outside its domain."""
    spans = bound.get("spans", [("-inf", "inf")] if bound["domain"].startswith("all") else [])
    if not any(number(low) <= x <= number(high) for low, high in spans):
        return math.nan
    limit = number(bound["limit"])
    if formula := re.fullmatch(r"(\S+) \+ floor\((\S+) \|x\|\)", bound.get("formula", "")):
        limit = float(formula[1]) + math.floor(min(float(formula[2]) * abs(x), 1e300))
    if bound["measure"] == "rel":
        return math.ldexp(limit, PRECISION[row["format"]])
    return limit + 0.5 if bound["measure"] == "steps" else limit


def _bound_text(bound: Row) -> str:
    limit = f"{number(bound['limit']):.3g}"
    text = {"steps": f"{bound.get('formula', limit)} steps, + ½ ULP", "ulp": f"{limit} ULP"}
    return f"bound: {text.get(bound['measure'], bound['measure'] + ' ' + limit)}; {bound['domain']}"


def _draw_ranges(ax: Axes, height: float, row: Row, sign: int, colour: str) -> None:
    """Inputs that have no finite error are a bar in the margin for infinity."""
    for kind, style, text in (("special_mismatch", "-", "wrongly ∞ or NaN"), ("undecided", ":", "undecided")):
        for part in row["details"].get("ranges", {}).get(kind, []):
            sizes = [number(end) * sign for end in part["range"]]
            largest = LARGEST[row["format"]]
            if all(size > 0 for size in sizes) and min(sizes) < math.inf:
                places = [math.log2(min(size, largest)) for size in sizes]
                ax.plot(places, [height] * 2, style, color=colour, linewidth=3, marker="|", label=text)


def _draw_side(ax: Axes, scale: Scale, rows: list[Row], measure: str, sign: int) -> None:
    for index, row in enumerate(rows):
        colour = series(index)["color"]
        side = [binade for binade in row["details"]["binades"] if number(binade["from"]) * sign > 0]
        ends = [[math.log2(abs(number(binade[end]))) for end in ("from", "to")] for binade in side]
        errors = scale.each(number(binade[measure]) for binade in side)
        ax.plot(
            [sum(pair) / 2 for pair in ends],
            errors,
            **series(index),
            markersize=4.5 if index == 0 and len(rows) > 1 else 1.8,
            linestyle="",
            label=label(_sampled(row)),
        )
        _draw_ranges(ax, scale.infinity - index * scale.gap / 5, row, sign, colour)
        for bound in row["bounds"] if side else []:
            if (bound["measure"] == "abs") != (measure == "max_abs"):
                continue
            low, high = min(map(min, ends)), max(map(max, ends))
            places = [low + (high - low) * step / 2000 for step in range(2001)]
            limits = scale.each(_limit(bound, row, sign * 2 ** min(place, 1023.9)) for place in places)
            text = label(_bound_text(bound), 44)
            outline = [withStroke(linewidth=2.5, foreground="white")]  # It may run through the marks.
            ax.plot(
                places, limits, "--", color=colour, linewidth=1, zorder=3, path_effects=outline, label=text
            )


def error_by_input(record: Record, family: str, rows: list[Row]) -> Drawing:
    truth = rows[0]["params"].get("ref")
    title = "Worst error in each binade of x" + (
        f", against {truth}, in {rows[0]['format']}" if truth else f": {', '.join(map(function_name, rows))}"
    )
    starts = [number(binade["from"]) for row in rows for binade in row["details"]["binades"]]
    signs = sorted({1 if start > 0 else -1 for start in starts})
    width = len(signs)
    drawing, axes = canvas(record, f"input-{family}", title, (2, width), 6.4, sharex="col", sharey="row")
    panels = (("max_ulp", "error (ULP)", 1e-3, 1e15), ("max_abs", "absolute error", 1e-20, 1e4))
    for line, (measure, unit, floor, ceiling) in enumerate(panels):
        values = [number(binade[measure]) for row in rows for binade in row["details"]["binades"]]
        bounds = [
            (bound, row)
            for row in rows
            for bound in row["bounds"]
            if (bound["measure"] == "abs") == (line == 1)
        ]
        values += [_limit(bound | {"spans": [(0, 0)]}, row, 0) for bound, row in bounds]
        scale = Scale(values, floor * (1e-9 if line == 1 and rows[0]["format"] == "f64" else 1), ceiling)
        for column, sign in enumerate(signs):
            ax = axes[width * line + column]
            _draw_side(ax, scale, rows, measure, sign)
            scale.apply(ax, unit if column == 0 else "")
        side_legend(axes[width * line : width * (line + 1)])
    for ax, sign in zip(axes[width:], signs, strict=True):
        minus = "-" * (sign < 0)
        low, high = ax.get_xlim()
        ax.set_xlim(*sorted((math.floor(low), math.ceil(high)), reverse=sign < 0))
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        ax.xaxis.set_major_formatter(
            FuncFormatter(lambda place, _, minus=minus: minus + power(2, round(place)))
        )
        ax.set_xlabel("x < 0" if minus else "x > 0")
    return drawing


def histogram(record: Record, rows: list[Row]) -> Drawing:
    drawing, (ax,) = canvas(record, "histogram", "How many results have each ULP error")
    edges = [step / 8 for step in range(1, 33)] + [2.0**step for step in range(3, 34)] + [math.inf]
    counts = [{number(part["to"]): part["count"] for part in row["details"]["histogram"]} for row in rows]
    used = max(8, *(edges.index(edge) + 2 for bins in counts for edge in bins))
    scale = Scale(count for bins in counts for count in bins.values())
    for index, (row, bins) in enumerate(zip(rows, counts, strict=True)):
        heights = scale.each(bins.get(edge, 0) for edge in edges[:used])
        ax.plot(
            [place + 0.5 for place in range(len(heights))],
            heights,
            **series(index),
            markersize=3.5,
            drawstyle="steps-mid",
            linewidth=1,
            label=label(_sampled(row)),
        )
    ax.axvline(4, color=GREY, linestyle="--", linewidth=1, label="½ ULP: correct rounding")
    marks = {0: "0"} | {
        place + 1: f"{edge:g}" if edge <= 4 else power(2, place - 29)
        for place, edge in enumerate(edges[:-1])
        if place % 4 == 3 or used < 20
    }
    marks = {place: text for place, text in (marks | {64: "∞"}).items() if place <= used}
    ax.set_xticks(list(marks), list(marks.values()))
    ax.set_xlabel("error (ULP), in eighths up to 4 and then in octaves")
    scale.apply(ax, "results")
    side_legend([ax])
    return drawing


def _kind(row: Row) -> str:
    fast = row["subject"].startswith("__") or ".approx" in row["subject"]
    return f"{row['format']} {'intrinsic' if fast else 'library'}"


def _speed(row: Row) -> float:
    return number(row["details"]["calls_per_second"]) / 1e9


def _error(row: Row) -> float:
    return number(row["max_ulp"])


def accuracy_against_speed(record: Record, rows: list[Row]) -> Drawing:
    drawing, (ax,) = canvas(record, "speed", "Accuracy against speed")
    few = len(rows) <= FEW
    # A fast function is meant for its first region, so few rows are shown both there and over all inputs.
    regions = [row["details"]["regions"][0] for row in rows if few and row["details"].get("regions")]
    errors = Scale([number(part["max_ulp"]) for part in rows + regions], 1e-2, 1e15)
    speeds = Scale(number(part.get("details", part).get("calls_per_second")) / 1e9 for part in rows + regions)
    for index, (name, members) in enumerate(grouped(rows, _sampled if few else _kind).items()):
        places = speeds.each(map(_speed, members))
        ax.plot(
            places,
            errors.each(map(_error, members)),
            **series(index),
            markersize=8 if few else 5,
            linestyle="",
            alpha=0.8,
            label=label(name),
        )
        for part in members[0]["details"].get("regions", [])[:1] if few else []:
            place = speeds(number(part.get("calls_per_second")) / 1e9)
            ax.plot(
                place,
                errors(number(part["max_ulp"])),
                **series(index),
                markersize=8,
                fillstyle="none",
                linestyle="",
                label=label(f"{members[0]['subject']} on {part['domain']}"),
            )
    extremes = [] if few else [min(rows, key=_speed), max(rows, key=_speed), max(rows, key=_error)]
    for row in extremes:
        place = speeds(_speed(row))
        side = "left" if place < (speeds.low + speeds.high) / 2 else "right"
        ax.text(
            place,
            errors(_error(row)),
            f" {printable(function_name(row), 30)} ",
            fontsize=8,
            ha=side,
            va="bottom",
        )
    errors.apply(ax, "largest error (ULP)")
    speeds.apply(ax, "speed (10⁹ calls a second)", vertical=False, margins=False)
    side_legend([ax])
    return drawing


def _share(row: Row) -> float:
    """The most that the row uses of any of its bounds."""
    shares = [math.nan]
    for bound in row["bounds"]:
        observed, limit = number(bound["observed"]), number(bound["limit"])
        if bound.get("special_mismatches") or (limit == 0 and observed > 0):
            return math.inf
        shares.append(0 if observed == 0 else observed / (limit or math.nan))
    return max((share for share in shares if not math.isnan(share)), default=math.nan)


def catalogue(record: Record, rows: list[Row]) -> Drawing:
    bounded = [row for row in rows if row["bounds"]]
    title = (
        "Measured error as a share of the documented bound"
        if bounded
        else "Largest error of each function; no bound is documented"
    )
    if 0 < len(bounded) < len(rows):
        title += f" ({len(rows) - len(bounded)} functions have none)"
    rows = bounded or rows
    values = [_share(row) if bounded else number(row["max_ulp"]) for row in rows]
    columns = min(4, math.ceil(len(rows) / 30))
    length = math.ceil(len(rows) / columns)
    drawing, axes = canvas(record, "catalogue", title, (1, columns), 1.8 + 0.15 * length)
    edge = 1.5 if bounded else 4.0  # Beyond it a mark lies in the margin, with its value beside it.
    for column, ax in enumerate(axes):
        part = list(zip(rows, values, strict=True))[column * length : (column + 1) * length]
        for line, (row, value) in enumerate(part):
            failed = row["verdict"] == "fail"
            colour = ALARM if failed else COLOURS[0]
            ax.plot(
                min(value, 1.1 * edge),
                line,
                color=colour,
                marker="X" if failed else "o",
                markersize=7 if failed else 4,
                fillstyle="full" if row["exhaustive"] or failed else "none",
            )
            if value > edge:
                ax.text(
                    edge,
                    line,
                    f"{value:.2g} ".replace("inf", "∞"),
                    fontsize=7,
                    ha="right",
                    va="center",
                    color=colour,
                )
        ax.set_yticks(range(len(part)), [printable(function_name(row), 26) for row, _ in part], fontsize=7)
        ax.axvline(1 if bounded else 0.5, color=GREY, linestyle="--", linewidth=1)
        ax.axvspan(edge, 1.2 * edge, color="#f0f0f0", zorder=0, linewidth=0)
        ax.set_xticks([0, edge / 3, 2 * edge / 3] if bounded else [0, 1, 2, 3])
        ax.set(
            xlim=(-0.08 * edge, 1.2 * edge),
            ylim=(length - 0.3, -0.7),
            xlabel="measured / bound" if bounded else "error (ULP)",
        )
    dashed = "the bound; a cross breaks it. At 0: never misrounded" if bounded else "correct rounding"
    drawing.figure.supxlabel(
        f"Filled: every input. Hollow: a sample. Shaded: off the scale. Dashed: {dashed}.", fontsize=9
    )
    return drawing


def draw(record: Record) -> Iterator[Drawing]:
    rows = record.measured
    if len(rows) > FEW and all("callable" in row["params"] for row in rows):
        yield by_library(record, rows)
    elif len(rows) > FEW or (any(row["bounds"] for row in rows) and len(rows) > 2):
        yield catalogue(record, rows)
    by_binade = [row for row in rows if row["details"].get("binades")]
    families = grouped(by_binade, family_name)
    for family, members in list(families.items())[:FEW]:
        yield error_by_input(record, family, members)
    if 0 < len(binned := [row for row in rows if row["details"].get("histogram")]) <= FEW:
        yield histogram(record, binned)
    if timed := [
        row for row in rows if row["details"].get("calls_per_second") and row["max_ulp"] is not None
    ]:
        yield accuracy_against_speed(record, timed)
