"""What a kernel and a bug are, and how a kernel is loaded with a bug planted in it."""

import ast
import functools
import importlib
import importlib.metadata
import importlib.util
import sys
import tempfile
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

import torch

LIGER_VERSION = "0.8.7"

Stage = Literal["forward", "backward"]


@dataclass(frozen=True)
class Bug:
    """The substitution of `new` for `old` in one top-level function or class of a kernel's module."""

    name: str
    says: str
    old: str
    new: str
    within: str
    stage: Stage  # A "backward" bug changes only gradients. A "forward" one may change them too.
    occurrence: int | None = None  # Counted from 0. None: `old` occurs exactly once.

    def plant(self, text: str) -> str:
        """The module's source `text` with this bug in it."""
        nodes = [node for node in ast.parse(text).body if getattr(node, "name", None) == self.within]
        if len(nodes) != 1:
            raise ValueError(f"{self.name}: the module defines {self.within} {len(nodes)} times")
        lines = text.splitlines(keepends=True)
        first, last = nodes[0].lineno - 1, nodes[0].end_lineno
        pieces = "".join(lines[first:last]).split(self.old)
        found, index = len(pieces) - 1, self.occurrence or 0
        if found <= index or (self.occurrence is None and found > 1):
            raise ValueError(f"{self.name}: {self.old!r} occurs {found} times in {self.within}")
        body = self.old.join(pieces[: index + 1]) + self.new + self.old.join(pieces[index + 1 :])
        return "".join([*lines[:first], body, *lines[last:]])


@dataclass(frozen=True)
class Site:
    """Makes the bugs of one function of one kernel, named `kernel.name`."""

    kernel: str
    stage: Stage
    within: str

    def __call__(self, name: str, says: str, old: str, new: str, occurrence: int | None = None) -> Bug:
        return Bug(f"{self.kernel}.{name}", says, old, new, self.within, self.stage, occurrence)


@dataclass(frozen=True)
class Kernel:
    """A Triton kernel with its PyTorch reference, its inputs and its bugs."""

    name: str
    source: Literal["liger", "own"]
    module: str  # In liger_kernel.ops, or in this package's own/.
    call: Callable[..., Any]  # Takes the loaded module, then the inputs.
    reference: Callable[..., Any]
    inputs: Callable[[str, torch.dtype, int], tuple[torch.Tensor, ...]]
    differentiable: tuple[int, ...]  # The positions of the inputs that get gradients.
    bugs: tuple[Bug, ...]

    @property
    def backward(self) -> bool:
        return bool(self.differentiable)

    def text(self, bug: Bug | None = None) -> str:
        """The source of the kernel's module, with `bug` planted if one is given."""
        if bug is not None and bug not in self.bugs:
            raise ValueError(f"{bug.name} is not a bug of {self.name}")
        if self.source == "own":
            path = Path(__file__).parent / "own" / f"{self.module}.py"
        else:
            liger = importlib.metadata.distribution("liger-kernel")
            if liger.version != LIGER_VERSION:
                raise RuntimeError(f"the corpus needs liger-kernel=={LIGER_VERSION}, not {liger.version}")
            path = Path(str(liger.locate_file(f"liger_kernel/ops/{self.module}.py")))
        text = path.read_text(encoding="utf-8")
        return text if bug is None else bug.plant(text)

    def load(self, bug: Bug | None = None) -> Callable[..., Any]:
        """The kernel as a function of GPU tensors, which it leaves unchanged."""
        return functools.partial(self.call, _import(self.module, self.text(bug)))


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="corpus-")


def _import(stem: str, text: str) -> ModuleType:
    # Triton reads a kernel's source back from its file, so the file lasts as long as the process.
    path = Path(_scratch().name) / f"{stem}_{uuid.uuid4().hex}.py"
    path.write_text(text, encoding="utf-8")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"cannot import {path}")
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
