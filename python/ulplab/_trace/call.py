"""One operation of PyTorch, as it ran."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from ulplab._options import Array
from ulplab._trace.listing import View
from ulplab._trace.storages import Storages


def tensors_in(tree: Any) -> list[Array]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


@dataclass
class Invocation:
    op: Any
    args: Sequence[Any]
    kwargs: dict[str, Any]
    result: Any = field(default=None, kw_only=True)

    @property
    def name(self) -> str:
        return str(self.op.overloadpacket.__name__)

    @cached_property
    def named(self) -> dict[str, Any]:
        """All its arguments, in the schema's order."""
        schema = self.op._schema.arguments
        given = {
            argument.name: value for argument, value in zip(schema, self.args, strict=False)
        } | self.kwargs
        return {argument.name: given.get(argument.name, argument.default_value) for argument in schema}

    @property
    def values(self) -> list[Any]:
        return list(self.named.values())

    @cached_property
    def tensors(self) -> list[Array]:
        return tensors_in((self.args, self.kwargs))

    @property
    def outputs(self) -> list[Array]:
        return tensors_in(self.result)

    @property
    def is_complex(self) -> bool:
        return any(tensor.is_complex() for tensor in (*self.tensors, *self.outputs))

    def get(self, name: str, otherwise: Any = None) -> Any:
        return otherwise if self.named.get(name) is None else self.named[name]


@dataclass
class Call(Invocation):
    """In a trace."""

    storages: Storages

    def read(self, tensor: Array) -> View:
        return self.storages.read(tensor)

    def is_settled(self, tensor: Array) -> bool:
        return self.storages.is_settled(tensor)

    def with_tensors(self, change: Callable[[Array], Array]) -> Any:
        """Runs it again, on other tensors."""
        args, kwargs = tree_map_only(torch.Tensor, change, (self.args, self.kwargs))
        return self.op(*args, **kwargs)


# It gives None if it does not cover the call, and None among several for a result that stays as it ran.
Rule = Callable[[Call], View | Sequence[View | None] | None]
