"""The figures of judge and compare."""

import math
from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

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
    if causes := row["details"].get("causes"):
        return printable(causes[0]["text"], 60)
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


def heat(record: Record, row: Row, index: int) -> Drawing:
    shape = [extent for extent in row["details"]["shape"] if extent > 1] or [1]
    cells = [[min(number(cell), 1e12) or math.nan for cell in line] for line in row["details"]["heat"]]
    title = f"Where {printable(row['subject'], 40)} fails\n{_cause(row)}"
    drawing, (ax,) = canvas(record, f"heat-{index}", title, height=4.5 if len(cells) > 1 else 2.2)
    most = max((cell for line in cells for cell in line if cell > 0), default=1)
    image = ax.imshow(
        cells,
        norm=LogNorm(1, max(10, most)),
        cmap="viridis_r",
        aspect="auto",
        interpolation="nearest",
        extent=(0, shape[-1], math.prod(shape[:-1]), 0),
    )
    ax.grid(visible=False)
    ax.set_xlabel("place along the last axis")
    ax.set_ylabel("row, over all other axes") if len(shape) > 1 else ax.set_yticks([])
    drawing.figure.colorbar(image, label="largest error over its limit; blank passes")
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
    """An older record has no L2 errors."""
    key, name = (
        ("relative_l2", "relative L2")
        if "relative_l2" in rows[0]["details"]
        else ("max_abs", "largest absolute")
    )
    rows = [row | row["details"] for row in rows]
    worst = sorted(rows, key=lambda row: -_error(row, row[key] or 0))[:MOST_TENSORS]
    title = f"The {len(worst)} tensors with the largest errors, of {len(rows):,}"
    drawing, axes = canvas(record, "tensors", title, (1, 2), 1.8 + 0.22 * len(worst), sharey=True)
    for ax, label, measure in zip(axes, (name, "largest ULP"), (key, "max_ulp"), strict=True):
        errors = [_error(row, row[measure]) for row in worst]
        scale = Scale(errors, top="NaN, ∞")
        ax.plot(scale.each(errors), range(len(worst)), linestyle="", **series(0))
        scale.apply(ax, f"{label} error", vertical=False, ticks=4)
    _named_lines(axes[0], [printable(row["subject"], 50) for row in worst])
    return drawing


def draw_judged(record: Record) -> Iterator[Drawing]:
    for rows in grouped((row for row in record.measured if row["count"]), lambda row: row["format"]).values():
        yield diagnosis(record, rows[:MOST_OUTPUTS])
    mapped = [
        (k, row) for k, row in enumerate(record.measured) if row["details"].get("heat") and row["count"] > 1
    ]
    for index, row in mapped[:MOST_OUTPUTS]:
        yield heat(record, row, index)


def draw_compared(record: Record) -> Iterator[Drawing]:
    rows = record.measured
    if rows:
        yield tensors(record, rows) if len(rows) > 1 else histogram(record, rows[0])
