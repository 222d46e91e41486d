"""The user's own ideas of what a faulty kernel computes."""

from collections.abc import Callable, Mapping
from typing import Any

from ulplab._errors import InputError
from ulplab._tensors import Tensor, tensor_of

__tracebackhide__ = True


def take_suspects(
    options: dict[str, Any], trace: Callable[[Callable[..., Any]], Any]
) -> tuple[dict[str, Any], list[Tensor]]:
    """Takes them out of the options. Gives each formula or traced graph by name, and the graphs' inputs."""
    suspects = options.pop("suspects", None)
    if suspects is None:
        return {}, []
    if not isinstance(suspects, Mapping) or not all(isinstance(name, str) for name in suspects):
        raise InputError("suspects= is a dict of formulas or PyTorch functions, by name")
    found: dict[str, Any] = {}
    inputs: list[Tensor] = []
    for name, suspect in sorted(suspects.items()):
        if isinstance(suspect, str):
            found[name] = suspect
            continue
        if not callable(suspect):
            raise InputError(f"the suspect {name!r} is neither a formula nor a function")
        try:
            listing = trace(suspect)
        except InputError as error:
            raise InputError(f"in the suspect {name!r}: {error}") from error
        found[name] = {"labels": list(listing.inputs), "graph": listing.json()}
        inputs += [tensor_of(array, f"{label} (of {name})") for label, array in listing.inputs.items()]
    return found, inputs
