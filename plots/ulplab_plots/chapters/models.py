"""The steps of a model."""

from ulplab_plots.blame_figures import step_name
from ulplab_plots.chapters.statement import Chapter, Statement, each
from ulplab_plots.prose import code, figure
from ulplab_plots.records import Record, number, printable


def _largest(record: Record) -> Statement | None:
    blame, first = record.summary, record.rows[0]["details"]
    model = code(printable(blame["model"], 50))
    if (made := blame["not_finite"]) and made["in_output"] and made["step"] is not None:
        return Statement(record, f"The output of {model} is not finite, because of {code(step_name(first))}.")
    if "sum" not in blame:
        return None
    text = f"The output of {model} has a relative L2 error of {figure(number(blame['relative_l2']))}"
    if not blame["sum"]["adds_up"]:
        return Statement(record, f"{text}, which could not be split among its steps.")
    share = f"{number(first['share']):.0%}"
    return Statement(
        record, f"{text}, and the largest share, {share}, is {code(step_name(first))}.", "shares"
    )


def chapter(records: list[Record]) -> Chapter:
    return Chapter("Models", "Which step loses the accuracy?", each(records, _largest))
