"""The parts of sentences. A sentence stays plain text until `html` escapes the whole of it."""

import math
import re
from collections.abc import Iterable
from html import escape

from ulplab_plots.records import Row, number, outcome, printable

# printable() spells out control characters, so no text of a user's can pass for these marks.
OPEN, CLOSE = "\x02", "\x03"
LONGEST_WHOLE = 26  # A hex float of f64 fits a phone's line, and must not break at its exponent's sign.
# From what most needs the reader's attention to what least does.
OUTCOMES = {
    "fail": ("fails", "fail"),
    "undecided": ("is undecided", "are undecided"),
    "expected": ("fails as expected", "fail as expected"),
    "skipped": ("was skipped", "were skipped"),
    "no_bound": ("has no bound", "have no bound"),
    "pass": ("passes", "pass"),
}


def code(name: object, most: int = 80) -> str:
    return OPEN + printable(name, most) + CLOSE


def html(text: str) -> str:
    def tagged(found: re.Match[str]) -> str:
        tag = 'code class="whole"' if len(found[1]) <= LONGEST_WHOLE else "code"
        return f"<{tag}>{found[1]}</code>"

    return re.sub(f"{OPEN}([^{OPEN}{CLOSE}]*){CLOSE}", tagged, escape(text))


def figure(value: float, digits: int = 3) -> str:
    if not math.isfinite(value):
        return "unknown" if math.isnan(value) else "-" * (value < 0) + "∞"
    text = f"{value:.{digits}g}"
    if 1 <= abs(float(text)) < 1e6:
        return f"{float(text):,.17g}" if float(text).is_integer() else text
    return re.sub(r"e\+?(-?)0*", r"e\1", text)


def apart(value: float, other: float) -> str:
    """The value, with as many digits as it takes not to be read as the other."""
    digits = next((n for n in range(3, 18) if figure(value, n) != figure(other, n)), 3)
    return figure(value, digits)


def ulp_error(row: Row) -> float:
    """A wrong NaN or infinity is kept out of a row's maxima, and must not let it look accurate."""
    return math.inf if row["special_mismatches"] else number(row["max_ulp"])


def ulps(row: Row) -> str:
    """The largest error of a row, or of a region of one."""
    wrong = row["special_mismatches"]
    if row["max_ulp"] is None or wrong == row["count"]:
        return "a wrong NaN or infinity" if wrong else "unknown"
    specials = f" besides {counted(wrong, 'wrong NaN or infinity', 'wrong NaNs or infinities')}"
    error = number(row["max_ulp"])
    return f"{apart(error, 0.5) if error > 0.5 else figure(error)} ULP" + specials * bool(wrong)


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def listed(parts: Iterable[str]) -> str:
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def outcomes(rows: list[Row]) -> list[str]:
    found = list(map(outcome, rows))
    return [counted(found.count(kind), *words) for kind, words in OUTCOMES.items() if kind in found]


def coverage(rows: list[Row]) -> str:
    """How many of these rows are exhaustive, and how many are not."""
    every = sum(bool(row["exhaustive"]) for row in rows)
    whole = "every input" + " in the range asked for" * any("range" in row["params"] for row in rows)
    if every in (0, len(rows)):
        return f"on {whole}" if every else "on a sample of the inputs"
    return f"{every:,} on {whole} and {len(rows) - every:,} on a sample"


def bounds_kept(rows: list[Row]) -> str:
    """A sentence after a space, or nothing if no row has a bound."""
    verdicts = [row["verdict"] for row in rows if row["bounds"]]
    failed, undecided = verdicts.count("fail"), verdicts.count("undecided")
    if not verdicts:
        return ""
    breaks = counted(failed, "breaks", "break") if failed else "none breaks"
    doubt = f", and {counted(undecided, 'is', 'are')} undecided" * bool(undecided)
    return f" Of {counted(len(verdicts), 'result')} with a bound, {breaks} it{doubt}."
