"""The operations in NumPy, written once over a way to add, so that a bug is a change to one step."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[Any]

PRECISION = {"f64": 53, "f32": 24, "tf32": 11, "f16": 11, "bf16": 8, "e4m3": 4}
EPS = 1e-5
FORMULAS: dict[str, Callable[[Values], Values]] = {
    "x / (1 + exp(-x))": lambda x: x / (1 + np.exp(-x)),
    "tanh(x)": np.tanh,
    "log1p(x * x)": lambda x: np.log1p(x * x),
}


def rounded(x: Values, name: str) -> Values:
    """The 16-bit formats are kept in f32. e4m3 stands for its precision alone."""
    if name in ("f64", "f32", "f16"):
        stored = np.asarray(x).astype({"f64": np.float64, "f32": np.float32, "f16": np.float16}[name])
        return stored.astype(np.float32) if name == "f16" else stored
    exponent = np.maximum(np.frexp(np.asarray(x, np.float64))[1], -125)
    fraction = np.rint(np.ldexp(np.asarray(x, np.float64), PRECISION[name] - exponent))
    return np.asarray(np.ldexp(fraction, exponent - PRECISION[name]), np.float32)


@dataclass(frozen=True)
class Way:
    """NumPy's own, unless a field says otherwise."""

    run: int = 0  # Add serially, in runs of this many terms,
    accumulator: type | None = None  # in this type.
    dropped: int = 0
    one_pass: bool = False
    shifted: bool = True
    ddof: int = 0
    eps: float = EPS

    def kept(self, x: Values) -> Values:
        return x * (np.arange(x.shape[-1]) < x.shape[-1] - self.dropped) if self.dropped else x

    def prefixes(self, x: Values) -> Values:
        return np.cumsum(self.kept(x), -1, self.accumulator).astype(x.dtype)

    def total(self, x: Values) -> Values:
        x = self.kept(x)
        if not self.run:
            return np.asarray(x.sum(-1, keepdims=True))
        runs = [
            np.cumsum(x[..., i : i + self.run], -1, self.accumulator) for i in range(0, x.shape[-1], self.run)
        ]
        return np.cumsum(np.stack([run[..., -1] for run in runs], -1), -1)[..., -1:].astype(x.dtype)

    def mean(self, x: Values) -> Values:
        return np.asarray(self.total(x) / x.dtype.type(x.shape[-1]))

    def product(self, a: Values, b: Values) -> Values:
        if not self.run:
            return np.asarray(self.kept(a) @ b)
        return self.total(a[..., None, :] * np.swapaxes(b, -1, -2)[..., None, :, :])[..., 0]

    def variance(self, x: Values) -> Values:
        if self.one_pass:
            return np.asarray(self.mean(x * x) - self.mean(x) ** 2)
        return np.asarray(self.total((x - self.mean(x)) ** 2) / x.dtype.type(x.shape[-1] - self.ddof))

    def shift(self, x: Values) -> Values:
        return np.asarray(x.max(-1, keepdims=True) if self.shifted else np.zeros_like(x[..., :1]))

    def softmax(self, x: Values) -> Values:
        powers = np.exp(x - self.shift(x))
        return np.asarray(powers / self.total(powers))

    def attention(self, q: Values, k: Values, v: Values, causal: bool) -> Values:
        scores = q @ np.swapaxes(k, -1, -2) / np.sqrt(q.dtype.type(q.shape[-1]))
        if causal:
            scores = np.where(np.tri(scores.shape[-2], scores.shape[-1]) > 0, scores, -np.inf).astype(q.dtype)
        return self.product(self.softmax(scores), v)


def _solved(a: Values, b: Values, way: Way) -> Values:
    """numpy.linalg.solve works in f64 whatever it is given, so the serial way is elimination in A's type."""
    if not way.run:
        x = np.linalg.solve(a.astype(float), b.astype(float)).astype(a.dtype)
        for _ in range(3 * (a.dtype == np.longdouble)):
            x += np.linalg.solve(a.astype(float), (b - a @ x).astype(float))
        return x
    n = len(a)
    system = np.hstack([a, b])
    for k in range(n):
        pivot = k + np.abs(system[k:, k]).argmax()
        system[[k, pivot]] = system[[pivot, k]]
        system[k + 1 :] -= np.outer(system[k + 1 :, k] / system[k, k], system[k])
    for k in reversed(range(n)):
        system[k, n:] /= system[k, k]
        system[:k, n:] -= np.outer(system[:k, k], system[k, n:])
    return system[:, n:]


def evaluate(op: str, arrays: list[Values], way: Way, formula: str, causal: bool) -> Values:
    x = arrays[0]
    eps = x.dtype.type(way.eps)
    steps: dict[str, Callable[[], Any]] = {
        "sum": lambda: way.total(x)[..., 0],
        "mean": lambda: way.mean(x)[..., 0],
        "variance": lambda: way.variance(x)[..., 0],
        "dot": lambda: way.product(x[:, None, :], arrays[1][:, :, None])[:, 0, 0],
        "scan": lambda: way.prefixes(x),
        "matmul": lambda: way.product(x, arrays[1]),
        "solve": lambda: _solved(x, arrays[1], way),
        "softmax": lambda: way.softmax(x),
        "logsumexp": lambda: (np.log(way.total(np.exp(x - way.shift(x)))) + way.shift(x))[..., 0],
        "layernorm": lambda: (x - way.mean(x)) / np.sqrt(way.variance(x) + eps) * arrays[1] + arrays[2],
        "rmsnorm": lambda: x / np.sqrt(way.mean(x * x) + eps) * arrays[1],
        "attention": lambda: way.attention(x, arrays[1], arrays[2], causal),
        "map": lambda: FORMULAS[formula](x),
    }
    return np.asarray(steps[op]())
