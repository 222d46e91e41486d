"""The figures of the lu experiment."""

import math
import statistics
from collections.abc import Iterator
from typing import Any

from matplotlib.axes import Axes

from ulplab_plots.records import Record, Row, grouped, number, printable
from ulplab_plots.style import GREY, Drawing, Scale, canvas, label, series, side_legend

STRATEGIES = ("partial", "none", "rook", "complete", "tournament", "butterfly", "cusolver")
UNIT_ROUNDOFF = {"f32": 2.0**-24, "f64": 2.0**-53}
BREAKDOWN = "no solution"
PANELS = 3  # The matrices in one figure of growth.


def _rank(row: Row) -> int:
    return STRATEGIES.index(row["subject"]) if row["subject"] in STRATEGIES else len(STRATEGIES)


def _look(row: Row) -> dict[str, Any]:
    """Strategies often give the same figure, so their marks are hollow and nest."""
    return series(_rank(row)) | {
        "fillstyle": "none",
        "zorder": 3 - _rank(row) / 10,
        "markersize": 4.5 + 0.6 * _rank(row),
        "label": label(row["subject"]),
    }


def measure(row: Row, key: str) -> float:
    """Infinity where there is no solution."""
    details = row["details"]
    return number(details[key]) if details["status"] == "solved" and details[key] is not None else math.inf


def matrix_name(row: Row) -> str:
    params = row["params"]
    name = params["gen"] if "gen" in params else printable(params["input"], 40)
    return f"{name} {params['cond']:g}" if "cond" in params else str(name)


def _mark_failures(ax: Axes, places: list[float], heights: list[float], rows: list[Row]) -> None:
    failed = [(x, y) for x, y, row in zip(places, heights, rows, strict=True) if row["verdict"] == "fail"]
    if failed:
        ax.plot(
            *zip(*failed, strict=True),
            color="black",
            marker="x",
            markersize=11,
            markeredgewidth=0.8,
            linestyle="",
            label="breaks its bound, or is singular",
        )


def growth(record: Record, matrices: dict[str, list[Row]]) -> Drawing:
    rows = [row for members in matrices.values() for row in members]
    trials = max(row["params"].get("trial", 1) for row in rows)
    title = f"Growth against n, in {rows[0]['format']}" + (
        f": the median and the range of {trials} trials" if trials > 1 else ""
    )
    drawing, axes = canvas(record, "growth", title, (1, len(matrices)), sharey=True)
    scale = Scale([1.0, *(measure(row, "growth") for row in rows)], top=BREAKDOWN)
    for ax, (name, members) in zip(axes, matrices.items(), strict=True):
        for curve in grouped(members, lambda row: row["subject"]).values():
            orders = grouped(
                sorted(curve, key=lambda row: row["params"]["n"]), lambda row: row["params"]["n"]
            )
            places = [math.log2(n) for n in orders]
            values = [scale.each(measure(row, "growth") for row in tried) for tried in orders.values()]
            ax.plot(places, list(map(statistics.median_high, values)), **_look(curve[0]), linewidth=1)
            ax.fill_between(
                places,
                list(map(min, values)),
                list(map(max, values)),
                color=_look(curve[0])["color"],
                alpha=0.12,
                linewidth=0,
            )
        _mark_failures(
            ax,
            [math.log2(row["params"]["n"]) for row in members],
            scale.each(measure(row, "growth") for row in members),
            members,
        )
        sizes = sorted({row["params"]["n"] for row in members})
        sizes = sizes[:: math.ceil(len(sizes) * len(matrices) / 16)]
        ax.set_xticks([math.log2(n) for n in sizes], [str(n) for n in sizes])
        ax.set(title=name, xlabel="n, the order")
        scale.apply(ax, "growth, max|U| / max|A|" if ax is axes[0] else "")
    side_legend(axes)
    return drawing


