"""A PyTorch function on given inputs: its outputs and gradients, and their listing."""

import contextlib
import inspect
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._pytree import keystr, tree_flatten_with_path, tree_map

from ulplab._errors import InputError
from ulplab._habits import is_array
from ulplab._options import Array
from ulplab._tensors import dtype_name, is_of, tensor_of
from ulplab._trace.call import tensors_in
from ulplab._trace.listing import Listing, number
from ulplab._trace.tracer import Escapes, Tracer

__tracebackhide__ = True

Arguments = tuple[Any, ...] | Mapping[str, Any]


def as_torch(value: Any) -> Any:
    """A tensor that has a storage to itself. What is no array stays as it is."""
    if is_of(value, "cupy", "ndarray") or is_of(value, "jax", "Array"):
        value = torch.from_dlpack(value.copy())
    elif is_of(value, "numpy", "ndarray"):
        dtype = getattr(torch, dtype_name(value.dtype), None)
        if dtype is None:
            raise InputError(f"PyTorch has no dtype {value.dtype}")
        value = torch.from_numpy(
            value.astype(value.dtype.newbyteorder("="), "C").view(f"u{value.itemsize}")
        ).view(dtype)
    return value.detach().clone() if isinstance(value, torch.Tensor) else value


def called(function: Callable[..., Any], arguments: Arguments) -> Any:
    return function(**arguments) if isinstance(arguments, Mapping) else function(*arguments)


def name_of(function: Callable[..., Any]) -> str:
    wrapped = getattr(function, "func", function)  # Of a functools.partial.
    name = str(getattr(wrapped, "__name__", type(wrapped).__name__))
    return "the reference" if name == "<lambda>" else name


def named_arguments(function: Callable[..., Any], arguments: Arguments) -> dict[str, Any]:
    """By the names of the function's parameters, where it tells them."""
    if not isinstance(arguments, Mapping):
        names: list[str] = []
        with contextlib.suppress(ValueError, TypeError):
            parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
            names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        arguments = {
            names[k] if k < len(names) else f"input{k + 1}": value for k, value in enumerate(arguments)
        }
    return dict(arguments)


def named_leaves(function: Callable[..., Any], arguments: Arguments) -> dict[str, Any]:
    leaves = tree_flatten_with_path(named_arguments(function, arguments))[0]
    return {f"{path[0].key}{keystr(path[1:])}": leaf for path, leaf in leaves}


def parameters_of(function: Callable[..., Any]) -> dict[str, Array]:
    module = getattr(
        function, "_orig_mod", getattr(function, "__self__", function)
    )  # Of torch.compile, or a method.
    return dict(module.named_parameters()) if isinstance(module, torch.nn.Module) else {}


def _names_around(function: Callable[..., Any]) -> dict[int, str]:
    """Of what a function may use beside its arguments, by id."""
    around = dict(getattr(function, "keywords", {}))
    with contextlib.suppress(TypeError, ValueError):
        seen = inspect.getclosurevars(getattr(function, "func", function))
        around |= {**seen.globals, **seen.nonlocals}
    names = {id(value): name for name, value in around.items()}
    for name, value in around.items():
        if isinstance(value, torch.nn.Module):
            names |= {id(leaf): own for own, leaf in value.named_parameters(name)}
    return names


def _in_order(result: Any, orders: list[Sequence[Any]]) -> Any:
    """With each dict in the order of the kernel's next one, which is used up."""
    if isinstance(result, tuple | list):
        return [_in_order(item, orders) for item in result]
    if not isinstance(result, Mapping):
        return result
    keys = [key for key, value in result.items() if tensors_in(value)]
    order = orders.pop(0) if orders and keys else keys
    if set(order) != set(keys):
        raise InputError(f"the reference gives the keys {keys}, and the kernel {list(order)}")
    return [_in_order(result[key], orders) for key in order]


