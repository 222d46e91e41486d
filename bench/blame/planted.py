"""Plants faults in real models, one at a time, and prints which method finds each. docs/blame.md has more."""

import contextlib
import copy
import itertools
import json
import random
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch

import ulplab
from faults import FAULTS, Fault
from models import MODELS

DTYPES = (torch.bfloat16, torch.float16, torch.float32)
MOST_SITES = 6  # That are tried for one in which the fault doubles the error.


def first_of(result: Any) -> torch.Tensor:
    return result if isinstance(result, torch.Tensor) else result[0]


def relative(got: torch.Tensor, want: torch.Tensor) -> float:
    return float((got.double() - want).norm() / want.norm())


def dumped(model: Any, x: torch.Tensor) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
    """Its output, and that of each innermost module, in the order of the run."""
    layers: dict[str, torch.Tensor] = {}

    def keep(name: str, _module: Any, _args: Any, result: Any) -> None:
        layers.setdefault(name, first_of(result).clone())

    with contextlib.ExitStack() as hooks:
        for name, module in model.named_modules():
            if not any(module.children()):
                hooks.enter_context(module.register_forward_hook(partial(keep, name)))
        return first_of(model(x)), layers


@contextlib.contextmanager
def planted(fault: Fault, module: Any) -> Iterator[None]:
    module.forward = partial(fault.forward, module, module.forward)
    try:
        yield
    finally:
        del module.forward


def trial(model: Any, x: torch.Tensor, fault: Fault, site: str, errors: dict[str, float]) -> dict[str, Any]:
    """`errors` are those of the layers' outputs."""
    references = {fault.forward: lambda _module, forward, x: forward(x)} if fault.is_kernel else None
    report = ulplab.blame(model, (x,), references=references, judge=False)
    first = report.rows[0]["details"]
    is_planted = first["operation"] == fault.forward.__name__ or (first["source"] or {}).get(
        "file", ""
    ).endswith("faults.py")
    before = itertools.accumulate(errors.values(), max, initial=0.0)
    rises = {name: error - earlier for (name, error), earlier in zip(errors.items(), before, strict=False)}
    return {
        "site": site,
        "first": report.rows[0]["subject"],
        "share": first["share"],
        "adds_up": report.record["blame"]["sum"]["adds_up"],
        "found": {
            "blame": first["module"] == site and is_planted,
            "the layer that differs most": max(errors, key=errors.__getitem__) == site,
            "the layer where the difference rises most": max(rises, key=rises.__getitem__) == site,
        },
    }


def trials(name: str, dtype: torch.dtype) -> Iterator[dict[str, Any]]:
    """The growth of the error is measured without blame, against a copy of the model in f64."""
    model, x = MODELS[name](dtype)
    truth, layers = dumped(copy.deepcopy(model).double(), x.double() if x.is_floating_point() else x)
    clean = relative(dumped(model, x)[0], truth)
    for fault in FAULTS:
        case = {"model": name, "dtype": str(dtype).removeprefix("torch."), "fault": fault.name}
        sites = [site for site in layers if type(model.get_submodule(site)).__name__ in fault.modules]
        for site in random.Random(str(case)).sample(sites, min(MOST_SITES, len(sites))):
            with planted(fault, model.get_submodule(site)):
                got, own = dumped(model, x)
                if 2 <= (growth := relative(got, truth) / clean) < float("inf"):
                    errors = {layer: relative(own[layer], layers[layer]) for layer in layers}
                    yield case | {"growth": growth} | trial(model, x, fault, site, errors)
                    break


def main() -> None:
    rows = []
    with torch.no_grad():
        for name, dtype in itertools.product(MODELS, DTYPES):
            for row in trials(name, dtype):
                print(row, file=sys.stderr)
                rows.append(row)
    environment = ulplab.sum([1], device="cpu").record["environment"] | {"torch": torch.__version__}
    json.dump({"benchmark": "blame-planted", "environment": environment, "rows": rows}, sys.stdout, indent=1)


if __name__ == "__main__":
    main()
