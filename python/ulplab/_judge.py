"""A kernel's outputs, against the truth of its inputs."""

import importlib.util
import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

from ulplab import _core
from ulplab._errors import InputError
from ulplab._habits import Finding, batch_dependence, changed_inputs, is_array, unrepeatable
from ulplab._options import Array, JudgeOptions
from ulplab._report import Report
from ulplab._request import run
from ulplab._suspects import take_suspects
from ulplab._tensors import copy_of, tensor_of

__tracebackhide__ = True

Inputs = tuple[Array, ...] | Mapping[str, Array] | Array
Arguments = tuple[Any, ...] | Mapping[str, Any]
Reference = str | Callable[..., Any]

_EXTRAS = ("scale_a", "scale_b", "global_scale_a", "global_scale_b", "original_a", "original_b")


def _as_tuple(value: Any) -> tuple[Array, ...]:
    """A list of numbers is one array, and a list of arrays is several."""
    several = isinstance(value, list) and any(getattr(item, "ndim", 0) > 0 for item in value[:4])
    return tuple(value) if several or isinstance(value, tuple) else (value,)


def _in_order(inputs: Mapping[str, Array], labels: list[str], usage: str) -> tuple[Array, ...]:
    by_label = {str(name).lower(): array for name, array in inputs.items()}
    if len(by_label) < len(inputs) or not by_label.keys() <= set(labels):
        raise InputError(f"{usage}, not {', '.join(map(str, inputs))}")
    return tuple(by_label.get(label) for label in labels)


def _is_name(reference: str, inputs: Inputs) -> bool:
    return reference.isidentifier() and not (isinstance(inputs, Mapping) and reference in inputs)


def _by_label(reference: str, inputs: Inputs) -> dict[str, Array]:
    """The arrays of a name or a formula."""
    labels = [x.lower() for x in json.loads(_core.operands(reference))] if _is_name(reference, inputs) else []
    if not labels:
        if isinstance(inputs, Mapping):
            return {str(name): array for name, array in inputs.items()}
        if len(_as_tuple(inputs)) > 2:
            raise InputError("a formula's inputs are a dict by name; only x and y may come in a tuple")
        return dict(zip("xy", _as_tuple(inputs), strict=False))
    usage = f"the inputs of {reference} are {', '.join(labels)}"
    arrays = list(_in_order(inputs, labels, usage) if isinstance(inputs, Mapping) else _as_tuple(inputs))
    while arrays and arrays[-1] is None:
        arrays.pop()
    if len(arrays) > len(labels):
        raise InputError(f"{usage}, and {len(arrays)} were given")
    named = dict(zip(labels, arrays, strict=False))
    for label, array in named.items():
        if array is None:
            raise InputError(f"{usage}, and {label} is missing")
    return named


def _arguments(inputs: Inputs) -> dict[str, Array] | tuple[Array, ...]:
    return dict(inputs) if isinstance(inputs, Mapping) else _as_tuple(inputs)


def _copies(inputs: Inputs) -> dict[str, Array] | tuple[Array, ...]:
    """An array that is given twice is still one."""
    arrays = tuple(inputs.values()) if isinstance(inputs, Mapping) else _as_tuple(inputs)
    made = {key: copy_of(array) for key, array in {id(array): array for array in arrays}.items()}
    copies = tuple(made[id(array)] for array in arrays)
    return dict(zip(inputs, copies, strict=True)) if isinstance(inputs, Mapping) else copies


def _results(got: Any, orders: list[list[Any]] | None = None) -> list[Array]:
    """Several come in a tuple, or in whatever PyTorch takes apart. `orders` gets the keys of each dict."""
    if isinstance(got, Mapping):
        keys = [key for key, value in got.items() if any(map(is_array, _results(value)))]
        if orders is not None:
            orders.append(keys)
        got = tuple(got[key] for key in keys)
    if not isinstance(got, tuple) and not (isinstance(got, list) and any(map(is_array, got))):
        return [got]
    return [leaf for item in got for leaf in _results(item, orders)]


