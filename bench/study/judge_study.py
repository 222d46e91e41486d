"""Counts the false alarms and misses of `ulplab judge` beside two usual tests, and prints the record.

docs/judge.md gives the method. It needs NumPy, ulplab on the PATH and, by default, PyTorch and a GPU.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from arithmetic import PRECISION, Values, Way, rounded
from cases import Case, make_case

ASSERT_CLOSE = {"f64": (1e-7, 1e-7), "f32": (1.3e-6, 1e-5), "f16": (1e-3, 1e-5), "bf16": (1.6e-2, 1e-5)}
TESTS = ("ulplab judge", "assert_close's defaults", "twice the baseline's error")
BEYOND_ROUNDING = 4

Trial = dict[str, Any]


def judged(case: Case, outputs: list[Values]) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        words = ["ulplab", "judge", case.op]
        for i, array in enumerate(case.arrays + outputs):
            np.save(path := Path(folder, f"{i}.npy"), array)
            words += ["--got"] * (i >= len(case.arrays)) + [str(path)]
        words += [*case.options(), "--device", "cpu", "--json", "-"]
        ran = subprocess.run(
            words, stdout=subprocess.PIPE, env=os.environ | {"OMP_NUM_THREADS": "1"}, check=False
        )
    if ran.returncode not in (0, 1, 4):
        raise RuntimeError(f"{words} ended with status {ran.returncode}")
    return json.loads(ran.stdout)


def trials_of(case: Case, on_gpu: Callable[[Case], Values] | None) -> list[Trial]:
    truth = case.truth()
    expected = rounded(truth, case.format)
    if not np.isfinite(expected).all():
        return []

    def error(output: Values) -> float:
        return float(np.nan_to_num(np.abs(output - truth), nan=np.inf, posinf=np.inf).max())

    honest = {"NumPy": case.result(Way())} | ({"PyTorch": on_gpu(case)} if on_gpu else {})
    loop = case.result(Way(run=4096))
    half_ulp = 2.0 ** (np.floor(np.log2(float(np.abs(truth).max()))) - PRECISION[case.format])
    rounding = max(half_ulp, *map(error, [loop, *honest.values()]))
    bugs = {name: bug for name, bug in case.bugs().items() if not np.array_equal(bug, honest["NumPy"])}
    record = judged(case, [*honest.values(), *bugs.values()])
    trials = []
    for (name, output), row in zip((honest | bugs).items(), record["rows"], strict=True):
        baseline = honest["NumPy"] if name == "PyTorch" else honest.get("PyTorch", loop)
        passes = (
            row["verdict"] == "pass",
            np.allclose(output.astype(float), expected.astype(float), *ASSERT_CLOSE[case.format]),
            error(output) <= 2 * error(baseline),
        )
        group = "bugs" if error(output) > BEYOND_ROUNDING * rounding else "small bugs"
        trials.append(
            {
                "group": name if name in honest else group,
                "case": f"{name}: {case.op} in {case.format}, {case.distribution}, length {case.length}",
                "passes": dict(zip(TESTS, map(bool, passes), strict=True)),
                "share": row["details"]["honest_share"],
                "commit": record["environment"]["commit"],
            }
        )
    return trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-pytorch", action="store_true", help="the baseline is then a serial loop")
    arguments = parser.parse_args()
    pytorch = None if arguments.no_pytorch else importlib.import_module("pytorch")
    environment = (pytorch.start() if pytorch else {"device": "CPU"}) | {"numpy": np.__version__}

    def run(index: int) -> list[Trial]:
        with np.errstate(all="ignore"):
            found = trials_of(make_case(arguments.seed, index), pytorch.result if pytorch else None)
        return [trial | {"index": index} for trial in found]

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        by_case = [found for found in pool.map(run, range(arguments.cases)) if found]
    trials = [trial for found in by_case for trial in found]
    totals = Counter(trial["group"] for trial in trials)
    rows = [
        {
            "name": group,
            "outputs": total,
            "passed": {test: sum(t["passes"][test] for t in trials if t["group"] == group) for test in TESTS},
        }
        for group, total in sorted(totals.items())
    ]
    wrong = [
        {key: trial[key] for key in ("index", "case", "share")}
        for trial in trials
        if trial["group"] != "small bugs" and trial["passes"][TESTS[0]] == (trial["group"] == "bugs")
    ]
    environment |= {"commit": trials[0]["commit"], "seed": arguments.seed}
    record = {"benchmark": "judge-study", "environment": environment, "cases": len(by_case), "rows": rows}
    json.dump(record | {"misjudged": wrong}, sys.stdout, indent=1)
    print()


if __name__ == "__main__":
    main()
