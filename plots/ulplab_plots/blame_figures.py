"""The figure of a blame."""

from collections.abc import Iterator
from itertools import accumulate

from matplotlib.ticker import PercentFormatter

from ulplab_plots.records import Record, Row, number, printable
from ulplab_plots.style import ALARM, COLOURS, GREY, Drawing, canvas, label

MOST_BARS = 12


def step_name(step: Row) -> str:
    """Of a row's details, or of a group of steps."""
    source = step["source"]
    line = f", {source['file'].rpartition('/')[2]}:{source['line']}" if source else ""
    module = f"{step['module'][-50:]}: " if step["module"] else ""
    return printable(f"{module}{step['operation'][:30]}{line}", 120)


def _share(entry: Row) -> float:
    return number(entry["share"])


def draw(record: Record) -> Iterator[Drawing]:
    blame = record.summary
    if not blame.get("folded"):
        return
    doubt = "" if blame["sum"]["adds_up"] else " (THE SHARES DO NOT ADD TO 1)"
    title = f"Where the error of {printable(blame['model'], 50)} is made{doubt}"
    drawing, (bars, course) = canvas(record, "shares", title, (2, 1), 7, height_ratios=[3, 2])
    groups = blame["folded"][:MOST_BARS]
    names = [
        step_name(group) + (f" ({group['steps']} steps)" if group["steps"] > 1 else "") for group in groups
    ]
    shares = [_share(group) for group in groups]
    if rest := blame["folded"][MOST_BARS:]:
        names.append("all others")
        shares.append(sum(map(_share, rest)))
    bars.barh(range(len(shares)), shares, color=[COLOURS[0]] * len(groups) + [GREY])
    bars.set_yticks(range(len(names)), [label(name, 110) for name in names], fontsize=8)
    bars.invert_yaxis()
    bars.set_xlabel("share of the output's error, with repeated layers folded")
    bars.xaxis.set_major_formatter(PercentFormatter(1))

    rows = sorted(record.rows, key=lambda row: row["params"]["step"])
    places = [row["params"]["step"] for row in rows]
    so_far = list(accumulate(_share(row["details"]) for row in rows))
    course.step([0, *places], [0, *so_far], where="post", color=COLOURS[0])
    for verdict, name, colour in (("fail", "fails", ALARM), ("skipped", "unchecked", GREY)):
        if marked := [k for k, row in enumerate(rows) if row["verdict"] == verdict]:
            course.plot(
                [places[k] for k in marked], [so_far[k] for k in marked], "x", color=colour, label=name
            )
            course.legend(frameon=False)
    course.set(xlabel="step, in the order of the run", ylabel="shares so far")
    course.yaxis.set_major_formatter(PercentFormatter(1))
    yield drawing
