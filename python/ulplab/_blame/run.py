"""The one run of the user's model, after which all is as it was."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from ulplab._blame.custom import Functions, References, naming_launches
from ulplab._blame.measures import Outputs
from ulplab._blame.memory import Budget
from ulplab._blame.modules import Modules
from ulplab._blame.options import Options
from ulplab._blame.state import State, surroundings
from ulplab._blame.steps import Step, without_unread
from ulplab._blame.tape import Tape
from ulplab._errors import InputError
from ulplab._trace.call import tensors_in
from ulplab._trace.reference import Arguments, called

__tracebackhide__ = True


class Run(NamedTuple):
    steps: list[Step]
    outputs: Outputs
    segment_bytes: float
    facts: dict[str, Any]  # For the record.


def recorded(model: Callable[..., Any], arguments: Arguments, options: Options) -> Run:
    references = References({} if options.references is None else options.references)
    state, budget = State(), Budget(options.memory)
    around = surroundings(model)
    roots = {name: x for name, x in around.items() if isinstance(x, torch.nn.Module)}
    modules = Modules({name * (len(roots) > 1): x for name, x in roots.items()}, options.original, state.keep)
    for value in (*around.values(), *(arguments.values() if isinstance(arguments, dict) else arguments)):
        state.keep(value)
    tape = Tape(modules, references.of_operators, budget.take)
    torch.clear_autocast_cache()  # Or an earlier run's casts of the weights would be taken as given.
    try:
        for tensor in tensors_in(arguments):
            tape.watch(tensor)
        with state.restored(), modules.following(), naming_launches(tape), Functions(tape), tape:
            # A frame that the compiler has once skipped under a mode stays skipped.
            with torch.compiler.set_stance("force_eager"), references.watching(tape):
                result = called(model, arguments)
            with tape.pause():
                outputs = Outputs(result, tape.place_of)
    finally:
        tape.snapshots.restore()
        torch.clear_autocast_cache()
    if options.original is not None and not modules.rounded:
        raise InputError("original= has no weight that is wider than the model's of the same name")
    steps = without_unread(tape.steps, outputs.places)
    if not any(write.place.version.dtype != torch.float64 for step in steps for write in step.roundings):
        raise InputError("the model has no step in a format narrower than f64, in which the truth is found")
    memory, segment_bytes = budget.plan(steps, outputs.places)
    remarks = {"unmatched": modules.unmatched, "unused": references.unused(tape)}
    facts = {"steps": len(steps), "memory": memory} | {key: names for key, names in remarks.items() if names}
    return Run(steps, outputs, segment_bytes, facts)
