"""The figures of the matmul experiment."""

import math
from collections.abc import Iterator

from ulplab_plots.records import Record, Row, grouped, number, printable
from ulplab_plots.style import ALARM, COLOURS, GREY, Drawing, Scale, canvas, series, side_legend

PARTS = (("input", "rounding the inputs"), ("accumulation", "accumulating"))
SHARE = "largest error / Σ|a||b|"
MOST_SWEEPS = 4


def is_model(row: Row) -> bool:
    return bool(row["subject"].startswith(("v100", "a100", "ada", "h100", "b200")))


def relative_error(row: Row, part: str) -> float:
    if row["special_mismatches"]:
        return math.inf
    return number((row["details"][part] or {}).get("max_relative"))


def _limit(row: Row) -> float:
    return next(
        (number(bound["limit"]) for bound in row["bounds"] if bound["measure"] == "accumulation"), math.nan
    )


def data_name(row: Row) -> str:
    params = row["params"]
    source = (
        f"{params['gen']} data"
        if "gen" in params
        else " times ".join(printable(params[key], 50) for key in ("input", "input2"))
    )
    return f"{source} in {params['stored']}, m = {params['m']:,}, n = {params['n']:,}"


def against_length(record: Record, rows: list[Row]) -> Drawing:
    modes = grouped(sorted(rows, key=lambda row: row["params"]["k"]), lambda row: row["subject"])
    columns = min(5, len(modes))
    lines = math.ceil(len(modes) / columns)
    title = f"Error against k: {data_name(rows[0])}"
    drawing, axes = canvas(
        record, "length", title, (lines, columns), 1.6 + 2.1 * lines, sharex=True, sharey=True
    )
    errors = Scale(
        [value for row in rows for value in (_limit(row), *(relative_error(row, part) for part, _ in PARTS))],
        1e-18,
        1,
        "overflow",
        1 / 9,
    )
    lengths = Scale(row["params"]["k"] for row in rows)
    for ax, (mode, members) in zip(axes, modes.items(), strict=False):
        places = lengths.each(row["params"]["k"] for row in members)
        ax.plot(
            places,
            errors.each(map(_limit, members)),
            color=GREY,
            linestyle="--",
            linewidth=1,
            label="bound on accumulating",
        )
        for index, (part, name) in enumerate(PARTS):
            ax.plot(
                places,
                errors.each(relative_error(row, part) for row in members),
                **series(index),
                markersize=3.5,
                linewidth=1,
                label=name,
            )
        ax.set_title(
            printable(mode, 30), color=ALARM if any(row["verdict"] == "fail" for row in members) else "black"
        )
        errors.apply(ax, "", ticks=6)
        lengths.apply(ax, "", vertical=False, ticks=3, margins=False)
        ax.tick_params(labelsize=8, labelbottom=True)
    for ax in axes[len(modes) :]:
        ax.set_visible(False)
    drawing.figure.supylabel(SHARE, fontsize=9)
    drawing.figure.legend(*axes[0].get_legend_handles_labels(), loc="lower right", ncols=3, frameon=False)
    drawing.figure.supxlabel("k, the inner dimension", fontsize=9, x=0.25)
    return drawing


def parts(record: Record, rows: list[Row]) -> Drawing:
    title = f"Where each mode's error comes from: {data_name(rows[0])}, k = {rows[0]['params']['k']:,}"
    drawing, (left, right) = canvas(
        record, "parts", title, (1, 2), 2 + 0.24 * len(rows), sharey=True, width_ratios=[3, 1]
    )
    errors = Scale((relative_error(row, part) for row in rows for part, _ in PARTS), 1e-18, 1, "overflow")
    for index, (part, name) in enumerate(PARTS):
        left.plot(
            errors.each(relative_error(row, part) for row in rows),
            range(len(rows)),
            **series(index),
            markersize=8 - 3 * index,
            linestyle="",
            label=name,
        )
    # The model's speed is not that of any unit.
    speeds = [math.nan if is_model(row) else number(row["details"]["tflops"]) for row in rows]
    scale = Scale(speeds)
    right.plot(scale.each(speeds), range(len(rows)), color=COLOURS[2], marker="D", linestyle="")
    errors.apply(left, SHARE, vertical=False)
    scale.apply(right, "speed (TFLOP/s)", vertical=False, ticks=3, margins=False)
    left.set_yticks(range(len(rows)), [printable(row["subject"], 30) for row in rows])
    left.set_ylim(len(rows) - 0.4, -0.6)
    side_legend([left, right])
    return drawing


def _products(record: Record) -> list[Row]:
    return [row for row in record.measured if "probe" not in row["params"]]


def sweeps(record: Record) -> list[list[Row]]:
    groups = grouped(_products(record), data_name).values()
    return [rows for rows in groups if len({row["params"]["k"] for row in rows}) > 1]


def last_product(record: Record) -> list[Row]:
    products = grouped(_products(record), lambda row: (data_name(row), row["params"]["k"]))
    return next(reversed(products.values()), [])


def draw(record: Record) -> Iterator[Drawing]:
    for sweep in sweeps(record)[:MOST_SWEEPS]:
        yield against_length(record, sweep)
    if rows := last_product(record):
        yield parts(record, rows)
