"""Prints what blame costs on the cpu or on the gpu, beside a plain pass forward and back in f64."""

import copy
import json
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
import transformers

import ulplab
from models import decoder

# The shapes of Llama 3.2 1B. Its weights are random here.
LLAMA = {
    "vocab_size": 128256,
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "tie_word_embeddings": True,
}


def subject(device: str) -> tuple[str, Any, torch.Tensor]:
    if device == "cpu":
        return "SmolLM2-135M, 128 tokens", *decoder(torch.bfloat16, "HuggingFaceTB/SmolLM2-135M", 128)
    torch.manual_seed(1)
    with torch.device("cuda"):
        config = transformers.LlamaConfig(**LLAMA)
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
        return "a Llama of 1.2 billion, 1,024 tokens", model, torch.randint(config.vocab_size, (1, 1024))


def used_bytes(device: str) -> int:
    """All that the process has had on the host, or all that is in use on the GPU now."""
    if device == "cpu":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    free, total = torch.cuda.mem_get_info()
    return int(total - free)


def main(device: str) -> None:
    title, model, tokens = subject(device)
    with torch.no_grad():
        model(tokens)
    peak, start = 0, time.perf_counter()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(ulplab.blame, model, (tokens,))
        while not running.done():
            peak = max(peak, used_bytes(device))
            time.sleep(0.01)
    seconds, report = time.perf_counter() - start, running.result()
    print(report, report.record["blame"]["memory"], file=sys.stderr)
    if not report.record["blame"]["sum"]["adds_up"]:
        raise RuntimeError("the shares do not add to 1")
    wide = copy.deepcopy(model).double()
    for _ in range(2):
        start = time.perf_counter()
        wide(tokens).logits.square().sum().backward()
        float(next(wide.parameters()).grad.sum())
        peer = time.perf_counter() - start
    most_seconds = 60 if device == "cpu" else 30
    rows: list[dict[str, Any]] = [
        {"name": f"{title}, bf16", "value": seconds, "unit": "s", "target": most_seconds},
        {"name": "one pass forward and back in f64", "value": peer, "unit": "s"},
        {"name": "peak memory, with the model", "value": peak, "unit": "bytes"}
        | ({"target": 40e9} if device == "gpu" else {}),
    ]
    rows = [row | ({"met": row["value"] <= row["target"]} if "target" in row else {}) for row in rows]
    environment = report.record["environment"]
    json.dump(
        {"benchmark": f"blame-{device}", "environment": environment, "rows": rows}, sys.stdout, indent=1
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
