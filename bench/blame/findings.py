"""Writes the two findings of docs/blame.md to a folder."""

import sys
from pathlib import Path

import torch

import ulplab
from models import decoder


def logits() -> ulplab.Report:
    return ulplab.blame(*decoder(torch.bfloat16), measure="kl")


def positions() -> ulplab.Report:
    model, tokens = decoder(torch.bfloat16, "HuggingFaceTB/SmolLM2-135M")

    def smollm2(positions: torch.Tensor) -> torch.Tensor:
        positions = positions.to(torch.bfloat16)
        return model(tokens, torch.ones_like(tokens), positions).logits

    return ulplab.blame(smollm2, 900 + torch.arange(tokens.shape[1])[None], measure="kl")


def main(folder: Path) -> None:
    report = logits()
    report.save(folder / "blame-distilgpt2.json")
    (folder / "blame-distilgpt2.txt").write_text(str(report))
    (folder / "blame-positions.txt").write_text(str(positions()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
