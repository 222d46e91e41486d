"""Matrix products, in each mode."""

import math

from ulplab_plots.chapters.statement import Chapter, Statement, best
from ulplab_plots.matmul_figures import data_name, is_model, last_product, relative_error, sweeps
from ulplab_plots.prose import bounds_kept, code, counted, figure
from ulplab_plots.records import Record, Row, printable


def _mode(row: Row) -> str:
    return code(row["subject"]) + " (a model in software)" * is_model(row)


def _error(row: Row, part: str) -> str:
    size = "a wrong NaN or infinity" if row["special_mismatches"] else figure(relative_error(row, part))
    return f"{size} with {_mode(row)}"


def _measured(rows: list[Row], part: str) -> list[Row]:
    """From the least error to the greatest."""
    known = (row for row in rows if relative_error(row, part) >= 0)
    return sorted(known, key=lambda row: relative_error(row, part))


def _modes(record: Record) -> Statement | None:
    if not (rows := _measured(last_product(record), "total")):
        return None
    params = rows[0]["params"]
    least, most = _error(rows[0], "total"), _error(rows[-1], "total")
    span = f"runs from {least} to {most}" if len(rows) > 1 else f"is {most}"
    if len(rows) > 1 and relative_error(rows[0], "total") == relative_error(rows[-1], "total") < math.inf:
        span = f"is {figure(relative_error(rows[0], 'total'))} in every mode"
    text = (
        f"For {printable(data_name(rows[0]))}, k = {params['k']:,}, the largest error, over Σ|a||b|, {span}."
    )
    inputs = sum(relative_error(row, "input") > relative_error(row, "accumulation") for row in rows)
    text += f" Rounding the inputs costs more than accumulating in {inputs} of {counted(len(rows), 'mode')}."
    return Statement(record, text, "parts", (not sweeps(record), params["m"] * params["n"] * params["k"]))


def _length(record: Record) -> Statement | None:
    for sweep in sweeps(record)[:1]:
        if rows := _measured(sweep, "accumulation"):
            low, high = (end(row["params"]["k"] for row in rows) for end in (min, max))
            worst = {row["params"]["k"]: _error(row, "accumulation") for row in rows}
            text = (
                f"As k goes from {low:,} to {high:,} for {printable(data_name(rows[0]))}, the largest error "
                f"of accumulating goes from {worst[low]} to {worst[high]}.{bounds_kept(sweep)}"
            )
            return Statement(record, text, "length", (len(rows),))
    return None


def _probes(record: Record) -> Statement | None:
    rows = [row for row in record.measured if "probe" in row["params"]]
    if not rows:
        return None
    explained = sum(row["details"]["unexplained"] == 0 for row in rows)
    units = [row for row in rows if not is_model(row)]
    kinds = [
        (len(units), "matrix instruction", ""),
        (len(rows) - len(units), "model in software", "models in software"),
    ]
    probed = " and ".join(counted(*kind) for kind in kinds if kind[0])
    text = f"Of {probed} probed, {counted(explained, 'leaves', 'leave')} no edge case unexplained."
    return Statement(record, text, weight=(len(units), len(rows)))


def chapter(records: list[Record]) -> Chapter:
    statements = [*best(records, _modes), *best(records, _length), *best(records, _probes)]
    return Chapter("Matrix products", "Where does a matrix product lose its accuracy?", statements)
