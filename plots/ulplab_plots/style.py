"""What all figures share: colours, titles, and an axis with room for zero and infinity."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ulplab_plots.records import Record, printable

# Okabe and Ito's, less the yellow. Each series has its own marker too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vP<>pXh"
GREY = "#666666"
ALARM = COLOURS[1]

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A user's $ is a dollar sign.
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.fontsize": 8,
    "legend.framealpha": 0.9,
    "lines.markersize": 5,
    "svg.hashsalt": "ulplab",
}


class Picture(Figure):
    """A figure that shows in a notebook, though pyplot does not know of it."""

    def rendered(self, kind: str) -> bytes:
        buffer = io.BytesIO()
        with warnings.catch_warnings(), mpl.rc_context(STYLE):
            warnings.filterwarnings(
                "ignore", "Glyph .* missing"
            )  # The report's tables have the name in full.
            self.savefig(
                buffer, format=kind, dpi=104, metadata={"Date": None} if kind == "svg" else {"Software": None}
            )
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.rendered("png")


@dataclass(frozen=True)
class Drawing:
    name: str
    title: str
    figure: Picture


def series(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def label(text: object, most: int = 60) -> str:
    """A legend would leave out a label that starts with an underscore, as __sinf does."""
    return " " + printable(text, most)


def canvas(
    record: Record, name: str, title: str, shape: tuple[int, int] = (1, 1), height: float = 4.6, **layout: Any
) -> tuple[Drawing, list[Axes]]:
    title = printable(title)
    figure = Picture(figsize=(10, height), layout="constrained")
    figure.suptitle(
        f"{textwrap.fill(title, 110)}\n{record.origin}",
        color=ALARM if record.recorded else "black",
        fontsize=11,
    )
    return Drawing(name, title, figure), list(figure.subplots(*shape, squeeze=False, **layout).flat)


def side_legend(axes: list[Axes]) -> None:
    """One entry for each label of these axes, to the right of the last."""
    entries = {
        text: handle for ax in axes for handle, text in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    if entries:
        axes[-1].legend(
            list(entries.values()), list(entries), loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False
        )


def power(base: int, exponent: int) -> str:
    return (
        "1"
        if exponent == 0
        else str(base) + str(exponent).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    )


class Scale:
    """A logarithmic scale, with shaded margins for zero, for what is off the scale, and for infinity."""

    def __init__(
        self,
        values: Iterable[float],
        floor: float = 0,
        ceiling: float = math.inf,
        top: str = "∞",
        room: float = 1 / 12,
    ) -> None:
        finite = [value for value in values if 0 < value < math.inf] or [1.0]
        self.low = math.floor(math.log10(min(max(min(finite), floor), ceiling)))
        self.high = max(self.low + 1, math.ceil(math.log10(min(max(finite), ceiling))))
        self.gap = (self.high - self.low) * room
        self.below = any(math.log10(value) < self.low for value in finite)
        self.above = any(math.log10(value) > self.high for value in finite)
        self.zero = self.low - self.gap * (1 + self.below)
        self.infinity = self.high + self.gap * (1 + self.above)
        self.top = top

    def __call__(self, value: float) -> float:
        if math.isnan(value):
            return value
        if value <= 0 or value == math.inf:
            return self.zero if value <= 0 else self.infinity
        place = math.log10(value)
        # A curve that the scale was not made for, such as a growing bound, stops where it leaves it.
        if place < self.low:
            return self.low - self.gap if self.below else math.nan
        if place > self.high:
            return self.high + self.gap if self.above else math.nan
        return place

    def each(self, values: Iterable[float]) -> list[float]:
        return [self(value) for value in values]

    def apply(
        self, ax: Axes, title: str, vertical: bool = True, ticks: int = 7, margins: bool = True
    ) -> None:
        steps = MaxNLocator(ticks, integer=True, min_n_ticks=1).tick_values(self.low, self.high)
        marks = {float(step): power(10, int(step)) for step in steps if self.low <= step <= self.high}
        if self.high - self.low == 1:
            marks |= {
                self.low + math.log10(k): f"{k}·{power(10, self.low)}".removesuffix("·1") for k in (2, 5)
            }
        limits = (self.low - self.gap / 2, self.high + self.gap / 2)
        if margins:
            marks |= {self.zero: "0", self.infinity: self.top}
            marks |= {self.low - self.gap: "smaller"} if self.below else {}
            marks |= {self.high + self.gap: "larger"} if self.above else {}
            edges = (self.zero - self.gap / 2, self.infinity + self.gap / 2)
            for edge, limit in zip(edges, limits, strict=True):
                (ax.axhspan if vertical else ax.axvspan)(edge, limit, color="#f0f0f0", zorder=0, linewidth=0)
            limits = edges
        axis = ax.yaxis if vertical else ax.xaxis
        axis.set_ticks(list(marks), list(marks.values()))
        axis.set_label_text(title)
        (ax.set_ylim if vertical else ax.set_xlim)(*limits)
