"""Tensors in 8 bits or fewer."""

from ulplab_plots.chapters.statement import Chapter, Statement, each
from ulplab_plots.prose import code, figure
from ulplab_plots.quantize_figures import data_name, way_name
from ulplab_plots.records import Record, Row, grouped, number, printable


def _error(row: Row) -> float:
    return number(row["details"]["relative_l2"])


def _own(record: Record, row: Row) -> Statement:
    departures = [printable(departure["text"], 300) for departure in row["details"]["departures"]]
    outcome = {"pass": "follows", "fail": "departs from"}.get(
        row["bounds"][-1]["verdict"], "could not be held to"
    )
    text = f"Your quantiser {outcome} {code(row['subject'])}, on {code(data_name(row))}."
    return Statement(record, text, weight=(1, row["count"]), items=departures)


def _schemes(record: Record) -> Statement | None:
    if record.measured and "departures" in record.measured[0]["details"]:
        return _own(record, record.measured[0])
    if not (rows := [row for row in record.measured if _error(row) >= 0]):
        return None
    by_width = grouped(rows, lambda row: {"e2m1": 4, "e2m3": 6, "e3m2": 6}.get(row["format"], 8))
    best = {bits: min(own, key=_error) for bits, own in by_width.items()}
    parts = [
        f"{figure(_error(row))} in {bits} bits, with {code(way_name(row))}" for bits, row in best.items()
    ]
    text = f"For {code(data_name(rows[0]))}, the least relative L2 error is {'; '.join(parts)}."
    return Statement(record, text, "schemes", (0, rows[0]["count"]))


def chapter(records: list[Record]) -> Chapter:
    return Chapter("Quantisation", "What do 8 bits or fewer cost?", each(records, _schemes))
