"""A gated linear recurrence over [steps, channels], scanned by chunks of 16 steps."""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from ..data import Draw, cast
from ..kernel import Kernel, Site

NAME = "gated_scan"
SHAPES = ((75, 250), (128, 192), (101, 320), (50, 576), (141, 100))


def reference(x: Tensor, gate: Tensor) -> Tensor:
    keep = torch.sigmoid(gate.float())
    fresh = (1 - keep) * x.float()
    states = [torch.zeros_like(fresh[0])]
    for a, b in zip(keep.unbind(), fresh.unbind(), strict=True):
        states.append(a * states[-1] + b)
    return torch.stack(states[1:]).to(x.dtype)


def call(module: ModuleType, x: Tensor, gate: Tensor) -> Any:
    return module.GatedScan.apply(x, gate)


def inputs(data: str, dtype: torch.dtype, seed: int) -> tuple[Tensor, ...]:
    draw = Draw(data, seed)
    steps, width = draw.pick(SHAPES)
    # The gates' bias of 2 makes the state last for several steps.
    return cast(dtype, draw.values("mlp_input", steps, width), draw.values("q", steps, width) + 2)


compose = Site(NAME, "forward", "compose")
forward = Site(NAME, "forward", "forward_kernel")
saving = Site(NAME, "backward", "forward_kernel")
backward = Site(NAME, "backward", "backward_kernel")

BUGS = (
    compose(
        "left_decay",
        "Joining two spans decays the earlier state by the earlier span's gates in place of the later's.",
        "b_left * a_right",
        "b_left * a_left",
    ),
    compose(
        "decay_bf16",
        "Products of gates are rounded to bf16.",
        "a_left * a_right",
        "(a_left * a_right).to(tl.bfloat16).to(tl.float32)",
    ),
    forward(
        "no_carry", "The state restarts from 0 every 16 steps.", "local + decay * carry[None, :]", "local"
    ),
    forward(
        "carry_one_step_early",
        "Each chunk of 16 steps starts from the state two steps before it in place of one.",
        "steps == chunk - 1",
        "steps == chunk - 2",
    ),
    forward(
        "carry_local",
        "The state passed on by a chunk of 16 steps lacks what earlier chunks contributed.",
        "chunk - 1, h, 0.0",
        "chunk - 1, local, 0.0",
    ),
    forward(
        "narrow_carry",
        "The state is rounded to the input's type every 16 steps.",
        "h, 0.0), 0)",
        "h, 0.0), 0).to(y_ptr.dtype.element_ty).to(tl.float32)",
    ),
    forward(
        "starts_at_first_input",
        "The initial state is the first input in place of 0.",
        "tl.zeros((BLOCK,), tl.float32)",
        "tl.sum(tl.load(x_ptr + cols, mask=cols < width, other=0.0).to(tl.float32), 0)",
    ),
    forward(
        "narrow_keep",
        "The gate a that multiplies the state is rounded to the input's type.",
        "keep = tl.sigmoid(gate)",
        "keep = tl.sigmoid(gate).to(y_ptr.dtype.element_ty).to(tl.float32)",
    ),
    forward(
        "keep_limit",
        "The gate a that multiplies the state is clamped above at 0.99.",
        "keep = tl.sigmoid(gate)",
        "keep = tl.minimum(tl.sigmoid(gate), 0.99)",
    ),
    forward(
        "input_weight_root",
        "The input is weighted by sqrt(1 - a^2) in place of 1 - a.",
        "tl.sigmoid(-gate) * x",
        "tl.sqrt(1 - keep * keep) * x",
    ),
    saving(
        "state_saved_bf16",
        "The gate's gradient uses states rounded to bf16.",
        "state_ptr + offsets, h,",
        "state_ptr + offsets, h.to(tl.bfloat16),",
    ),
    saving(
        "state_saved_local",
        "The gate's gradient uses states that restart from 0 every 16 steps.",
        "state_ptr + offsets, h,",
        "state_ptr + offsets, local,",
    ),
    backward(
        "same_step_gate",
        "dh[t+1] is decayed by a[t] in place of a[t+1].",
        "gate_ptr + offsets + width",
        "gate_ptr + offsets",
    ),
    backward(
        "last_gate_lost",
        "The gradient from the last step is decayed by 0.5 in place of its gate.",
        "t + 1 < n",
        "t + 2 < n",
    ),
    backward(
        "backward_carry_undecayed",
        "The gradient carried into a chunk of 16 steps is not decayed within it.",
        "decay * carry[None, :]",
        "carry[None, :]",
    ),
    backward(
        "backward_narrow_carry",
        "The state's gradient is rounded to the input's type every 16 steps.",
        "dh, 0.0), 0)",
        "dh, 0.0), 0).to(dx_ptr.dtype.element_ty).to(tl.float32)",
    ),
    backward(
        "current_state",
        "The gate's gradient uses h[t] in place of h[t-1], except at the first step.",
        "state_ptr + offsets - width",
        "state_ptr + offsets",
    ),
    backward(
        "first_state_lost",
        "The gate's gradient at the second step takes the previous state as 0.",
        "(t > 0)",
        "(t > 1)",
    ),
    backward(
        "dgate_no_input",
        "The gate's gradient has h[t-1] in place of h[t-1] - x[t].",
        "(previous - x)",
        "previous",
    ),
    backward(
        "admit_cancels",
        "The backward pass forms 1 - a from a rounded to the input's type.",
        "tl.sigmoid(-gate)",
        "1 - keep.to(dx_ptr.dtype.element_ty).to(tl.float32)",
    ),
)

KERNEL = Kernel(NAME, "own", "gated_scan", call, reference, inputs, (0, 1), BUGS)
