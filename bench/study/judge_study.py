"""Judges real Triton kernels, right and with planted bugs, beside three usual tests, and prints the record.

docs/causes.md gives the method. It needs a GPU, Triton, liger-kernel, and ULPLAB_ACTIVATIONS.
"""

import argparse
import csv
import functools
import itertools
import json
import multiprocessing
import os
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import torch

import ulplab
from corpus import DATA, KERNELS, LIGER_VERSION, Bug
from declared import DECLARED
from results import Case, Results

Trial = dict[str, Any]
Task = Case | tuple[str, Bug, str]  # A right case, or a kernel with a bug and a format.

DTYPES = ("bfloat16", "float32", "float16")
SHAPES = 5  # A case's seed picks one.
TESTS = ("ulplab judge", "assert_close's defaults", "rtol = atol = 1e-2", "twice the baseline's error")
GROUPS = ("right", "above the kernel's error", "a tenth of it or more", "less than a tenth")


@functools.cache
def right_kernel(name: str) -> Callable[..., Any]:
    return next(kernel for kernel in KERNELS if kernel.name == name).load()


def judged(case: Case, results: Results, like: str, declared: bool = True, only: Any = None) -> list[Any]:
    """A row for each result, or for those at the places `only`."""
    reference = (DECLARED.get(case.name) if declared else None) or case.kernel.reference
    outputs = results[: len(results) - len(case.kernel.differentiable)]
    backward = tuple(case.cotangents(outputs)) if case.kernel.backward else None
    chosen = tuple(result if only is None or k in only else None for k, result in enumerate(results))
    return list(ulplab.judge(chosen, reference, case.inputs(), backward=backward, like=like).rows)


def usual_tests(got: Any, truth: Any, baseline: Any) -> list[bool]:
    def is_close(**tolerance: float) -> bool:
        try:
            torch.testing.assert_close(got, truth.to(got.dtype), **tolerance)
        except AssertionError:
            return False
        return True

    largest = [(x.double() - truth).abs().max() for x in (got, baseline)]
    return [is_close(), is_close(rtol=1e-2, atol=1e-2), bool(largest[0] <= 2 * largest[1])]


def outcomes(case: Case, results: Results, places: Iterable[int], rows: Iterable[Any]) -> dict[str, str]:
    """Of each test, over the results at those places."""
    verdicts = {row["verdict"] for row in rows}
    others = [usual_tests(results[k], case.truth[k], case.baseline[k]) for k in places]
    own = "fail" if "fail" in verdicts else "pass" if verdicts == {"pass"} else "undecided"
    usual = ("pass" if all(passes) else "fail" for passes in zip(*others, strict=True))
    return dict(zip(TESTS, (own, *usual), strict=True))


def finding(row: Any) -> dict[str, Any]:
    cause: dict[str, Any] = next(iter(row["details"]["causes"]), {})
    return {"result": row["subject"]} | {key: cause.get(key) for key in ("kind", "step", "text")}


def error_ratio(errors: Any, others: Any) -> float:
    return float(f"{float((errors.norm() / others.norm()).detach().nan_to_num(1e300, 1e300)):.3g}")


def right_trial(case: Case, results: Results) -> Trial:
    """A result that fails its plain reference is listed, with its RMS error over that reference's own."""
    plain = judged(case, results, "eager", declared=False)
    rows = judged(case, results, "eager") if case.name in DECLARED else plain
    findings = [
        finding(row)
        | {
            "verdict": row["verdict"],
            "declared": other["verdict"],
            "over_baseline": error_ratio(got - truth, own - truth),
        }
        for row, other, got, own, truth in zip(plain, rows, results, case.baseline, case.truth, strict=True)
        if {row["verdict"], other["verdict"]} != {"pass"}
    ]
    tests = outcomes(case, results, range(len(results)), plain)
    declared = outcomes(case, results, range(len(results)), rows)[TESTS[0]]
    return {"case": str(case), "group": GROUPS[0], "tests": tests, "declared": declared, "rows": findings}


def bug_trial(case: Case, bug: Bug, right: Results, results: Results) -> Trial | None:
    """Each result that the bug changes is held to the right kernel's grade there. None if it has no grade."""
    changed = [k for k in range(len(right)) if not torch.equal(results[k], right[k])]
    own = zip(changed, judged(case, right, "eager", only=changed), strict=True)
    grades = {k: row["details"]["grade"] for k, row in own if row["verdict"] == "pass"}
    if not grades:
        return None
    rows: dict[int, Any] = {}
    for k, like in grades.items():
        (rows[k],) = judged(case, results, like, only=[k])
        if rows[k]["details"]["causes"]:
            break  # The rest would change neither the outcome nor the first cause.
    size = max(error_ratio(results[k].double() - right[k].double(), right[k] - case.truth[k]) for k in grades)
    return {
        "case": str(case),
        "bug": bug.name,
        "size": size,
        "group": GROUPS[1 if size > 1 else 2 if size >= 0.1 else 3],
        "tests": outcomes(case, results, grades, rows.values()),
        "cause": next((finding(row) for row in rows.values() if row["details"]["causes"]), None),
    }


