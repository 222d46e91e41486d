"""The seeded family of problems, and the planted bugs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from arithmetic import FORMULAS, Values, Way, evaluate, rounded

OPERATIONS = (
    *("sum", "mean", "variance", "dot", "scan", "matmul", "solve"),
    *("softmax", "logsumexp", "layernorm", "rmsnorm", "attention", "map"),
)
NARROWER = {"f64": "f32", "f32": "tf32", "f16": "bf16", "bf16": "e4m3"}
DISTRIBUTIONS: dict[str, Callable[[np.random.Generator, tuple[int, ...]], Values]] = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.random(shape),
    "small": lambda rng, shape: 0.02 * rng.normal(size=shape),
    "offset": lambda rng, shape: 10 + rng.normal(size=shape),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "heavy-tailed": lambda rng, shape: rng.standard_t(3, shape),
}


@dataclass(frozen=True)
class Case:
    op: str
    format: str
    distribution: str
    length: int
    arrays: list[Values]
    formula: str
    causal: bool

    def options(self) -> list[str]:
        own = {"map": ["--ref", self.formula], "attention": ["--causal"] * self.causal}
        axis = [] if self.op in ("matmul", "solve") else ["--axis", "-1"]
        return ["--format", self.format, *own.get(self.op, axis)]

    def result(self, way: Way, arrays: list[Values] | None = None) -> Values:
        return rounded(evaluate(self.op, arrays or self.arrays, way, self.formula, self.causal), self.format)

    def truth(self) -> Values:
        wide = [array.astype(np.longdouble) for array in self.arrays]
        return evaluate(self.op, wide, Way(), self.formula, self.causal)

    def bugs(self) -> dict[str, Values]:
        right = self.result(Way())
        narrow = NARROWER[self.format]
        swapped = right.copy()
        swapped.flat[-1] = right.flat[0]
        found = {
            "all zeros": np.zeros_like(right),
            "narrow inputs": self.result(Way(), [rounded(x, narrow).astype(x.dtype) for x in self.arrays]),
            "narrow result": rounded(rounded(right, narrow), self.format),
            "one wrong element": swapped,
            "scaled by 1.01": rounded(right * 1.01, self.format),
        }
        ways: dict[str, Way] = {}
        if self.op not in ("solve", "map"):
            accumulator = np.float32 if self.format == "f64" else np.float16
            ways["narrow accumulator"] = Way(run=self.length, accumulator=accumulator)
            ways["dropped element"] = Way(dropped=1)
            ways["dropped tile"] = Way(dropped=self.length % 32 or 32)
        if self.op in ("variance", "layernorm"):
            ways |= {"one-pass variance": Way(one_pass=True), "divided by n - 1": Way(ddof=1)}
        if self.op in ("layernorm", "rmsnorm"):
            ways["wrong eps"] = Way(eps=1e-6)
        if self.op in ("softmax", "logsumexp", "attention"):
            ways["no maximum subtracted"] = Way(shifted=False)
        return found | {name: self.result(way) for name, way in ways.items()}


def make_case(seed: int, index: int) -> Case:
    rng = np.random.default_rng([seed, index])

    def size(low: int, high: int) -> int:
        return round(float(np.exp(rng.uniform(np.log(low), np.log(high)))))

    op = OPERATIONS[index % len(OPERATIONS)]
    name = str(rng.choice(["f32", "f64"] if op == "solve" else ["f32", "f32", "f16", "bf16", "f64"]))
    distribution = str(rng.choice(list(DISTRIBUTIONS)))
    # NumPy's cumsum is serial, which past 4,096 terms is not honest.
    n = size(8, {"solve": 256, "scan": 4096, "attention": 2048, "matmul": 8192}.get(op, 65536))
    rows = size(1, min(64, 2**17 // n))
    head = int(rng.choice([32, 64, 128]))
    shapes: dict[str, list[tuple[int, ...]]] = {
        "dot": [(rows, n), (rows, n)],
        "matmul": [(rows, n), (n, size(1, 32))],
        "solve": [(n, n), (n, size(1, 3))],
        "layernorm": [(rows, n), (n,), (n,)],
        "rmsnorm": [(rows, n), (n,)],
        "attention": [(2, min(rows, 16), head), (2, n, head), (2, n, head)],
    }
    arrays = [rounded(DISTRIBUTIONS[distribution](rng, shape), name) for shape in shapes.get(op, [(rows, n)])]
    return Case(op, name, distribution, n, arrays, str(rng.choice(list(FORMULAS))), bool(rng.random() < 0.3))
