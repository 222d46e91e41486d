"""Gathers the findings of a session, from its workers too, and ends it with their table."""

import os
import warnings
from collections import Counter, defaultdict
from typing import Any

import pytest

from ulplab_audit.watch import Seen, Watch


class Audit:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._found: list[dict[str, Any]] = []
        self._skipped: list[str] = []  # The places of calls that could not be audited, and why.
        config.add_cleanup(Watch(self._see).stop)

    def _see(self, seen: Seen) -> None:
        """Nothing that goes wrong here may reach the test."""
        place = f"{os.path.relpath(seen.file, self._config.rootpath)}:{seen.line}"
        try:
            with warnings.catch_warnings(action="ignore"):
                from ulplab_audit.findings import findings_of

                self._found += [{"place": place, **finding} for finding in findings_of(seen)]
        except Exception as error:
            self._skipped.append(f"{place} ({str(error).partition(chr(10))[0][:80]})")

    def pytest_sessionfinish(self) -> None:
        getattr(self._config, "workeroutput", {})["ulplab_audit"] = self._found, self._skipped

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        found, skipped = getattr(node, "workeroutput", {}).get("ulplab_audit", ([], []))
        self._found += found
        self._skipped += skipped

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("ulplab audit")
        for line in self._lines():
            terminalreporter.write_line("".join(c if c.isprintable() else repr(c)[1:-1] for c in line))

    def _lines(self) -> list[str]:
        groups = defaultdict(list)
        for finding in self._found:
            file, _, line = finding["place"].rpartition(":")
            groups[file, int(line), finding["format"], *finding["given"]].append(finding)
        rows = [_row(group) for _, group in sorted(groups.items()) if any(own["flaws"] for own in group)]
        places = {finding["place"] for finding in self._found}
        lines = [f"{len({row[0] for row in rows})} of {len(places)} assertions are too loose or too tight."]
        if rows:
            rows.insert(0, ("assertion", "format", "rtol, atol", "lower limit", "finding"))
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
            lines += [
                "The lower limit takes `expected` as exact, and admits only the result's own rounding.",
                "A kernel that adds or cancels needs more, which ulplab.judge finds from its inputs.",
            ]
        return lines + [f"Not audited: {place}" for place in sorted(set(self._skipped))[:20]]


def _row(group: list[dict[str, Any]]) -> tuple[str, str, str, str, str]:
    from ulplab_audit.findings import FLAWS

    def pair(values: Any) -> str:
        return ", ".join(f"{value:g}" for value in values) or "-"

    counts = Counter(flaw for finding in group for flaw in finding["flaws"])
    texts = [
        text if counts[flaw] == len(group) else f"{text} ({counts[flaw]} of {len(group)})"
        for flaw, text in FLAWS.items()
        if counts[flaw]
    ]
    least = map(max, zip(*(finding["least"] for finding in group if finding["least"]), strict=True))
    return group[0]["place"], group[0]["format"], pair(group[0]["given"]), pair(least), "; ".join(texts)