def shown(name: str, bug: Bug, dtype: str) -> tuple[Case, Results, Results] | None:
    """The first of some seeded cases in which the bug changes a result, with the right and the wrong ones."""
    draws = random.Random(f"{bug.name} {dtype}")
    cases = [Case(name, draws.choice(DATA), dtype, seed) for seed in draws.sample(range(SHAPES), SHAPES)]
    faulty = cases[0].kernel.load(bug)
    for case in cases:
        right, wrong = case.results(right_kernel(name), "cuda"), case.results(faulty, "cuda")
        if not all(map(torch.equal, right, wrong)):
            return case, right, wrong
    return None


def name_of(task: Task) -> str:
    return str(task) if isinstance(task, Case) else f"{task[1].name} in {task[2]}"


def run(task: Task) -> tuple[str, Trial | None]:
    if isinstance(task, Case):
        return name_of(task), right_trial(task, task.results(right_kernel(task.name), "cuda"))
    found = shown(*task)
    return name_of(task), bug_trial(found[0], task[1], *found[1:]) if found else None


def tasks() -> Iterator[Task]:
    """Each bug is tried in bf16, and half of them in f32 or f16 too."""
    for kernel in KERNELS:
        for k, bug in enumerate(kernel.bugs):
            for dtype in (DTYPES[0], *DTYPES[1 + k // 2 % 4 : 2 + k // 2 % 4]):
                yield kernel.name, bug, dtype
    for data, kernel, dtype, seed in itertools.product(DATA, KERNELS, DTYPES, range(SHAPES)):
        yield Case(kernel.name, data, dtype, seed)


def all_trials(journal: Path) -> list[Trial]:
    """Runs the tasks that the journal lacks, and adds a line to it for each."""
    with journal.open("a+", encoding="utf-8") as file:
        file.seek(0)
        done = dict(map(json.loads, file))
        left = [task for task in tasks() if name_of(task) not in done]
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["__main__", "torch._dynamo", "triton"])
        with context.Pool(len(os.sched_getaffinity(0)), torch.set_num_threads, (1,)) as pool:
            for name, trial in pool.imap_unordered(run, left, chunksize=2):
                done[name] = trial
                print(json.dumps([name, trial]), file=file, flush=True)
    return [trial for task in tasks() if (trial := done[name_of(task)])]


def summary(trials: list[Trial]) -> dict[str, Any]:
    with Path(__file__).with_name("cause_labels.tsv").open(encoding="utf-8") as file:
        labels = {
            (row["bug"], row["kind"], row["step"]): row["label"]
            for row in csv.DictReader(file, delimiter="\t")
        }
    caught = [trial for trial in trials if "bug" in trial and trial["tests"][TESTS[0]] == "fail"]
    for trial in caught:
        cause = trial["cause"]
        trial["label"] = (
            labels.get((trial["bug"], cause["kind"], cause["step"] or ""), "unlabelled") if cause else "none"
        )
    rows = [
        {
            "name": group,
            "cases": len(own),
            "tests": {test: Counter(t["tests"][test] for t in own) for test in TESTS},
        }
        for group in GROUPS
        for own in [[trial for trial in trials if trial["group"] == group]]
    ]
    listed = [trial for trial in trials if "bug" in trial or trial["rows"]]
    declared = Counter(trial["declared"] for trial in trials if "declared" in trial)
    held_out = {bug.name for kernel in KERNELS for bug in kernel.bugs[1::2]}
    causes = {
        "all bugs": Counter(trial["label"] for trial in caught),
        "those held out": Counter(trial["label"] for trial in caught if trial["bug"] in held_out),
    }
    return {"rows": rows, "declared": declared, "causes": causes, "trials": listed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument(
        "--journal", type=Path, help="keeps the trials, so that a run that was stopped can go on"
    )
    choice.add_argument(
        "--relabel", type=Path, metavar="RECORD", help="count its causes again, and run nothing"
    )
    arguments = parser.parse_args()
    if old := arguments.relabel:
        record = json.loads(old.read_text(encoding="utf-8"))
        record["causes"] = summary(record["trials"])["causes"]
    else:
        trials = all_trials(arguments.journal)
        environment = ulplab.sum([1], device="gpu").record["environment"]
        versions = {"torch": torch.__version__, "liger": LIGER_VERSION}
        record = {"benchmark": "judge-study", "environment": environment | versions, **summary(trials)}
    lines = ",\n".join(map(json.dumps, record.pop("trials")))  # A line each.
    print(json.dumps(record, indent=1).removesuffix("\n}") + f',\n "trials": [\n{lines}\n]\n}}')


if __name__ == "__main__":
    main()
