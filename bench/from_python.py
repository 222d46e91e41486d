"""Prints a benchmark of the installed package: gpu, cpu, judge-gpu, judge-cpu or quantize-gpu."""

import itertools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import torch

import ulplab

Row = dict[str, Any]


def seconds(work: Callable[[], object], runs: int) -> float:
    """The median, after a first run."""
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def row(name: str, value: float, target: float | None, peer: tuple[str, float] | None = None) -> Row:
    made: Row = {"name": name, "value": value, "unit": "s"}
    if peer:
        made |= {"peer": peer[0], "peer_value": peer[1], "ratio": value / peer[1]}
    if target:
        made |= {"target": target, "met": made.get("ratio", value) <= target}
    return made


def plain_check() -> float:
    """The largest ULP error of torch.sin, if its f64 version is taken as the truth."""
    worst = torch.zeros((), dtype=torch.float64, device="cuda")
    places = torch.arange(2**27, dtype=torch.int32, device="cuda")
    for start in range(-(2**31), 2**31, 2**27):
        x = (places + start).view(torch.float32)
        want = torch.sin(x.double())
        binade = (want.view(torch.int64) & (0x7FF << 52)).view(torch.float64).clamp_(min=2.0**-126)
        worst = torch.maximum(worst, want.sub_(torch.sin(x)).abs_().div_(binade).nan_to_num_(0).max())
    return float(worst) * 2**23


def sweeps() -> Iterator[Row]:
    peer = "a plain f64 check of torch.sin in PyTorch", seconds(plain_check, 5)
    gelu = torch.nn.functional.gelu
    for name, function, truth, target in (
        ("torch.sin", torch.sin, "sin(x)", 1),
        ("F.gelu", gelu, "gelu(x)", 2),
        ("F.gelu against x/2*erfc(-x/sqrt(2))", gelu, "x/2*erfc(-x/sqrt(2))", 2),
    ):
        sweep = partial(ulplab.sweep, function, truth, torch.float32, device="cuda")
        (found,) = sweep().rows
        if found["count"] != 2**32 or found["undecided"]:
            raise RuntimeError(f"the sweep of {name} is not whole")
        yield row(f"{name}, all 2^32 inputs", seconds(sweep, 5), target, peer)
    lean = partial(ulplab.sweep, torch.sin, "sin(x)", torch.float32, device="cuda", keep_bytes=0)
    yield row("torch.sin, with no room to keep its outputs", seconds(lean, 2), None)
    want = torch.randn(10**8, device="cuda")
    yield row("compare, 10^8 f32 values", seconds(partial(ulplab.compare, want * 1.000001, want), 9), 0.02)


def small_calls(device: str) -> Iterator[Row]:
    x = torch.randn(10, 100, generator=torch.Generator().manual_seed(1)).to(device)
    calls = {
        "compare": partial(ulplab.compare, x.sin(), x.double().sin()),
        "judge of a softmax": partial(ulplab.judge, x.softmax(-1), "softmax", (x,)),
        "judge of a sum": partial(ulplab.judge, x.sum(), "sum", (x,)),
        "sum, by every algorithm": partial(ulplab.sum, x),
    }
    for name, call in calls.items():
        yield row(f"{name}, 1,000 elements", seconds(call, 51), 0.005)


