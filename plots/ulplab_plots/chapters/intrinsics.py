"""Math functions, and the intrinsics that stand in for them."""

import math
from functools import partial

from ulplab_plots.chapters.findings import known_breaks
from ulplab_plots.chapters.statement import Chapter, Statement, best, each
from ulplab_plots.math_figures import FEW, family_name, function_name
from ulplab_plots.prose import code, counted, coverage, figure, listed, ulp_error, ulps
from ulplab_plots.records import Record, Row, grouped, number, printable

MOST_NAMED = 4


def _inputs(row: Row) -> str:
    params = row["params"]
    if "at" in params:
        return f"at {code(params['at'])}"
    which = "all" if row["exhaustive"] else "a sample of"
    within = f" in {code(params['range'])}" if "range" in params else ""
    return f"over {which} {counted(row['count'], 'input')}{within}"


def _by_input(record: Record, row: Row) -> str:
    """The name of the figure of this row's error against input, if it has one."""
    drawn = list(grouped((row for row in record.measured if row["details"].get("binades")), family_name))
    return f"input-{family_name(row)}" if family_name(row) in drawn[:FEW] else ""


def _pairs(record: Record) -> list[tuple[Row, Row]]:
    """Each function with its intrinsic, where the two were given the same inputs."""
    rows = [row for row in record.measured if row["max_ulp"] is not None]
    return [
        (slow, fast)
        for alike in grouped(rows, lambda row: (row["format"], str(row["params"]))).values()
        for slow in alike
        for fast in alike
        if fast["subject"] == "__" + slow["subject"]
    ]


def _speed(slow: Row, fast: Row) -> float:
    return number(fast.get("calls_per_second")) / (number(slow.get("calls_per_second")) or math.nan)


def _trade(record: Record) -> Statement | None:
    def weight(pair: tuple[Row, Row]) -> tuple[float, ...]:
        slow, fast = pair
        return bool(_by_input(record, slow)), bool(fast["details"].get("regions")), ulp_error(fast)

    if not (pairs := _pairs(record)):
        return None
    slow, fast = max(pairs, key=weight)
    text = (
        f"The largest error of {code(fast['subject'])} is {ulps(fast)} {_inputs(fast)}, "
        f"and that of {code(slow['subject'])} is {ulps(slow)}."
    )
    regions = {region["domain"]: region for region in slow["details"].get("regions", [])}
    # An intrinsic is meant for its first region. Beyond it the function's slow path would flatter its speed.
    meant = next((part for part in fast["details"].get("regions", [])[:1] if part["domain"] in regions), None)
    if meant and meant["max_abs"] is not None:
        other = regions[meant["domain"]]
        speed = _speed(other, meant)
        text += (
            f" On {printable(meant['domain'])}, their largest absolute errors are "
            f"{figure(number(meant['max_abs']))} and {figure(number(other['max_abs']))}"
        )
        text += (
            "." if math.isnan(speed) else f", and the intrinsic runs at {figure(speed, 2)} times the speed."
        )
    elif not math.isnan(speed := _speed(slow["details"], fast["details"])):
        text += f" The intrinsic runs at {figure(speed, 2)} times the speed."
    return Statement(record, text, _by_input(record, slow), weight((slow, fast)))


def _few(record: Record, own: bool) -> Statement | None:
    """A handful of the library's functions, or of the user's own expressions."""
    rows = [row for row in record.measured if family_name(row).startswith("own-") == own]
    if not 0 < len(rows) <= MOST_NAMED or _pairs(record):
        return None
    errors = "; ".join(
        listed(f"{ulps(row)} for {code(row['subject'])}" for row in members)
        + f", in {printable(members[0]['format'])}, {inputs}"
        for (inputs, _), members in grouped(rows, lambda row: (_inputs(row), row["format"])).items()
    )
    against = f"Against {code(rows[0]['params']['ref'])}, the" if "ref" in rows[0]["params"] else "The"
    text = f"{against} largest error is {errors}."
    for reason, skipped in grouped(record.rows, lambda row: row.get("reason")).items():
        if reason and len(skipped) <= MOST_NAMED:
            text += (
                f" The run skipped {listed(code(row['subject']) for row in skipped)} ({printable(reason)})."
            )
    return Statement(record, text, _by_input(record, rows[0]), (-len(rows), rows[0]["count"]))


def _survey(record: Record) -> Statement | None:
    rows = record.measured
    if len(rows) <= MOST_NAMED:
        return None
    if bounded := [row for row in rows if row["bounds"]]:
        given = any(bound["source"].startswith("--") for row in bounded for bound in row["bounds"])
        verdicts = grouped(bounded, lambda row: row["verdict"])
        kept = verdicts.get("pass", [])
        parts = [counted(len(kept), "keeps it", "keep it") + (f" ({coverage(kept)})" if kept else "")]
        parts += [
            counted(len(verdicts[verdict]), *words)
            for verdict, words in (
                ("fail", ("breaks it as ulplab reads it", "break it as ulplab reads it")),
                ("undecided", ("is undecided", "are undecided")),
            )
            if verdict in verdicts
        ]
        bound = "the bound that was given" if given else "a documented bound"
        text = f"Of {counted(len(bounded), 'function')} held to {bound}, {listed(parts)}."
    else:
        worst = max(rows, key=lambda row: (row["max_ulp"] is not None, ulp_error(row)))
        text = (
            f"Of {len(rows):,} functions, tried {coverage(rows)} and held to no bound, "
            f"{code(function_name(worst))} has the largest error, {ulps(worst)}."
        )
    if skipped := len(record.rows) - len(rows):
        text += f" Another {counted(skipped, 'was', 'were')} skipped."
    return Statement(record, text, "catalogue", (len(bounded), len(rows)))


def chapter(records: list[Record]) -> Chapter:
    fresh = [record for record in records if not record.recorded]
    surveys = best(fresh, _survey)
    # The host's library has no documented bounds, so its survey does not answer for the GPU's.
    if not any(row["bounds"] for said in surveys for row in said.record.rows):
        surveys = best([record for record in records if record.recorded], _survey) + surveys
    by_record = grouped(surveys + each(records, known_breaks), lambda said: said.record)
    bounds = [said for statements in by_record.values() for said in statements]
    few = [said for own in (False, True) for said in best(records, partial(_few, own=own))]
    if trade := best(records, _trade):
        return Chapter(
            "Intrinsics", "What do the fast intrinsics give up for their speed?", trade + bounds + few
        )
    return Chapter("Math functions", "How accurate are the math functions?", few + bounds)
