"""Puts a watcher in the place of each comparison, as soon as its library is imported."""

import contextlib
import functools
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple


class Seen(NamedTuple):
    function: str
    file: str
    line: int
    actual: Any
    expected: Any
    rtol: Any  # None: by the dtypes.
    atol: Any
    passed: bool


class _Function(NamedTuple):
    module: str
    name: str
    parameters: tuple[str, ...]  # The two arrays first.
    rtol: float | None
    atol: float | None


_WATCHED = (
    _Function("torch.testing", "assert_close", ("actual", "expected"), None, None),
    _Function("torch", "allclose", ("input", "other", "rtol", "atol"), 1e-5, 1e-8),
    _Function("numpy.testing", "assert_allclose", ("actual", "desired", "rtol", "atol"), 1e-7, 0),
)


@contextlib.contextmanager
def _unobserved(torch: Any) -> Iterator[None]:
    """The test's own modes and subclasses must not see the audit's operations."""
    if torch is None:
        yield
        return
    with torch._C.DisableTorchFunction(), torch.utils._python_dispatch._disable_current_modes():
        yield


def _watcher(
    original: Callable[..., Any], function: _Function, see: Callable[[Seen], None]
) -> Callable[..., Any]:
    @functools.wraps(original)
    def watched(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        torch = sys.modules.get("torch")
        if torch and torch.compiler.is_compiling():
            return original(*args, **kwargs)
        code = sys._getframe().f_code
        is_inner = any(frame.f_code is code for frame, _ in traceback.walk_stack(sys._getframe(1)))

        def report(passed: bool) -> None:
            caller = inspect.getframeinfo(sys._getframe(2), 0)
            named = dict(zip(function.parameters, args, strict=False)) | kwargs
            actual, expected = (named.get(name) for name in function.parameters[:2])
            rtol, atol = named.get("rtol", function.rtol), named.get("atol", function.atol)
            package = sys._getframe(2).f_globals.get("__name__", "").partition(".")[0]
            if not is_inner and package not in ("torch", "numpy"):
                with _unobserved(torch):
                    see(
                        Seen(
                            function.name,
                            caller.filename,
                            caller.lineno,
                            actual,
                            expected,
                            rtol,
                            atol,
                            passed,
                        )
                    )

        # A subclass or a mode knows the function by the name that it now has.
        arrays = (*args, *kwargs.values())
        try:
            if torch and function.module == "torch" and torch.overrides.has_torch_function(arrays):
                result = torch.overrides.handle_torch_function(watched, arrays, *args, **kwargs)
            else:
                result = original(*args, **kwargs)
        except AssertionError:
            report(False)
            raise
        report(result is not False)
        return result

    return watched


class Watch:
    """It imports neither library, since a suite may first set the variables that they read."""

    def __init__(self, see: Callable[[Seen], None]) -> None:
        self._see = see
        self._replaced: list[tuple[ModuleType, str, Any]] = []
        self._finding = False
        sys.meta_path.insert(0, self)
        for name in ("torch", "numpy.testing"):
            if name in sys.modules:
                self._replace_in(name)

    def stop(self) -> None:
        sys.meta_path.remove(self)
        for module, name, original in self._replaced:
            setattr(module, name, original)

    def find_spec(self, name: str, _path: Any = None, _target: Any = None) -> ModuleSpec | None:
        if name not in ("torch", "numpy.testing") or self._finding:
            return None
        self._finding = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._finding = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_watch(module: ModuleType) -> None:
                execute(module)
                self._replace_in(name)

            spec.loader.exec_module = execute_and_watch  # type: ignore[method-assign]
        return spec

    def _replace_in(self, library: str) -> None:
        for function in _WATCHED:
            if function.module.startswith(library):
                module = importlib.import_module(function.module)
                original = getattr(module, function.name)
                self._replaced.append((module, function.name, original))
                setattr(module, function.name, _watcher(original, function, self._see))
        if library == "torch":
            # TorchScript knows its built-in functions by their identity.
            torch = sys.modules["torch"]
            torch.jit._builtins._register_builtin(torch.allclose, "aten::allclose")
