"""The figures of the sum experiment."""

import math
from collections.abc import Callable, Iterator

from ulplab_plots.records import Record, Row, grouped, number, printable
from ulplab_plots.style import ALARM, COLOURS, GREY, Drawing, Scale, canvas, label, series, side_legend

MOST_CURVES = 8
AXES: dict[str, tuple[str, Callable[[Row], float]]] = {
    "n": ("n, the number of values", lambda row: float(row["params"]["n"])),
    "cond": ("the condition number", lambda row: number(row["details"]["condition"])),
}


def data_name(row: Row) -> str:
    params = row["params"]
    source = f"{params['gen']} data" if "gen" in params else printable(params["input"], 50)
    wider = f", accumulated in {params['accumulate']}" if "accumulate" in params else ""
    return f"{params['op']} of {source} in {row['format']}{wider}"


def _error_and_bound(row: Row) -> tuple[float, float]:
    """Both relative to the exact result; for a scan, absolute, at the prefix that is nearest its bound."""
    bound: Row = next((bound for bound in row["bounds"] if bound["measure"] == "abs"), {})
    error, limit = number(bound.get("observed", row["max_abs"])), number(bound.get("limit"))
    if row["special_mismatches"]:
        return math.inf, math.nan
    if row["params"]["op"] == "scan" or row["worst"] is None:
        return error, limit
    size = abs(number(row["worst"]["exact"]))
    return (error / size, limit / size) if size else (math.inf if error else 0, math.inf)


def curves(
    record: Record, name: str, rows: list[Row], axis: str, position: Callable[[Row], float]
) -> Drawing:
    algorithms = grouped(sorted(rows, key=position), lambda row: row["subject"])
    columns = min(4, len(algorithms))
    lines = math.ceil(len(algorithms) / columns)
    title = f"Error against {axis}, with the proven bounds: {data_name(rows[0])}"
    drawing, axes = canvas(record, name, title, (lines, columns), 1.6 + 1.9 * lines, sharex=True, sharey=True)
    errors = Scale(
        [value for row in rows for value in _error_and_bound(row)],
        1e-22,
        1e10 if rows[0]["params"]["op"] != "scan" else math.inf,
        room=1 / 7,
    )
    places = Scale(map(position, rows))
    for ax, (subject, members) in zip(axes, algorithms.items(), strict=False):
        xs = places.each(map(position, members))
        measured, bounds = zip(*map(_error_and_bound, members), strict=True)
        ax.plot(xs, errors.each(bounds), color=GREY, linestyle="--", linewidth=1)
        ax.plot(xs, errors.each(measured), color=COLOURS[0], marker="o", markersize=3.5, linewidth=1)
        for x, error, row in zip(xs, measured, members, strict=True):
            if row["verdict"] == "fail":
                ax.plot(x, errors(error), color=ALARM, marker="X", markersize=8)
        ax.set_title(printable(subject, 30))
        errors.apply(ax, "", ticks=4)
        places.apply(ax, "", vertical=False, ticks=4, margins=math.inf in map(position, rows))
        ax.tick_params(labelsize=8, labelbottom=True)
    for ax in axes[len(algorithms) :]:
        ax.set_visible(False)
    drawing.figure.supylabel(
        "absolute error" if rows[0]["params"]["op"] == "scan" else "relative error", fontsize=9
    )
    drawing.figure.supxlabel(f"{axis}\nDots: measured. Dashed: the bound. A cross breaks it.", fontsize=9)
    return drawing


def error_against_time(record: Record, rows: list[Row]) -> Drawing:
    title = f"Error against time: {data_name(rows[0])}, n = {rows[0]['params']['n']:,}"
    drawing, (ax,) = canvas(record, "time", title)
    values = [math.inf if row["special_mismatches"] else number(row["max_ulp"]) for row in rows]
    errors = Scale([*values, 0.5], 1e-4, 1e16, "overflow")
    times = Scale(number(row["seconds"]) for row in rows)
    for index, (row, value) in enumerate(zip(rows, values, strict=True)):
        # Hollow marks of several sizes stay visible where algorithms coincide.
        ax.plot(
            times(number(row["seconds"])),
            errors(value),
            **series(index),
            markersize=7 + 2 * (index % 3),
            markeredgewidth=1.5,
            fillstyle="none",
            linestyle="",
            label=label(row["subject"]),
        )
    ax.axhline(errors(0.5), color=GREY, linestyle="--", linewidth=1, label="½ ULP: correct rounding")
    errors.apply(ax, "error (ULP)")
    times.apply(ax, "time (seconds)", vertical=False, margins=any(row["seconds"] == 0 for row in rows))
    side_legend([ax])
    return drawing


def spread(record: Record, rows: list[Row]) -> Drawing:
    varied = "orders of the input" if "shuffle" in rows[0]["params"] else "repeated runs"
    title = f"Spread over {varied}: {data_name(rows[0])}, n = {rows[0]['params']['n']:,}"
    drawing, axes = canvas(record, "spread", title, (len(rows), 1), 1.5 + 1.1 * len(rows), sharex=True)
    for index, (ax, row) in enumerate(zip(axes, rows, strict=True)):
        runs = row["details"]["spread"]
        colour = series(index)["color"]
        # A bar stands for the runs in one of the equal parts from the lowest result to the highest.
        parts = runs.get("histogram", [])
        for part in parts:
            low, high = number(part["from"]), number(part["to"])
            ax.bar(
                low,
                part["runs"],
                high - low,
                align="edge",
                color=colour,
                edgecolor=colour,
                linewidth=2 * (low == high),
            )
        ax.axvline(0, color=GREY, linestyle="--", linewidth=1)
        hidden = runs["runs"] - sum(part["runs"] for part in parts)
        title = f"{row['subject']}: {runs['distinct']} distinct in {runs['runs']} runs"
        ax.set_title(
            printable(title + (f"; {hidden} are off the scale, as not finite" if hidden else "")), loc="left"
        )
        ax.set(ylabel="runs", ylim=(0, None))
        ax.yaxis.get_major_locator().set_params(integer=True, nbins=3)  # type: ignore[call-arg]
    axes[-1].set_xlabel("signed error (ULP). Dashed: the exact result.")
    return drawing


def _results(record: Record) -> list[Row]:
    return [row for row in record.measured if row["worst"] is not None]


def sweeps(record: Record, varied: str) -> list[list[Row]]:
    """The groups of rows whose inputs differ in only this one of "n" and "cond"."""
    fixed = "cond" if varied == "n" else "n"
    groups = grouped(_results(record), lambda row: (data_name(row), row["params"].get(fixed)))
    return [rows for rows in groups.values() if len({row["params"].get(varied) for row in rows}) > 1]


def last_input(record: Record) -> list[Row]:
    inputs = grouped(_results(record), lambda row: (row["params"]["n"], row["params"]["hash"]))
    return next(reversed(inputs.values()), [])


def draw(record: Record) -> Iterator[Drawing]:
    for varied, (axis, position) in AXES.items():
        for rows in sweeps(record, varied)[:MOST_CURVES]:
            yield curves(record, f"against-{varied}", rows, axis, position)
    if rows := last_input(record):
        yield error_against_time(record, rows)
        if repeated := [row for row in rows if "spread" in row["details"]]:
            yield spread(record, repeated)
