"""PyTorch's own kernels on a GPU, with the settings under which they accumulate in at least f32."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from arithmetic import EPS, FORMULAS, Values
from cases import Case

TYPES = {"f64": torch.float64, "f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
FUNCTIONS = dict(zip(FORMULAS, [functional.silu, torch.tanh, lambda x: torch.log1p(x * x)], strict=True))


def start() -> dict[str, str]:
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    torch.linalg.solve(
        torch.eye(2, device="cuda"), torch.ones(2, device="cuda")
    )  # Threads must not race to load it.
    return {"device": torch.cuda.get_device_name(), "pytorch": torch.__version__}


def result(case: Case) -> Values:
    x, *others = (torch.from_numpy(array).to("cuda", TYPES[case.format]) for array in case.arrays)
    steps: dict[str, Callable[[], Any]] = {
        "sum": lambda: x.sum(-1),
        "mean": lambda: x.mean(-1),
        "variance": lambda: x.var(-1, correction=0),
        "dot": lambda: torch.stack([torch.dot(a, b) for a, b in zip(x, others[0], strict=True)]),
        # Unless it is told otherwise, cumsum accumulates a 16-bit type in that type.
        "scan": lambda: x.cumsum(-1, dtype=torch.promote_types(x.dtype, torch.float32)).to(x.dtype),
        "matmul": lambda: x @ others[0],
        "solve": lambda: torch.linalg.solve(x, others[0]),
        "softmax": lambda: x.softmax(-1),
        "logsumexp": lambda: x.logsumexp(-1),
        "layernorm": lambda: functional.layer_norm(x, x.shape[-1:], *others, EPS),
        "rmsnorm": lambda: functional.rms_norm(x, x.shape[-1:], *others, EPS),
        "attention": lambda: functional.scaled_dot_product_attention(
            x[None], others[0][None], others[1][None], is_causal=case.causal
        )[0],
        "map": lambda: FUNCTIONS[case.formula](x),
    }
    return np.asarray(steps[case.op]().double().cpu().numpy(), case.arrays[0].dtype)
