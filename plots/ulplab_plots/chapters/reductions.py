"""Sums, and the other reductions."""

import math

from ulplab_plots.chapters.statement import Chapter, Statement, best
from ulplab_plots.prose import bounds_kept, code, counted, figure, listed, ulp_error, ulps
from ulplab_plots.records import Record, Row, grouped, number, printable
from ulplab_plots.sum_figures import AXES, data_name, last_input, sweeps

LANDMARKS = ("sequential", "tree", "kahan")


def _error(row: Row) -> str:
    return f"{ulps(row)} with {code(row['subject'])}"


def _input(row: Row) -> str:
    return f"the {printable(data_name(row))}, n = {row['params']['n']:,}"


def _price(rows: list[Row]) -> str:
    def seconds(row: Row) -> float:
        return number(row["seconds"])

    fastest = min(rows, key=seconds)
    right = min((row for row in rows if ulp_error(row) <= 0.5), key=seconds, default=None)
    if right is None or not seconds(fastest) > 0 or all(ulp_error(row) <= 0.5 for row in rows):
        return ""
    if right is fastest:
        return f" The fastest, {code(right['subject'])}, is within half a ULP."
    return (
        f" The fastest within half a ULP, {code(right['subject'])}, takes "
        f"{figure(seconds(right) / seconds(fastest))} times as long as the fastest of all, "
        f"{code(fastest['subject'])}."
    )


def _orders(record: Record) -> Statement | None:
    rows = sorted((row for row in last_input(record) if not math.isnan(ulp_error(row))), key=ulp_error)
    if not rows:
        return None
    least, most = rows[0], rows[-1]
    error = "the error" if most["count"] == 1 else f"the largest error of {most['count']:,} results"
    aside = _price(rows)
    if len(rows) == 1:
        answer = f"{error} is {_error(most)}."
    elif ulp_error(least) == ulp_error(most):
        answer = f"{error} is {ulps(most)} with each of {len(rows)} algorithms."
    else:
        answer = f"{error} of {len(rows)} algorithms" if most["count"] == 1 else error
        answer += f" runs from {_error(least)} to {_error(most)}."
        if between := [row for row in rows[1:-1] if row["subject"] in LANDMARKS]:
            aside = f"It is {listed(map(_error, between))}.{aside}"
    # One input chosen for its own sake says more than the far end of a sweep.
    alone = len(rows) == len(record.measured)
    weight = (len(rows) > 1, alone, "spread" not in most["details"], most["params"]["n"])
    return Statement(record, f"In {_input(most)}, {answer}", "time", weight, aside)


def _sweep(record: Record) -> Statement | None:
    for varied, (_, position) in AXES.items():
        for rows in sweeps(record, varied)[:1]:
            low, high = min(map(position, rows)), max(map(position, rows))
            first, last = (
                max((row for row in rows if position(row) == end), key=ulp_error) for end in (low, high)
            )
            span = (
                f"n goes from {low:,.0f} to {high:,.0f}"
                if varied == "n"
                else f"the condition number goes from {figure(low)} to {figure(high)}"
            )
            text = (
                f"As {span} in the {printable(data_name(first))}, the largest error goes from "
                f"{_error(first)} to {_error(last)}.{bounds_kept(rows)}"
            )
            return Statement(record, text, f"against-{varied}", (varied == "n", len(rows)))
    return None


def _spread(record: Record, shuffled: bool) -> Statement | None:
    rows = [row for row in last_input(record) if "spread" in row["details"]]
    if not rows or ("shuffle" in rows[0]["params"]) != shuffled:
        return None
    by_count = sorted(grouped(rows, lambda row: row["details"]["spread"]["distinct"]).items(), reverse=True)
    results = "; ".join(
        f"{listed(code(row['subject']) for row in members)} {'each ' * (len(members) > 1)}gave "
        + counted(distinct, "result", "different results")
        for distinct, members in by_count
    )
    runs = counted(rows[0]["details"]["spread"]["runs"], "run")
    values = "shuffled" if shuffled else "in the same order"
    text = f"In {runs} of {_input(rows[0])}, with the values {values}, {results}."
    return Statement(record, text, "spread", (by_count[0][0],))


def chapter(records: list[Record]) -> Chapter:
    # Where a run is fresh at all, a recorded one only adds what the GPU alone can show: varying repeats.
    own = [record for record in records if not record.recorded and last_input(record)] or records
    statements = [
        *best(own, _orders),
        *best(own, _sweep),
        *best(own, lambda record: _spread(record, shuffled=True)),
        *best(records, lambda record: _spread(record, shuffled=False)),
    ]
    return Chapter("Reductions", "How much does the order of a sum change its result?", statements)