def errors(record: Record, rows: list[Row], by_condition: bool) -> Drawing:
    against = "condition number" if by_condition else "matrix"
    drawing, axes = canvas(
        record,
        errors_name(record),
        f"Forward and backward error by strategy and {against}, in {rows[0]['format']}",
        (1, 2),
        5,
    )
    unit = UNIT_ROUNDOFF[rows[0]["format"]]
    conditions = Scale((number(row["details"]["condition"]) for row in rows), top="singular")
    matrices = list(grouped(rows, matrix_name))

    def place(row: Row) -> float:
        if by_condition:
            return conditions(number(row["details"]["condition"]))
        return matrices.index(matrix_name(row)) + (_rank(row) - 3) / 10

    for ax, kind in zip(axes, ("forward", "backward"), strict=True):
        key = f"{kind}_error"
        scale = Scale([unit, *(measure(row, key) for row in rows)], unit / 1e4, 1e4, BREAKDOWN)
        for members in grouped(rows, lambda row: row["subject"]).values():
            ax.plot(
                list(map(place, members)),
                scale.each(measure(row, key) for row in members),
                **_look(members[0]),
                linestyle="",
            )
        _mark_failures(ax, list(map(place, rows)), scale.each(measure(row, key) for row in rows), rows)
        ax.axhline(scale(unit), color=GREY, linestyle=":", linewidth=1, label="u, the unit roundoff")
        if by_condition and kind == "forward":
            ends = [conditions.low, min(conditions.high, scale.high - math.log10(unit))]
            ax.plot(
                ends,
                [end + math.log10(unit) for end in ends],
                color=GREY,
                linestyle="--",
                linewidth=1,
                label="condition times u",
            )
        scale.apply(ax, f"normwise {kind} error")
        if by_condition:
            singular = any(row["details"]["status"] == "singular" for row in rows)
            conditions.apply(ax, "condition number (1-norm)", vertical=False, ticks=5, margins=singular)
        else:
            ax.set_xticks(
                range(len(matrices)),
                matrices,
                rotation=30 if len(matrices) > 1 else 0,
                ha="right" if len(matrices) > 1 else "center",
            )
            ax.set_xlim(-0.6, len(matrices) - 0.4)
    side_legend(axes)
    return drawing


def cost(record: Record, rows: list[Row]) -> Drawing:
    first = rows[0]
    drawing, axes = canvas(
        record,
        "cost",
        f"What each remedy costs: {matrix_name(first)}, n = {first['params']['n']:,}, in {first['format']}",
        (1, 1 + ("refine" in first["params"])),
    )
    times = Scale(number(row["seconds"]) for row in rows)
    histories = [
        [
            number(step["forward_error"] or (0 if step["forward_error"] == 0 else "inf"))
            for step in row["details"].get("refinement", [])
        ]
        for row in rows
    ]
    scale = Scale(
        [measure(row, "forward_error") for row in rows]
        + [error for history in histories for error in history],
        0,
        1e4,
        BREAKDOWN,
    )
    for row, history in zip(rows, histories, strict=True):
        axes[-1].plot(
            times(number(row["seconds"])), scale(measure(row, "forward_error")), **_look(row), linestyle=""
        )
        if history:
            axes[0].plot(scale.each(history), **_look(row), linewidth=1)
    for ax in axes:
        scale.apply(ax, "normwise forward error")
    axes[0].set_xlabel("steps of refinement")
    axes[0].xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    times.apply(axes[-1], "time (seconds)", vertical=False, margins=False)
    side_legend(axes)
    return drawing


def sweeps(record: Record) -> list[tuple[str, list[Row]]]:
    """The matrices that were tried at several orders."""
    matrices = grouped(record.measured, matrix_name)
    return [(name, rows) for name, rows in matrices.items() if len({row["params"]["n"] for row in rows}) > 1]


def _by_condition(record: Record) -> bool:
    rows = record.measured
    if len({row["params"]["hash"] for row in rows}) == 1:
        return False
    return (
        bool(sweeps(record))
        or len(grouped(rows, matrix_name)) not in range(2, 9)
        or "cond" in rows[0]["params"]
    )


def errors_name(record: Record) -> str:
    return "by-condition" if _by_condition(record) else "by-matrix"


def draw(record: Record) -> Iterator[Drawing]:
    rows = record.measured
    if not rows:
        return
    swept = sweeps(record)
    for first in range(0, min(len(swept), 12), PANELS):
        yield growth(record, dict(swept[first : first + PANELS]))
    yield errors(record, rows, _by_condition(record))
    if len({row["params"]["hash"] for row in rows}) == 1:
        yield cost(record, rows)
