"""An operation of PyTorch, ready to run again in any format."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_unflatten

from ulplab._blame.steps import Place
from ulplab._options import Array, Dtype
from ulplab._trace.call import Invocation, tensors_in
from ulplab._trace.storages import as_real

Named = dict[str, Any]

_STEPPED = ("floor", "ceil", "trunc", "round", "sign", "sgn", "floor_divide", "heaviside")
PRODUCTS = ("mm", "addmm", "bmm", "baddbmm", "addbmm")


def _attention(named: Named) -> Array:
    query, key = named["query"], named["key"]
    return torch.nn.functional.scaled_dot_product_attention(
        query,
        key,
        named["value"],
        named.get("attn_mask", named.get("attn_bias")),
        is_causal=named["is_causal"],
        scale=named["scale"],
        enable_gqa=query.shape[-3] != key.shape[-3],
    )


def _batch_norm(named: Named) -> Array:
    x = named["input"]
    by_channel: list[Array] = [
        None if named.get(key) is None else named[key].view(-1, *[1] * (x.dim() - 2))
        for key in ("running_mean", "running_var", "weight", "bias")
    ]
    mean, variance, weight, bias = by_channel
    if named.get("training"):
        variance, mean = torch.var_mean(x, [0, *range(2, x.dim())], correction=0, keepdim=True)
    y = (x - mean) * torch.rsqrt(variance + named.get("eps", named.get("epsilon")))
    y = y if weight is None else y * weight
    return (y if bias is None else y + bias).to(x.dtype)


def _scaled_product(named: Named) -> Array:
    """A block of scales is as long as their number leaves it."""

    def scaled(codes: Array, scales: Array) -> Array:
        scales = torch.atleast_2d(scales)
        for axis, (extent, count) in enumerate(zip(codes.shape, scales.shape, strict=True)):
            scales = scales.repeat_interleave(extent // count, axis)
        return codes.to(scales.dtype) * scales

    product = scaled(named["self"], named["scale_a"]) @ scaled(named["mat2"], named["scale_b"])
    return product if named["bias"] is None else product + named["bias"]


def _grouped_product(named: Named) -> Array:
    """Each run of rows has a matrix of its own, as in a mixture of experts."""
    rows, matrices = named["self"], named["mat2"]
    if named["offs"] is None:
        return rows @ matrices
    ends = [0, *named["offs"].tolist()]
    if (rows.dim(), matrices.dim(), ends[-1], named["bias"]) != (2, 3, len(rows), None):
        raise ValueError("only groups that fill the rows of the first factor have a formula")
    return torch.cat([rows[a:b] @ matrices[k] for k, (a, b) in enumerate(itertools.pairwise(ends)) if a < b])


def _power(named: Named) -> Array:
    """PyTorch's kernels take these powers in steps, each in the tensor's own format."""
    x = named["self"]
    return {3: lambda: x * x * x, -2: lambda: 1 / (x * x), -0.5: lambda: 1 / x.sqrt()}[named["exponent"]]()


def _formula_for(name: str) -> Callable[[Named], Array] | None:
    """Of the first result of a kernel that has no f64, or no derivative by every operand."""
    if name.startswith("_scaled_dot_product") and "backward" not in name:
        return _attention
    if "batch_norm" in name and "backward" not in name and "_stats" not in name and "_elemt" not in name:
        return _batch_norm
    return {"_scaled_mm": _scaled_product, "_grouped_mm": _grouped_product}.get(name)


def _written_by(call: Invocation) -> list[str]:
    """The arguments that it changes."""
    return [a.name for a in call.op._schema.arguments if a.alias_info is not None and a.alias_info.is_write]


def changed_by(call: Invocation) -> list[Array]:
    return tensors_in([call.named[name] for name in _written_by(call)])


def results_in_order(changed: list[Array], result: Any) -> list[Array]:
    """What it changes comes first. The run and its replays both number their writes by this."""
    return changed + [x for x in tensors_in(result) if all(x is not own for own in changed)]


def is_stepped(call: Invocation) -> bool:
    return call.name.removesuffix("_") in _STEPPED or call.get("rounding_mode") is not None


def is_random(call: Invocation) -> bool:
    return bool(
        torch.Tag.nondeterministic_seeded in call.op.tags
        and call.get("training", call.get("train", True))
        and call.get("dropout_p", True)
    )


def scratch_of(call: Invocation) -> int:
    """Attention in f64 holds its scores about three times."""
    if _formula_for(call.name) is not _attention:
        return 0
    return int(3 * call.named["query"].shape[:-1].numel() * call.named["key"].shape[-2])


def may_use_tf32(call: Invocation) -> bool:
    backends = {"convolution": torch.backends.cudnn.conv} | dict.fromkeys(
        PRODUCTS, torch.backends.cuda.matmul
    )
    return bool(
        call.name in backends
        and call.tensors[0].is_cuda
        and call.tensors[0].dtype == torch.float32
        and backends[call.name].fp32_precision == "tf32"
    )


@contextlib.contextmanager
def _computing_in(dtype: Dtype) -> Iterator[None]:
    """The default dtype is that of a factory, and of a quotient of integers."""
    backends = torch.backends.cudnn.conv, torch.backends.cuda.matmul
    default, loose = torch.get_default_dtype(), [b for b in backends if b.fp32_precision == "tf32"]
    try:
        torch.set_default_dtype(dtype)
        for backend in loose:
            backend.fp32_precision = "ieee"
        yield
    finally:
        torch.set_default_dtype(default)
        for backend in loose:
            backend.fp32_precision = "tf32"


def widened(value: Any, dtype: Dtype) -> Any:
    """A floating tensor or dtype, in at least that dtype."""
    if isinstance(value, torch.Tensor):
        return value.to(widened(value.dtype, dtype))
    if not isinstance(value, torch.dtype):
        return value
    if value.is_complex:
        return torch.promote_types(value, dtype)
    return dtype if value.is_floating_point and value.itemsize < dtype.itemsize else value


class Operation:
    def __init__(self, call: Invocation, place_of: Callable[[Array], Place]) -> None:
        self._op, self._default = call.op, torch.get_default_dtype()
        self._outs = [a.name for a in call.op._schema.arguments if a.is_out]
        self._written = [name for name in _written_by(call) if name not in self._outs]
        self._positional = [a.name for a in call.op._schema.arguments][: len(call.args)]
        self._keywords = [name for name in call.kwargs if name not in self._outs]
        self.formula = _formula_for(call.name)
        self._as_written = None if self.formula is _scaled_product else self.formula
        if call.name in ("pow", "pow_") and len(call.tensors) == 1 and call.values[0] is call.tensors[0]:
            self._as_written = _power if call.named["exponent"] in (3, -2, -0.5) else None
        named = {name: value for name, value in call.named.items() if name not in self._outs}
        if call.name.startswith("nan_to_num") and call.tensors[0].is_floating_point():
            largest = torch.finfo(call.tensors[0].dtype).max  # Its defaults go by the dtype.
            named |= {"posinf": call.get("posinf", largest), "neginf": call.get("neginf", -largest)}
            self._positional = list(named)
        leaves, self._tree = tree_flatten(named)
        self._leaves = [place_of(x) if isinstance(x, torch.Tensor) else x for x in leaves]
        self.operands = [x for x in self._leaves if isinstance(x, Place)]
        self.labels = [
            f"{name}{k + 1 if k else ''}".replace("self", "input")
            for name, value in named.items()
            for k in range(len(tensors_in(value)))
        ]

    def __call__(self, operands: Sequence[Array], dtype: Dtype | None) -> list[Array]:
        if dtype is None:
            return self._run(self._named(operands, None), None)
        with _computing_in(widened(self._default, dtype)):
            return self._run(self._named(operands, dtype), self.formula)

    def as_written(self, operands: Sequence[Array]) -> list[Array]:
        """In the run's formats, and in operations that the judge knows."""
        return self._run(self._named(operands, None), self._as_written)

    def _named(self, operands: Sequence[Array], dtype: Dtype | None) -> Named:
        pending = iter(operands)
        leaves = []
        for leaf in self._leaves:
            value = next(pending) if isinstance(leaf, Place) else leaf
            value = value if dtype is None else widened(value, dtype)
            leaves.append(leaf.shown(value) if isinstance(leaf, Place) else value)
        named: Named = tree_unflatten(leaves, self._tree)
        if dtype is not None and "half_to_float" in named:
            named["half_to_float"] = False
        return named

    def _run(self, named: Named, formula: Callable[[Named], Array] | None) -> list[Array]:
        if formula is not None:
            return [formula(named)]
        # Batch norm's schema does not say that it changes its running statistics.
        for name in [*self._written, *(["running_mean", "running_var"] if named.get("training") else [])]:
            value = named.get(name)
            if value is not None:
                named[name] = [x.clone() for x in value] if isinstance(value, list) else value.clone()
        op = self._op.overloadpacket if self._outs else self._op
        result = op(*map(named.get, self._positional), **{name: named[name] for name in self._keywords})
        changed = tensors_in([named[name] for name in self._written])
        return [as_real(x.resolve_conj()) for x in results_in_order(changed, result)]
