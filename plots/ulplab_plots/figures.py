"""A record's figures."""

from collections.abc import Callable, Iterator

import matplotlib as mpl

from ulplab_plots import (
    blame_figures,
    ieee_figures,
    judge_figures,
    lu_figures,
    math_figures,
    matmul_figures,
    quantize_figures,
    sum_figures,
)
from ulplab_plots.records import Record
from ulplab_plots.style import STYLE, Drawing

FIGURES: dict[str, Callable[[Record], Iterator[Drawing]]] = {
    "math": math_figures.draw,
    "sum": sum_figures.draw,
    "ieee": ieee_figures.draw,
    "lu": lu_figures.draw,
    "matmul": matmul_figures.draw,
    "judge": judge_figures.draw_judged,
    "compare": judge_figures.draw_compared,
    "blame": blame_figures.draw,
    "quantize": quantize_figures.draw,
}


def drawings(record: Record) -> list[Drawing]:
    """The settings of the caller's own plots stay as they are."""
    with mpl.rc_context(STYLE):
        return list(FIGURES[record.experiment](record)) if record.experiment in FIGURES else []
