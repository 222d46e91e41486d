"""The values that the kernels' inputs are made of: a real model's, or random ones."""

import functools
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor

# "small" is normal times 0.02. "heavy_tails" is Student's t with 3 degrees of freedom, plus 1.
DATA = ("activations", "normal", "small", "heavy_tails")
LAYERS = (1, 9, 19, 28)

# Each list has five shapes, so twenty consecutive seeds pair every shape with every layer.
HIDDEN_SHAPES = ((173, 250), (61, 576), (290, 192), (301, 128), (150, 320))
MLP_SHAPES = ((50, 1000), (37, 1536), (64, 512), (59, 333), (41, 1100))
LOGIT_SHAPES = ((57, 1000), (37, 1536), (100, 512), (125, 333), (48, 1201))

T = TypeVar("T")


@functools.cache
def _read(path: str) -> dict[str, Tensor]:
    """The tensors of the bf16 safetensors file that activations.py wrote, in f32."""
    raw = bytearray(Path(path).read_bytes())
    start = 8 + int.from_bytes(raw[:8], "little")
    tensors = {}
    for name, entry in json.loads(raw[8:start]).items():
        if name != "__metadata__":
            first, last = entry["data_offsets"]
            flat = torch.frombuffer(raw[start + first : start + last], dtype=torch.bfloat16)
            tensors[name] = flat.view(entry["shape"]).float()
    for layer in LAYERS:
        stream = tensors[f"{layer}.hidden"] + tensors[f"{layer}.attention_out"]
        rstd = torch.rsqrt(stream.square().mean(-1, keepdim=True) + 1e-5)
        tensors[f"{layer}.mlp_input"] = stream * rstd * tensors[f"{layer}.mlp_norm"]
    return tensors


def rotary_tables(positions: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """The model's cosines and sines for `positions`, each half repeated as in Llama."""
    angles = positions[..., None].double() * 100000.0 ** (-torch.arange(0, dim, 2).double() / dim)
    angles = torch.cat((angles, angles), dim=-1)
    return angles.cos().float(), angles.sin().float()


def rotate_half(x: Tensor) -> Tensor:
    first, second = x.chunk(2, dim=-1)
    return torch.cat((-second, first), dim=-1)


class Draw:
    """The f32 tensors of one call of `inputs`. The seed picks the shape, the layer and the rows."""

    def __init__(self, data: str, seed: int) -> None:
        if data not in DATA:
            raise ValueError(f"data is one of {DATA}, not {data!r}")
        self.data, self.seed = data, seed
        self.real = data == "activations"
        self.generator = torch.Generator().manual_seed(seed * len(DATA) + DATA.index(data))

    def pick(self, options: Sequence[T]) -> T:
        return options[self.seed % len(options)]

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.generator, dtype=torch.float32)

    def integers(self, limit: int, count: int) -> Tensor:
        return torch.randint(limit, (count,), generator=self.generator)

    def saved(self, name: str) -> Tensor:
        path = os.environ.get("ULPLAB_ACTIVATIONS")
        if not path:
            raise RuntimeError("set ULPLAB_ACTIVATIONS to the file that activations.py wrote")
        tensors = _read(path)
        return tensors[name if name in tensors else f"{self.pick(LAYERS)}.{name}"]

    def values(self, name: str, rows: int, cols: int, scale: float = 1.0) -> Tensor:
        """Consecutive rows of the model's tensor `name`, or random values times `scale`."""
        if self.real:
            whole = self.saved(name)
            # Every third seed starts at the first token, whose hidden state has huge outliers.
            start = 0 if self.seed % 3 == 0 else self.seed * 37 % (len(whole) - rows + 1)
            return whole[start : start + rows, :cols].reshape(rows, cols).clone()
        x = self.normal(rows, cols)
        if self.data == "small":
            x = x * 0.02
        elif self.data == "heavy_tails":
            x = x * self.normal(3, rows, cols).square().mean(0).rsqrt() + 1
        return x * scale

    def gain(self, name: str, cols: int) -> Tensor:
        """The weights of a norm."""
        return self.saved(name)[:cols].clone() if self.real else 1 + 0.25 * self.normal(cols)

    def bias(self, cols: int) -> Tensor:
        """Always random, since the model has no biases."""
        return (0.002 if self.data == "small" else 0.1) * self.normal(cols)

    def labelled_logits(self) -> tuple[Tensor, Tensor]:
        """Logits and their labels, of which about one in ten is -100, to be ignored."""
        rows, cols = self.pick(LOGIT_SHAPES)
        logits = self.values("logits", rows, cols, scale=2.0)
        labels = self.integers(cols, rows)
        # The saved logits have the true next token in column 0: turn each row to bring it to the label.
        logits = logits.gather(1, (torch.arange(cols) - labels[:, None]) % cols)
        return logits, labels.masked_fill(self.integers(10, rows) == 0, -100)

    def heads(self, batch: int, heads: int, kv_heads: int, length: int, rotated: bool) -> list[Tensor]:
        """q, k and v as [batch, heads, length, 64], each query head with its own key head of the model."""
        q, k, v = (
            self.values(name, batch * length, count * 64).view(batch, length, count, 64).transpose(1, 2)
            for name, count in (("q", 9), ("k", 3), ("v", 3))
        )
        q = q.unflatten(1, (3, 3))[:, :kv_heads, : heads // kv_heads].flatten(1, 2)
        k, v = k[:, :kv_heads], v[:, :kv_heads]
        if rotated and self.real:
            cos, sin = rotary_tables(torch.arange(length), 64)
            q, k = q * cos + rotate_half(q) * sin, k * cos + rotate_half(k) * sin
        return [q, k, v]


def cast(dtype: torch.dtype, *tensors: Tensor) -> tuple[Tensor, ...]:
    return tuple(tensor.to(dtype).contiguous() for tensor in tensors)