def differentiated(function: Callable[..., Any], arguments: Arguments) -> list[str]:
    """The inputs that ask for a gradient or, if none does, all the floating ones."""
    leaves = {
        k: v
        for k, v in named_leaves(function, arguments).items()
        if "float" in dtype_name(getattr(v, "dtype", ""))
    }
    return [name for name, leaf in leaves.items() if getattr(leaf, "requires_grad", False)] or list(leaves)


def gradients(
    outputs: Sequence[Array], cotangents: Sequence[Array | None], leaves: Sequence[Array]
) -> list[Array | None]:
    pairs = [
        (out, c) for out, c in zip(outputs, cotangents, strict=True) if c is not None and out.requires_grad
    ]
    if not pairs or not leaves:
        return [None] * len(leaves)
    ends, weights = zip(*pairs, strict=True)
    # Given tensors, autograd would run a checkpoint or a custom backward with the trace's function mode off.
    edges = [[*map(torch.autograd.graph.get_gradient_edge, tensors)] for tensors in (ends, leaves)]
    return list(torch.autograd.grad(*edges, weights, retain_graph=True, allow_unused=True))


def cotangents_for(outputs: Sequence[Array], backward: Any, seed: int) -> list[Array | None] | None:
    """Those given or, for True, seeded normal numbers that every format from bf16 up holds."""
    if backward is None:
        return None
    if backward is not True:
        given = list(backward) if isinstance(backward, tuple | list) else [backward]
        if not all(cotangent is None or is_array(cotangent) for cotangent in given):
            raise InputError("backward= is True, or the outputs' gradients as an array or a tuple of arrays")
        return [as_torch(cotangent) for cotangent in given]
    generator = torch.Generator().manual_seed(seed)
    return [
        torch.randn(out.shape, generator=generator, dtype=torch.float32, device="cpu")
        .bfloat16()
        .to(out.device, out.dtype)
        if isinstance(out, torch.Tensor) and out.is_floating_point()
        else None
        for out in outputs
    ]


@contextlib.contextmanager
def without_libraries() -> Iterator[None]:
    """Their fused operations have no rules."""
    # The public switches would reset the user's other flags, or are frozen by PyTorch's test tools.
    before = torch._C._get_cudnn_enabled(), torch._C._get_mkldnn_enabled()
    try:
        torch._C._set_cudnn_enabled(False)
        torch._C._set_mkldnn_enabled(False)
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        torch._C._set_cudnn_enabled(before[0])
        torch._C._set_mkldnn_enabled(before[1])


