"""The figures of the ieee experiment."""

import math
from collections.abc import Iterator

from matplotlib.ticker import FuncFormatter, MaxNLocator

from ulplab_plots.records import Record, Row, grouped, number, printable
from ulplab_plots.style import COLOURS, Drawing, Scale, canvas, label, power, series, side_legend

REACH = 160  # The exponents that are shown, which hold every format but f64.


def formats(record: Record, rows: list[Row]) -> Drawing:
    drawing, (ranges, spacing) = canvas(
        record, "formats", "Range and spacing of the formats, from their parameters", (2, 1), 7.6
    )
    for line, row in enumerate(rows):
        details = row["details"]
        least = number(details["min_subnormal"] or details["min_normal"])
        low, normal, high = (
            math.log2(value) for value in (least, number(details["min_normal"]), number(details["max"]))
        )
        ranges.barh(line, high - normal, left=normal, color=COLOURS[0], height=0.6, label="normal")
        ranges.barh(
            line,
            normal - low,
            left=low,
            color=COLOURS[4],
            height=0.6,
            hatch="////",
            edgecolor="white",
            linewidth=0,
            label="subnormal",
        )
        text = f"{least:.3g} to {number(details['max']):.5g}, precision {details['precision']}"
        if high > 100:
            ranges.text(
                0,
                line,
                text + (" (off the scale)" if high > REACH else ""),
                color="white",
                ha="center",
                va="center",
                fontsize=8,
            )
        else:
            ranges.text(high + 3, line, text, va="center", fontsize=8)
        if details["bits"] < 8 or (row["format"].endswith(("fnuz", "m0")) and len(rows) > 1):
            continue
        places = [place / 8 for place in range(-240, 241) if low <= place / 8 <= high]
        gaps = [
            max(math.floor(place), details["emin"]) - details["fraction_bits"] - place for place in places
        ]
        spacing.plot(
            places, gaps, **series(line), markevery=(3 * line, 40), linewidth=1, label=label(row["format"])
        )
    ranges.set_yticks(range(len(rows)), [printable(row["format"]) for row in rows])
    ranges.set(xlim=(-REACH, REACH), ylim=(len(rows) - 0.4, -0.6), xlabel="|x|")
    spacing.set(xlabel="|x|", ylabel="gap to the next value, over |x|")
    for axis in (ranges.xaxis, spacing.xaxis, spacing.yaxis):
        axis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 4, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda place, _: power(2, round(place))))
    side_legend([ranges])
    side_legend([spacing])
    return drawing


def approximations(record: Record, rows: list[Row]) -> Drawing:
    drawing, axes = canvas(
        record, "approximations", "Error against polynomial terms and Newton steps, in f32", (1, 2)
    )
    panels = (
        ("terms", "terms of the polynomial", "absolute error"),
        ("steps", "Newton steps", "relative error"),
    )
    for ax, (work, title, unit) in zip(axes, panels, strict=True):
        members = [row for row in rows if work in row["params"]]
        # A user's own bound may be in another measure, and takes the proven one's place.
        own = any(row["bounds"][0]["source"].startswith("--") for row in members)
        errors = {id(row): number(row["max_abs"] if own else row["bounds"][0]["observed"]) for row in members}
        limits = {id(row): math.nan if own else number(row["bounds"][0]["limit"]) for row in members}
        scale = Scale([*errors.values(), *limits.values()])
        for index, (subject, curve) in enumerate(grouped(members, lambda row: row["subject"]).items()):
            amounts = [row["params"][work] for row in curve]
            ax.plot(
                amounts, scale.each(errors[id(row)] for row in curve), **series(index), label=label(subject)
            )
            ax.plot(
                amounts,
                scale.each(limits[id(row)] for row in curve),
                color=series(index)["color"],
                linestyle="--",
                linewidth=1,
                label="its bound",
            )
        scale.apply(ax, "largest " + ("absolute error" if own else unit))
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set_xlabel(title)
        if members:
            ax.legend(loc="upper right")
    return drawing


def draw(record: Record) -> Iterator[Drawing]:
    if rows := [row for row in record.measured if row["subject"] == "format"]:
        yield formats(record, rows)
    if rows := [row for row in record.measured if row["params"].keys() & {"terms", "steps"}]:
        yield approximations(record, rows)
