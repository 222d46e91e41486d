"""The figure of the quantize experiment."""

import math
from collections.abc import Iterator

from ulplab_plots.records import Record, Row, number, printable
from ulplab_plots.style import Drawing, Scale, canvas, series, side_legend


def way_name(row: Row) -> str:
    return printable(f"{row['subject']}, {row['params'].get('rule', 'yours')}", 40)


def data_name(row: Row) -> str:
    return printable(row["params"].get("checkpoint") or row["params"]["input"], 50)


def _errors(row: Row) -> dict[str, float]:
    details = row["details"]
    found = {"all values": details["relative_l2"]}
    if "worst_tensors" in details:
        found["the worst tensor"] = details["worst_tensors"][0]["relative_l2"]
    if product := details.get("product_error"):
        found |= {"the product": product["weights"], "with its activations": product["both"]}
    return {name: number(error) for name, error in found.items()}


def draw(record: Record) -> Iterator[Drawing]:
    rows = record.measured
    if not rows:
        return
    title = f"What each scheme costs: {data_name(rows[0])}"
    drawing, (left, right) = canvas(
        record, "schemes", title, (1, 2), 2 + 0.2 * len(rows), sharey=True, width_ratios=[3, 2]
    )
    places = range(len(rows))
    sizes = [error for row in rows for error in _errors(row).values()]
    errors = Scale(sizes)
    for index, name in enumerate(_errors(rows[0])):
        left.plot(errors.each(_errors(row)[name] for row in rows), places, **series(index), ls="", label=name)
    kinds = ("clipped", "flushed")
    shares = Scale((number(row["details"][f"{kind}_share"]) for row in rows for kind in kinds), top="")
    for index, kind in enumerate(kinds, 4):
        values = shares.each(number(row["details"][f"{kind}_share"]) for row in rows)
        right.plot(values, places, **series(index), ls="", label=kind)
    errors.apply(left, "relative L2 error", vertical=False, margins=bool({0, math.inf} & set(sizes)))
    shares.apply(right, "share of the values", vertical=False, ticks=4)
    left.set_yticks(places, [f"{way_name(row)}: {number(row['details']['bits']):.2f} bits" for row in rows])
    left.set_ylim(len(rows) - 0.4, -0.6)
    side_legend([left, right])
    yield drawing
