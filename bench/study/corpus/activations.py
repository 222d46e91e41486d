"""Save activations, weights and gradients of SmolLM2-135M for the corpus's inputs.

From bench/study, with transformers installed:

    python -m corpus.activations activations.safetensors

Then set ULPLAB_ACTIVATIONS to that file's path.
"""

import argparse
import importlib
from typing import Any

import torch
from torch import Tensor

from .data import LAYERS

MODEL = "HuggingFaceTB/SmolLM2-135M"
TOKENS, MLP_TOKENS, LOGIT_TOKENS, LOGITS = 320, 64, 128, 1536

TEXT = """\
The ferry to the island leaves at seven in the morning, and in winter it carries more mail than people. \
The captain has made the crossing for thirty-one years. She says that the tide tables are right about the \
time of high water but often wrong about its height, because a steady wind from the west can pile half a \
metre of the sea into the bay.

Last year the harbour office put a sensor on the end of the pier. It measures the level of the water every \
six minutes and writes the result to a small computer in the ticket hut. A student wrote the program that \
reads it:

def daily_mean(levels):
    total = 0.0
    for level in levels:
        total += level
    return total / len(levels)

For the first few weeks nobody looked at the numbers. Then, on the night of 14 November, the water rose to \
4.82 metres, covered the car park and lifted two boats onto the road. The next morning the whole village \
wanted to know whether it would happen again. "How often should we expect a flood like that?" the mayor \
asked. The student answered that one winter of data was not enough to say, and that they should look for \
older records.

They found them in the church. Since 1871, each keeper of the lighthouse had written the highest tide of \
the month in a book, in feet and inches, along with notes on the weather, the price of oil and the birds \
that struck the lamp. It took the school three months to copy the figures. When they were finally drawn on \
a single chart, the line climbed slowly from left to right, and the great storms stood above it like the \
posts of a fence. The council voted to raise the sea wall by one metre before the end of the next summer.
"""


def _target_first(logits: Tensor, targets: Tensor) -> Tensor:
    """For each row, the logit of its target and then those of the first other tokens."""
    others = torch.arange(LOGITS - 1).expand(len(targets), -1)
    columns = torch.cat((targets[:, None], others + (others >= targets[:, None])), dim=1)
    return logits.gather(1, columns)[-LOGIT_TOKENS:]


def collect(model: Any, ids: Tensor) -> dict[str, Tensor]:
    """Run the model on all of `ids` but the last, which is only a target."""
    saved: dict[str, Tensor] = {}

    def record(name: str, module: Any, rows: int = TOKENS, of_input: bool = False) -> None:
        def hook(_: Any, args: tuple[Tensor, ...], output: Tensor) -> None:
            saved[name] = (args[0] if of_input else output)[0, :rows]

        module.register_forward_hook(hook)

    model.requires_grad_(False)
    weights = []
    for index in LAYERS:
        layer = model.model.layers[index]
        record(f"{index}.hidden", layer.input_layernorm, of_input=True)
        record(f"{index}.attention_out", layer.self_attn.o_proj)
        for name in ("q", "k", "v"):
            record(f"{index}.{name}", getattr(layer.self_attn, f"{name}_proj"))
        record(f"{index}.gate", layer.mlp.gate_proj, MLP_TOKENS)
        record(f"{index}.up", layer.mlp.up_proj, MLP_TOKENS)
        saved[f"{index}.input_norm"] = layer.input_layernorm.weight
        saved[f"{index}.mlp_norm"] = layer.post_attention_layernorm.weight
        saved[f"{index}.weight"] = layer.mlp.gate_proj.weight[:192]
        weights.append(layer.mlp.gate_proj.weight.requires_grad_())

    logits, targets = model(ids[None, :-1]).logits[0], ids[1:]
    saved["logits"] = _target_first(logits, targets)
    # A weaker prediction of the same tokens: the head applied to an earlier hidden state.
    early = model.lm_head(model.model.norm(saved[f"{LAYERS[-1]}.hidden"]))
    saved["early_logits"] = _target_first(early, targets)

    losses = torch.nn.functional.cross_entropy(logits, targets, reduction="none")
    for part, loss in enumerate(losses.chunk(3)):
        gradients = torch.autograd.grad(loss.mean(), weights, retain_graph=True)
        for index, gradient in zip(LAYERS, gradients, strict=True):
            saved[f"{index}.gradient{part}"] = gradient[:64]
    return {name: tensor.detach().bfloat16().contiguous() for name, tensor in saved.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=f"Save tensors of {MODEL} for the corpus's inputs.")
    parser.add_argument("path", help="the safetensors file to write")
    path = parser.parse_args().path
    transformers = importlib.import_module("transformers")
    ids = transformers.AutoTokenizer.from_pretrained(MODEL)(TEXT, return_tensors="pt").input_ids[0]
    if len(ids) <= TOKENS:
        raise ValueError(f"the text has {len(ids)} tokens, and {TOKENS + 1} are needed")
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32).eval()
    importlib.import_module("safetensors.torch").save_file(collect(model, ids[: TOKENS + 1]), path)


if __name__ == "__main__":
    main()