def _returned(got: Any, orders: list[list[Any]] | None = None) -> list[Array]:
    """By a kernel. Its None is no result, as a reference's is none, so it cannot stand for a tensor."""
    results = [result for result in _results(got, orders) if result is not None]
    if not results:
        raise InputError("the kernel returned None; it must return its output")
    return results


def _named(results: Sequence[Array]) -> dict[str, Array]:
    return {f"got[{k}]" if len(results) > 1 else "got": array for k, array in enumerate(results)}


def _require_pytorch() -> None:
    if importlib.util.find_spec("torch") is None:
        raise InputError("a function is traced by PyTorch, which is not installed; give a name or a formula")


def _judge_text(
    got: Array, reference: str, inputs: Inputs, options: dict[str, Any], findings: list[Finding]
) -> Report:
    operands = {name: tensor_of(array, name) for name, array in _by_label(reference, inputs).items()}
    if _is_name(reference, inputs):
        extras = {name.upper(): array for name in _EXTRAS if (array := options.pop(name, None)) is not None}
        operands |= {label: tensor_of(array, label.lower()) for label, array in extras.items()}
    outputs = _named(got if isinstance(got, tuple) else (got,))
    if operands.keys() & outputs.keys():
        raise InputError("an input cannot be named got")
    if not _is_name(reference, inputs):
        reference, options = "formula", {"ref": reference, **options}

    def traced(function: Callable[..., Any]) -> Any:
        _require_pytorch()
        from ulplab._trace import reference as tracing

        return tracing.Reference(function, _arguments(inputs), None, []).listing([0])

    suspects, theirs = take_suspects(options, traced)
    facts = json.dumps({"labels": list(operands), "findings": findings, "suspects": suspects})
    tensors = [tensor_of(array, name) for name, array in outputs.items()]
    return run("judge", [reference, facts], options, [*operands.values(), *theirs], tensors)


def _take_backward(reference: Reference, options: dict[str, Any]) -> Any:
    """None for no gradients."""
    backward = options.pop("backward", None)
    if not isinstance(reference, str):
        if not callable(reference):
            raise InputError(f"the reference is a name, a formula or a PyTorch function, not {reference!r}")
        _require_pytorch()
    elif backward is not None and backward is not False:
        raise InputError("backward= needs a PyTorch function as the reference")
    return None if backward is False else backward


def judge(got: Array, reference: Reference, inputs: Inputs, **options: Unpack[JudgeOptions]) -> Report:
    """Says whether rounding explains the error of `got`, and if not, where it is wrong and why.

    `reference` is an operation's name, such as "softmax", a formula, such as "gelu(x @ w)", or a PyTorch
    function or module. `inputs` are its own, as a tuple or a dict by name. A tuple as `got` is the several
    results of a function, or else several outputs of one operation, and each gets a row.

    `backward=True` differentiates `got`, and judges the gradients too. With the outputs' gradients as
    `backward`, `got` has the outputs and then the gradients of the inputs and the parameters. None in a
    tuple leaves one out.

    `suspects` are other references, by name. One under which a faulty output passes is given as its cause.
    """
    rest: dict[str, Any] = dict(options)
    backward = _take_backward(reference, rest)
    if isinstance(reference, str):
        return _judge_text(got, reference, inputs, rest, [])
    from ulplab._trace import reference as tracing
    from ulplab._trace.results import judge_traced, kernel_gradients

    orders: list[list[Any]] = []
    results, arguments = _results(got, orders), _arguments(inputs)
    cotangents = tracing.cotangents_for(results, backward, rest.get("seed") or 1)
    by_autograd = cotangents is not None and len(results) == len(cotangents)
    traced = tracing.Reference(reference, arguments, cotangents, orders, tied=by_autograd)
    if cotangents and by_autograd:
        results += kernel_gradients(results, cotangents, traced, tracing.named_leaves(reference, arguments))
    return judge_traced(results, traced, rest, [])


