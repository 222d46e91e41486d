"""A user's reference for a custom step, in the forms that a replay and the judge take."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from ulplab._blame.steps import Place, Step, Values, Version, advance
from ulplab._options import Array, Dtype
from ulplab._trace.call import tensors_in


def giving_changes(reference: Callable[..., Any], changed: Sequence[int]) -> Callable[..., Any]:
    """After its results, it gives the tensors at these places among its arguments."""

    @functools.wraps(reference)
    def giving(*args: Any, **kwargs: Any) -> list[Array]:
        return tensors_in(reference(*args, **kwargs)) + [tensors_in((args, kwargs))[k] for k in changed]

    return giving if changed else reference


def with_inputs(reference: Callable[..., Any], inputs: Any) -> Callable[[], tuple[Callable[..., Any], Any]]:
    """For the judge, which calls it later, under the autocast of now."""
    autocast = {
        device: torch.get_autocast_dtype(device)
        for device in ("cpu", "cuda")
        if torch.is_autocast_enabled(device)
    }

    def bind() -> tuple[Callable[..., Any], Any]:
        args, kwargs = tree_map_only(Place, lambda place: place.shown(place.read()), inputs)

        def bound(*own: Any) -> Any:
            with contextlib.ExitStack() as stack:
                for device, dtype in autocast.items():
                    stack.enter_context(torch.autocast(device, dtype))
                return reference(*own[: len(args)], **dict(zip(kwargs, own[len(args) :], strict=True)))

        return bound if autocast or kwargs else reference, (*args, *kwargs.values())

    return bind


def as_one(steps: list[Step], wanted: list[Place]) -> tuple[list[Place], Callable[..., list[Array]]]:
    """The operands and the function of several steps together."""
    computed = [step for step in steps if step.function is not None]
    own = {write.place.version for step in computed for write in step.writes}
    read = [*(version for step in computed for version in step.reads), *(place.version for place in wanted)]
    outside: list[Version] = list(dict.fromkeys(version for version in read if version not in own))
    for version in own:
        version.values = None

    def function(operands: Sequence[Array], dtype: Dtype | None) -> list[Array]:
        made: Values = dict(zip(outside, operands, strict=True))
        advance(computed, made, lambda step, given: step.evaluate(given, dtype))
        return [place.read(made) for place in wanted]

    return [Place.whole(version) for version in outside], function