class Reference:
    """`results` are its outputs and then, given cotangents, the gradients of `leaves`.

    `orders` are the keys of the kernel's dicts. With `tied`, a tensor that is given twice has one gradient.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        arguments: Arguments,
        cotangents: Sequence[Array | None] | None,
        orders: Sequence[Sequence[Any]],
        tied: bool = False,
    ) -> None:
        function = getattr(function, "_orig_mod", getattr(function, "_torchdynamo_orig_callable", function))
        self.name = name_of(function)
        self._given = arguments, cotangents, orders, tied
        tracer = Tracer()
        with without_libraries(), torch.inference_mode(False), torch.set_grad_enabled(cotangents is not None):
            copies: dict[int, Any] = {}
            own = tree_map(
                lambda x: (
                    copies.setdefault(id(x), as_torch(x)) if tied or cotangents is None else as_torch(x)
                ),
                dict(arguments) if isinstance(arguments, Mapping) else arguments,
            )
            inputs, parameters = named_leaves(function, own), parameters_of(function)
            leaves: dict[str, Array] = {}
            if cotangents is not None:
                for name in differentiated(function, arguments):
                    if not inputs[name].requires_grad:
                        leaves[name] = inputs[name].requires_grad_()
                leaves |= {name: leaf for name, leaf in parameters.items() if leaf.requires_grad}
            buffers = dict(function.named_buffers()) if isinstance(function, torch.nn.Module) else {}
            weights = {f"cotangent{k + 1 if k else ''}": c for k, c in enumerate(cotangents or ())}
            for name, tensor in (buffers | parameters | weights | inputs).items():
                if isinstance(tensor, torch.Tensor) and tensor.layout == torch.strided:
                    tracer.storages.names[tensor.untyped_storage()] = name, tensor
            try:
                with Escapes(tracer), tracer:
                    # PyTorch lets no leaf be changed in place.
                    fresh = tree_map(lambda x: x.clone() if getattr(x, "requires_grad", False) else x, own)
                    outputs = self._outputs(called(function, fresh), cotangents, orders)
                    others = self._others(function, tracer, leaves) if cotangents else {}
                    leaves |= others
                    with tracer.attention.weights_recomputed():
                        found = gradients(outputs, cotangents, list(leaves.values())) if cotangents else []
            finally:
                tracer.storages.restore()
        self.leaves, self.outputs = list(leaves), len(outputs)
        self.parameters = parameters | others
        self.dtypes = [tensor.dtype for tensor in (*outputs, *leaves.values())]
        self.unreached = [name for name, gradient in zip(leaves, found, strict=True) if gradient is None]
        zeros = [number(0).expanded(leaf.shape) for leaf in leaves.values()]
        self.results = [tracer.result(out) if out.numel() else None for out in outputs]
        self.results += [
            None if 0 in zero.shape else zero if gradient is None else tracer.result(gradient)
            for gradient, zero in zip(found, zeros, strict=True)
        ]

    def beside(self, function: Callable[..., Any], kept: Sequence[int]) -> Listing:
        """Those results of another function of the same arguments."""
        other = Reference(function, *self._given)
        if len(other.results) != len(self.results):
            raise InputError(f"it gives {len(other.results)} results, and the reference {len(self.results)}")
        return other.listing(kept)

    def listing(self, kept: Sequence[int]) -> Listing:
        return Listing([self.results[k] or number(0) for k in kept])

    @staticmethod
    def _others(
        function: Callable[..., Any], tracer: Tracer, leaves: Mapping[str, Array]
    ) -> dict[str, Array]:
        """The parameters that it reaches some other way, as through a closure."""
        names, known = _names_around(function), set(map(id, leaves.values()))
        others: dict[str, Array] = {}
        for key, tensor in tracer.differentiable.items():
            if key not in known:
                unnamed = key not in names or names[key] in leaves
                others[f"parameter{len(others) + 1}" if unnamed else names[key]] = tensor
        return others

    @staticmethod
    def _outputs(
        result: Any, cotangents: Sequence[Array | None] | None, orders: Sequence[Sequence[Any]]
    ) -> list[Array]:
        outputs = tensors_in(_in_order(result, list(orders)))
        if not outputs:
            raise InputError(
                f"the reference returned {type(result).__name__}, and should return tensors of PyTorch"
            )
        if any(out.is_complex() or out.layout != torch.strided for out in outputs):
            raise InputError(
                "the reference's result is complex or sparse; use torch.view_as_real, or .to_dense()"
            )
        if cotangents is not None:
            shapes = [
                out.shape if c is None else c.shape for c, out in zip(cotangents, outputs, strict=False)
            ]
            if len(cotangents) != len(outputs) or shapes != [out.shape for out in outputs]:
                raise InputError(
                    f"the shapes do not fit: the outputs are {[list(out.shape) for out in outputs]}, "
                    f"and their gradients {[list(c.shape) for c in cotangents if c is not None]}; "
                    "each output needs one, or None"
                )
        return outputs


def evaluator(listing: Listing) -> Callable[..., tuple[str, object]]:
    """Of the opaque steps. It is given the step's index and its operands, as DLPack capsules."""

    def evaluate(*capsules: object) -> tuple[str, object]:
        index, *operands = map(torch.from_dlpack, capsules)
        own = listing.steps[int(index)].evaluate
        assert own is not None
        with torch.no_grad():
            result = tensor_of(own(operands).clone(), "an opaque step")
        return json.dumps(result.layout), result

    return evaluate
