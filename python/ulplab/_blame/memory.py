"""How much memory the analysis takes, which is known once the model has run."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import torch

from ulplab._blame.steps import Place, Step
from ulplab._errors import MachineError
from ulplab._options import Array

__tracebackhide__ = True

_MOST_SEGMENTS = 12  # The values that pass between two are kept for all of them.
_USUAL_SEGMENT = 2**32  # Bytes. A model within it is differentiated in one piece, which saves a pass.


def _wide_bytes(step: Step) -> int:
    """Of its operands, its results and what it makes on the way, in f64."""
    places = [*step.operands, *(write.place for write in step.writes)]
    return 8 * (sum(math.prod(place.shape) for place in places) + step.scratch)


def segments_of(steps: Sequence[Step], most: float) -> list[list[Step]]:
    held = 0
    segments: list[list[Step]] = [[]]
    for step in steps:
        if held >= most:
            segments.append([])
            held = 0
        segments[-1].append(step)
        held += _wide_bytes(step)
    return segments


def _free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return int(torch.cuda.mem_get_info(device)[0] + cached)
    return 1024 * int(re.findall(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())[0])


class Budget:
    def __init__(self, limit: int | None) -> None:
        self._limit = limit
        self._free: dict[torch.device, int] = {}
        self._copied: dict[torch.device, int] = {}

    def take(self, values: Array) -> bool:
        """Counts a copy. Once the copies and their errors cannot fit, the run goes on only to be sized."""
        device = values.device
        if device not in self._free:
            self._free[device] = _free_bytes(device) if self._limit is None else self._limit
        self._copied[device] = self._copied.get(device, 0) + values.numel() * (values.itemsize + 4)
        return self._copied[device] <= self._free[device]

    def plan(self, steps: Sequence[Step], outputs: Sequence[Place]) -> tuple[int, float]:
        """The bytes needed, and those of a segment.

        Calibrated: beside a segment, the largest step is held about twice, and the outputs 6 times.
        """
        sizes = [_wide_bytes(step) for step in steps]
        work = sum(4 * step.writes[0].place.version.size for step in steps if step.kind == "weights")
        work += 2 * max(sizes) + 6 * 8 * sum(math.prod(place.shape) for place in outputs)
        main = max(self._copied, key=self._copied.__getitem__)
        room = self._free[main] - self._copied[main] - work
        segment = max(sum(sizes) / _MOST_SEGMENTS, min(sum(sizes), _USUAL_SEGMENT, room / 2))
        for device, copied in self._copied.items():
            if (need := copied + (work + segment) * (device == main)) > self._free[device]:
                raise MachineError(
                    f"blame needs about {need / 1e6:,.2f} MB on {device} beside the model, and has "
                    f"{self._free[device] / 1e6:,.2f} MB; give it a shorter input, a smaller batch or a part "
                    "of the model"
                )
        return int(self._copied[main] + work + segment), segment
