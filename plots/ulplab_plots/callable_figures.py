"""The figure of many callables, such as the functions of several libraries."""

import math

from matplotlib.colors import LogNorm

from ulplab_plots.records import Record, Row, grouped, number, printable
from ulplab_plots.style import Drawing, canvas

DARKEST = 1024  # In ULP. Beyond it the figure itself says more than a colour can.


def function_of(row: Row) -> str:
    return str(row["subject"].rpartition(".")[2])


def column_of(row: Row) -> tuple[str, str]:
    return row["format"], row["details"]["implementation"].split()[0]


def error_text(row: Row) -> str:
    """With a star if a finite truth, or a limit, came out infinite or NaN, or the other way round."""
    error = number(row["max_ulp"])
    text = (
        "-" if math.isnan(error) else f"{error:.3g}" if error < 999.5 else f"{error:.1e}".replace("e+0", "e")
    )
    return text.replace("e+", "e") + ("*" if row["special_mismatches"] else "")


def by_library(record: Record, rows: list[Row]) -> Drawing:
    functions, columns = list(grouped(rows, function_of)), sorted(grouped(rows, column_of), reverse=True)
    title = "The largest ULP error of each function (* some results are wrongly ∞ or NaN)"
    drawing, (ax,) = canvas(record, "functions", title, height=1.6 + 0.3 * len(functions))
    errors = [[math.nan] * len(columns) for _ in functions]
    for row in rows:
        x, y = columns.index(column_of(row)), functions.index(function_of(row))
        errors[y][x] = min(max(number(row["max_ulp"]), 0.5), DARKEST)
        text = "≥" * (not row["exhaustive"]) + error_text(row)
        ax.text(x, y, text, ha="center", va="center", color="white" if errors[y][x] > 50 else "black")
    image = ax.imshow(errors, norm=LogNorm(0.5, DARKEST), cmap="YlOrBr", aspect="auto")
    ax.set_xticks(
        range(len(columns)), [f"{printable(name, 12)}\n{printable(kind, 8)}" for kind, name in columns]
    )
    ax.set_yticks(range(len(functions)), [printable(name, 24) for name in functions])
    ax.grid(visible=False)
    drawing.figure.colorbar(image, ax=ax, extend="max", label="max ULP error", format="%g")
    return drawing