def _by_name(reference: Reference, arguments: Arguments) -> dict[str, Any]:
    if isinstance(arguments, Mapping):
        return dict(arguments)
    if isinstance(reference, str):
        return dict(zip(_by_label(reference, arguments), arguments, strict=False))
    from ulplab._trace.reference import named_arguments

    return named_arguments(reference, arguments)


def check(
    kernel: Callable[..., Array],
    reference: Reference,
    inputs: Inputs,
    *,
    batch_axis: int | Mapping[str, int] | None = None,
    **options: Unpack[JudgeOptions],
) -> Report:
    """Calls the kernel on copies of the inputs, by name if they are a dict, and judges what it returns.

    It also reports, without failing, a kernel that changes its inputs, that differs from run to run or, given
    `batch_axis`, whose rows depend on the size of the batch.
    """
    if not callable(kernel):
        raise InputError("check needs a kernel to call; for its output, there is judge")
    rest: dict[str, Any] = dict(options)
    backward = _take_backward(reference, rest)
    if isinstance(reference, str):
        for name, array in _by_label(reference, inputs).items():
            tensor_of(array, name)  # Refuses a bad one before the kernel meets it.
    kept = _copies(inputs)
    named = _by_name(reference, kept)

    def call(values: Mapping[str, Any]) -> tuple[Array, dict[str, Array], Arguments]:
        own = _copies(dict(values) if isinstance(kept, dict) else (*values.values(), *kept[len(values) :]))
        if backward is not None and not isinstance(reference, str):
            from ulplab._trace.results import differentiable_call

            return *differentiable_call(kernel, reference, own, _arguments(inputs)), own
        return kernel(**own) if isinstance(own, dict) else kernel(*own), {}, own

    got, anchors, used = call(named)
    orders: list[list[Any]] = []
    results = _returned(got, orders)
    # A kernel may write its next output over this one.
    first = _named([copy_of(result) for result in results])
    findings = list(changed_inputs(named, _by_name(reference, used)))
    if not isinstance(reference, str):
        from ulplab._trace import reference as tracing
        from ulplab._trace.results import judge_traced, kernel_gradients

        cotangents = tracing.cotangents_for(results, backward, rest.get("seed") or 1)
        traced = tracing.Reference(reference, _arguments(inputs), cotangents, orders)
        if cotangents:
            found = kernel_gradients(results, cotangents, traced, anchors, kernel)
            first |= {f"{name}.grad": gradient for name, gradient in zip(traced.leaves, found, strict=True)}
    again, anchors, _ = call(named)
    second = _returned(again)
    if not isinstance(reference, str) and cotangents:
        second += kernel_gradients(second, cotangents, traced, anchors, kernel)
    findings += unrepeatable(first, second)
    if batch_axis is not None and all(finding["kind"] != "run_to_run" for finding in findings):
        findings += batch_dependence(lambda values: _returned(call(values)[0]), named, first, batch_axis)
    if isinstance(reference, str):
        outputs = tuple(first.values())
        return _judge_text(
            outputs if isinstance(got, tuple) or len(outputs) == 1 else got, reference, kept, rest, findings
        )
    return judge_traced(list(first.values()), traced, rest, findings)


def assert_accurate(
    got: Array, reference: Reference, inputs: Inputs, **options: Unpack[JudgeOptions]
) -> Report:
    """The same as `judge`, but it raises an AssertionError with the diagnosis unless the status is 0."""
    report = judge(got, reference, inputs, **options)
    if report.ok:
        if any(row["details"]["tolerance"]["outside"] for row in report.rows):
            warnings.warn(
                "rounding explains the error, but it is outside rtol and atol, which are only audited",
                stacklevel=2,
            )
        return report
    row = next(row for row in report.rows if row["verdict"] not in ("pass", "no_bound"))
    verdict = "fails as" if row["verdict"] == "fail" else "could not be shown to be"
    name = reference if isinstance(reference, str) else row["params"]["ref"]
    raise AssertionError(f"{row['subject']} {verdict} {name} in {row['format']}\n\n{report}")