def verdicts(device: str) -> Iterator[Row]:
    """A passing verdict may take 50 times the f64 evaluation, or 0.1 s."""
    attention = partial(torch.nn.functional.scaled_dot_product_attention, is_causal=True)
    cases: list[tuple[str, Callable[..., Any], list[tuple[int, ...]], dict[str, Any]]] = [
        ("attention", attention, [(1, 9, 128, 64)] * 3, {"causal": True})
    ]
    if device == "cuda":
        cases = [
            ("matmul", torch.matmul, [(4096, 4096)] * 2, {}),
            ("softmax", partial(torch.softmax, dim=-1), [(512, 128256)], {}),
            ("attention", attention, [(1, 32, 4096, 128)] * 3, {"causal": True}),
        ]
    torch.manual_seed(1)
    for (name, kernel, shapes, options), dtype in itertools.product(cases, (torch.float32, torch.bfloat16)):
        inputs = tuple(torch.randn(shape, device=device).to(dtype) for shape in shapes)
        wide = [x.double() for x in inputs]
        peer = seconds(partial(finished, kernel, wide), 5)
        del wide
        torch.cuda.empty_cache()
        verdict = partial(ulplab.assert_accurate, got := kernel(*inputs), name, inputs, **options)
        title = f"{name}, {' by '.join(map(str, shapes[0]))}, {str(dtype).removeprefix('torch.')}"
        passing = seconds(verdict, 2)
        yield row(title, passing, max(50, 0.1 / peer), ("PyTorch in f64", peer))
        # With no cause to find, every stage of the search runs.
        noisy = partial(ulplab.judge, got * (1 + torch.randn_like(got) / 8), name, inputs, **options)
        if noisy().status != 1:
            raise RuntimeError(f"noise passes as {title}")
        yield row(f"{title}: a diagnosis", seconds(noisy, 1), 10, ("a passing verdict", passing))
        del noisy
        if device == "cuda" and name == "attention":
            yield memory_row(title, verdict)
    if device == "cuda":
        x, y = (torch.randn(shape, device=device).bfloat16() for shape in ((2**16, 1), (1, 2**15)))
        yield memory_row(
            "x * y, 2^31 elements, bfloat16", partial(ulplab.assert_accurate, x * y, "x * y", (x, y))
        )


def plain_mxfp8(x: Any) -> float:
    """Its relative L2 error under the rule floor."""
    blocks = x.view(-1, 32).float()
    scales = (blocks.abs().amax(-1, keepdim=True).log2().floor() - 8).exp2()
    values = (blocks / scales).clamp(-448, 448).to(torch.float8_e4m3fn).float() * scales
    return float((values - blocks).norm() / blocks.norm())


def schemes() -> Iterator[Row]:
    torch.manual_seed(1)
    x = torch.randn(2**14, 2**14, device="cuda")
    for name in dict.fromkeys(own["subject"] for own in ulplab.quantize([1.0]).rows):
        yield row(
            f"{name} under all its rules, 2^28 f32 values",
            seconds(partial(ulplab.quantize, x, name), 5),
            0.05,
        )
    x = x.bfloat16()
    peer = "its error alone, in plain PyTorch", seconds(partial(plain_mxfp8, x), 5)
    yield row(
        "mxfp8 under floor, in bf16",
        seconds(partial(ulplab.quantize, x, "mxfp8", rule="floor"), 5),
        None,
        peer,
    )


def memory_row(title: str, work: Callable[[], object]) -> Row:
    """The most of the GPU's memory that it takes, by polling the driver."""
    torch.cuda.synchronize()
    least = before = torch.cuda.mem_get_info()[0]
    with ThreadPoolExecutor() as pool:
        running = pool.submit(work)
        while not running.done():
            least = min(least, torch.cuda.mem_get_info()[0])
            time.sleep(1e-3)
        running.result()
    return row(f"{title}: peak working memory", (before - least) / 1e6, 2**32 / 1e6) | {"unit": "MB"}


def finished(kernel: Callable[..., Any], inputs: list[Any]) -> None:
    if kernel(*inputs).is_cuda:
        torch.cuda.synchronize()


def import_time() -> Row:
    timed = "import time; t = time.perf_counter(); import ulplab; print(time.perf_counter() - t)"
    times = [float(subprocess.check_output([sys.executable, "-c", timed])) for _ in range(7)]
    return row("import ulplab", statistics.median(times), 0.2)


def main(name: str) -> None:
    kind, _, device = name.rpartition("-")
    if kind == "quantize":
        rows = list(schemes())
    elif kind == "judge":
        rows = list(verdicts("cuda" if device == "gpu" else "cpu"))
    else:
        rows = [*sweeps(), *small_calls("cuda")] if device == "gpu" else [import_time(), *small_calls("cpu")]
    environment = ulplab.sum([1], device=device).record["environment"] | {"torch": torch.__version__}
    json.dump({"benchmark": f"python-{name}", "environment": environment, "rows": rows}, sys.stdout, indent=1)


if __name__ == "__main__":
    main(*sys.argv[1:])
