"""The figures of judge and compare."""

import math
from collections.abc import Iterator

from matplotlib.axes import Axes

from ulplab_plots.records import Record, Row, grouped, number, printable
from ulplab_plots.style import ALARM, COLOURS, GREY, Drawing, Scale, canvas, series, side_legend

MOST_OUTPUTS = 12
MOST_TENSORS = 30


def _named_lines(ax: Axes, names: list[str]) -> None:
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.4, -0.6)


def _error(row: Row, figure: float | str | None) -> float:
    return math.inf if row["special_mismatches"] else number(figure)


def _cause(row: Row) -> str:
    matches = row["details"]["matches"]
    return (
        f"same {matches[0]['kind']}: {printable(matches[0]['name'], 50)}" if matches else "no replay matches"
    )


def diagnosis(record: Record, rows: list[Row]) -> Drawing:
    details = rows[0]["details"]
    honest, planted = details["honest"], details["planted"]
    names = [f"{printable(row['subject'], 40)}\n{_cause(row)}" for row in rows]
    names += [printable(replay["name"], 60) for replay in honest + planted]
    title = f"Who is wrong, and why: {rows[0]['params']['op']} in {rows[0]['format']}"
    drawing, (ax,) = canvas(record, f"diagnosis-{rows[0]['format']}", title, height=1.6 + 0.36 * len(names))
    own = [_error(row, row["details"]["honest_share"]) for row in rows]
    replayed = [number(replay["share"]) for replay in honest + planted]
    # Where each output's errors, scaled up or down together, would first meet the proven bound.
    proven = [
        number(row["details"]["honest_share"]) / share
        if (share := number(row["details"]["proven_share"]))
        else math.nan
        for row in rows
    ]
    scale = Scale([1, *own, *replayed, *proven], 1e-4, 1e12, "NaN, ∞", 1 / 7)
    kinds = ["output that fails" if row["verdict"] == "fail" else "output that passes" for row in rows]
    kinds += ["conforming recipe"] * len(honest) + ["planted bug"] * len(planted)
    looks = {
        "output that fails": series(1) | {"markersize": 9},
        "output that passes": series(0) | {"markersize": 9},
        "conforming recipe": series(2),
        "planted bug": series(3),
    }
    for kind, look in looks.items():
        if lines := [line for line, other in enumerate(kinds) if other == kind]:
            ax.plot(
                scale.each((own + replayed)[line] for line in lines), lines, linestyle="", label=kind, **look
            )
    ax.axvline(scale(1), color=GREY, linestyle="--", linewidth=1, label="allowed")
    ax.plot(scale.each(proven), range(len(rows)), "|", color="black", markersize=16, label="proven bound")
    scale.apply(ax, "error over what is allowed, at the worst element", vertical=False)
    _named_lines(ax, names)
    side_legend([ax])
    return drawing


def histogram(record: Record, row: Row) -> Drawing:
    title = (
        f"{printable(row['subject'], 60)} against {printable(row['params']['input'], 60)}, in {row['format']}"
    )
    bins = row["details"]["histogram"]
    names = [f"{number(part['from']):.4g} to {number(part['to']):.4g}".replace("inf", "∞") for part in bins]
    counts = [part["count"] for part in bins]
    colours = [COLOURS[0] if number(part["to"]) <= 0.5 else COLOURS[4] for part in bins]
    if row["special_mismatches"]:
        names, counts, colours = [*names, "NaN or ∞"], [*counts, row["special_mismatches"]], [*colours, ALARM]
    drawing, (ax,) = canvas(record, "histogram", title, height=1.8 + 0.2 * len(names))
    scale = Scale([0.5, *counts])
    bars = ax.barh(
        range(len(names)), [place - scale.low for place in scale.each(counts)], left=scale.low, color=colours
    )
    ax.bar_label(bars, [f"{count:,}" for count in counts], padding=3, fontsize=8)
    scale.apply(ax, "elements", vertical=False, margins=False)
    _named_lines(ax, names)
    ax.set_ylabel("ULP error")
    return drawing


def tensors(record: Record, rows: list[Row]) -> Drawing:
    worst = sorted(rows, key=lambda row: -_error(row, row["max_ulp"]))[:MOST_TENSORS]
    title = f"The {len(worst)} tensors with the largest errors, of {len(rows):,}"
    drawing, axes = canvas(record, "tensors", title, (1, 2), 1.8 + 0.22 * len(worst), sharey=True)
    for ax, key, name in zip(axes, ("max_ulp", "max_abs"), ("ULP", "absolute"), strict=True):
        errors = [_error(row, row[key]) for row in worst]
        scale = Scale(errors, top="NaN, ∞")
        ax.plot(scale.each(errors), range(len(worst)), linestyle="", **series(0))
        scale.apply(ax, f"largest {name} error", vertical=False, ticks=4)
    _named_lines(axes[0], [printable(row["subject"], 50) for row in worst])
    return drawing


def draw_judged(record: Record) -> Iterator[Drawing]:
    for rows in grouped((row for row in record.measured if row["count"]), lambda row: row["format"]).values():
        yield diagnosis(record, rows[:MOST_OUTPUTS])


def draw_compared(record: Record) -> Iterator[Drawing]:
    rows = record.measured
    if rows:
        yield tensors(record, rows) if len(rows) > 1 else histogram(record, rows[0])
