"""Which module is running, and the names of the weights."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook

from ulplab._blame.steps import Where
from ulplab._errors import InputError
from ulplab._options import Array
from ulplab._trace.lines import current_line

__tracebackhide__ = True


def weights_of(module: Any) -> dict[str, Array]:
    module = getattr(module, "_orig_mod", module)
    return dict(module.named_parameters(remove_duplicate=False)) | dict(
        module.named_buffers(remove_duplicate=False)
    )


class Modules:
    def __init__(self, roots: Mapping[str, Any], original: Any, met: Callable[[Any], None]) -> None:
        """`roots` are by the prefix of their modules' names. `met` is told of each root, and of any other."""
        if original is not None and not isinstance(original, torch.nn.Module | Mapping):
            raise InputError(f"original= is a module or a state dict, not {type(original).__name__}")
        self._originals = weights_of(original) if isinstance(original, torch.nn.Module) else original or {}
        self._names: dict[Any, tuple[str, str]] = {}
        self._running = [("", "")]
        self._met = met
        self._thread = threading.get_ident()
        # By storage: each weight that is narrower than its original, with that, its name and its module.
        self.rounded: dict[int, list[tuple[Array, Array, str, Where]]] = {}
        self.unmatched: list[str] = []  # Narrow ones that have no original.
        for prefix, root in roots.items():
            self._add_root(getattr(root, "_orig_mod", root), prefix)

    def where(self) -> Where:
        return Where(*self._running[-1], current_line.get())

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        def enter(module: Any, _args: Any) -> None:
            if threading.get_ident() == self._thread:
                if module not in self._names:
                    self._add_root(module, type(module).__name__ if self._names else "")
                self._running.append(self._names[module])

        def leave(_module: Any, _args: Any, _result: Any) -> None:
            if threading.get_ident() == self._thread:
                self._running.pop()

        with register_module_forward_pre_hook(enter), register_module_forward_hook(leave, always_call=True):
            yield

    def _add_root(self, root: Any, prefix: str) -> None:
        self._met(root)
        self._name(root, prefix, prefix)
        if not self._originals:
            return
        owners = dict(root.named_modules(remove_duplicate=False))
        for name, weight in weights_of(root).items():
            original = self._originals.get(name)
            if not weight.is_floating_point() or not weight.numel():
                continue
            if original is None:
                self.unmatched += [name] * (weight.itemsize < 4)
            elif original.shape != weight.shape:
                raise InputError(
                    f"{name} is {list(weight.shape)} in the model, and {list(original.shape)} in the original"
                )
            elif original.itemsize > weight.itemsize:
                owner, _, own = name.rpartition(".")
                where = Where(*self._names.get(owners[owner], (owner, owner)), None)
                self.rounded.setdefault(id(weight.untyped_storage()), []).append(
                    (weight, original, own, where)
                )

    def _name(self, module: Any, name: str, folded: str) -> None:
        """Layers repeat if they are numbered, and all of one class."""
        self._names[module] = name, folded
        children = dict(module.named_children())
        repeats = len(children) > 1 and len({type(child) for child in children.values()}) == 1
        for key, child in children.items():
            if child not in self._names:
                star = "*" if repeats and key.isdigit() else key
                self._name(child, f"{name}.{key}".lstrip("."), f"{folded}.{star}".lstrip("."))
