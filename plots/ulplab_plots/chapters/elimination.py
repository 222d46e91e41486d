"""Gaussian elimination, and what pivoting does for it."""

import math

from ulplab_plots.chapters.statement import Chapter, Statement, best
from ulplab_plots.lu_figures import PANELS, errors_name, matrix_name, measure, sweeps
from ulplab_plots.prose import code, counted, figure, listed
from ulplab_plots.records import Record, Row, grouped, number, printable

LANDMARKS = ("none", "partial", "complete")


def _strategy(row: Row) -> str:
    if row["subject"] in LANDMARKS:
        return "without pivoting" if row["subject"] == "none" else f"with {row['subject']} pivoting"
    return f"with {code(row['subject'])}"


def _landmarks(rows: list[Row]) -> list[list[Row]]:
    """The rows of each textbook strategy, or of each strategy if fewer than two of those were run."""
    strategies = grouped(rows, lambda row: row["subject"])
    usual = [strategies[name] for name in LANDMARKS if name in strategies]
    return usual if len(usual) > 1 else list(strategies.values())


def _solvable(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row["details"]["status"] != "singular"]


def _systems(rows: list[Row]) -> int:
    return len({row["params"]["hash"] for row in rows})


def _orders(rows: list[Row]) -> str:
    low, high = (end(row["params"]["n"] for row in rows) for end in (min, max))
    return f"of order {low:,}{f' to {high:,}' * (high > low)} in {printable(rows[0]['format'])}"


def _worst(rows: list[Row], key: str) -> Row | None:
    solved = (row for row in rows if row["details"]["status"] == "solved")
    return max(solved, key=lambda row: measure(row, key), default=None)


def _breakdowns(strategies: list[list[Row]]) -> str:
    """A sentence after a space, or nothing if every system was solved."""
    parts = []
    for rows in strategies:
        if lost := [row for row in rows if row["details"]["status"] != "solved"]:
            causes = listed(
                dict.fromkeys(printable(row["details"]["status"]).replace("_", " ") for row in lost)
            )
            share = f" on {len(lost)} of {len(rows)}" * (len(rows) > 1)
            parts.append(f"{_strategy(rows[0])}{share} ({causes})")
    return f" Elimination breaks down {listed(parts)}." if parts else ""


def _backward(record: Record) -> Statement | None:
    if not record.measured:
        return None
    rows = _solvable(record.measured)
    singular = _systems(record.measured) - _systems(rows)
    if not rows:
        text = f"{counted(singular, 'matrix is', 'matrices are')} exactly singular, whatever the pivoting."
        return Statement(record, text, errors_name(record))
    kinds = len(grouped(rows, lambda row: row["params"].get("gen") or row["params"]["input"]))
    strategies = _landmarks(rows)
    errors = [
        f"{figure(measure(row, 'backward_error'))} {_strategy(row)}"
        + f" (on {code(matrix_name(row))})" * (kinds > 1)
        for members in strategies
        if (row := _worst(members, "backward_error"))
    ]
    breakdowns = _breakdowns(strategies)
    if _systems(rows) > 1:
        text = f"Over {_systems(rows)} systems {_orders(rows)}, the largest backward error"
        text += ", short of a breakdown," * bool(breakdowns) + " is "
    else:
        text = f"For {code(matrix_name(rows[0]))}, {_orders(rows)}, the backward error is "
    text += f"{listed(errors) if errors else 'not defined'}.{breakdowns}"
    if steps := rows[0]["params"].get("refine"):
        text += f" That is after {counted(steps, 'step')} of refinement."
    if singular:
        text += f" Another {counted(singular, 'matrix is', 'matrices are')} exactly singular."
    return Statement(record, text, errors_name(record), (len(strategies), kinds, rows[0]["params"]["n"]))


def _growth(record: Record) -> Statement | None:
    def peak(rows: list[Row]) -> float:
        """Any matrix may grow without pivoting. One that grows in spite of it is the one to show."""
        return max((measure(row, "growth") for row in rows if row["subject"] == "partial"), default=0)

    swept = [solvable for _, rows in sweeps(record)[:PANELS] if (solvable := _solvable(rows))]
    if not swept:
        return None
    rows = max(swept, key=peak)
    strategies = _landmarks(rows)
    peaks = [
        f"{figure(measure(row, 'growth'))} {_strategy(row)}"
        for members in strategies
        if (row := _worst(members, "growth"))
    ]
    if not peaks:
        return None
    breakdowns = _breakdowns(strategies)
    text = (
        f"On {code(matrix_name(rows[0]))} matrices {_orders(rows)}, the growth factor"
        f"{', short of a breakdown,' * bool(breakdowns)} reaches {listed(peaks)}.{breakdowns}"
    )
    return Statement(record, text, "growth", (peak(rows),))


def _cost(record: Record) -> Statement | None:
    solved = [row for row in record.measured if row["details"]["status"] == "solved"]
    seconds = {row["subject"]: number(row["seconds"]) for row in solved}
    others = [row for row in solved if row["subject"] in ("none", "complete")]
    if _systems(record.measured) != 1 or not others or not seconds.get("partial", math.nan) > 0:
        return None
    ratios = listed(
        f"{figure(seconds[row['subject']] / seconds['partial'], 2)} times as long {_strategy(row)}"
        for row in others
    )
    text = (
        f"A solve {_orders(solved)} takes {figure(seconds['partial'], 2)} s with partial pivoting, {ratios}."
    )
    return Statement(record, text, "cost", (solved[0]["params"]["n"],))


def chapter(records: list[Record]) -> Chapter:
    statements = [*best(records, _backward), *best(records, _growth), *best(records, _cost)]
    return Chapter("Elimination", "How much does pivoting matter in Gaussian elimination?", statements)
