"""Three public models, each with an input. They come from the Hugging Face hub."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.image
import torch
import transformers

TEXT = (
    "The accuracy of a sum depends on the order in which its terms are added, "
    "and a graphics card seldom adds them in the order written. "
)

Subject = tuple[Any, torch.Tensor]


def tokens(name: str, count: int) -> torch.Tensor:
    text = TEXT * (1 + count // 20)
    return transformers.AutoTokenizer.from_pretrained(name)(text, return_tensors="pt").input_ids[:, :count]


def decoder(dtype: torch.dtype, name: str = "distilbert/distilgpt2", count: int = 32) -> Subject:
    return transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype).eval(), tokens(name, count)


def encoder(dtype: torch.dtype) -> Subject:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    model = transformers.AutoModel.from_pretrained(name, dtype=dtype, add_pooling_layer=False)
    return model.eval(), tokens(name, 32)


def convolutional(dtype: torch.dtype) -> Subject:
    """On Matplotlib's portrait of Grace Hopper, which is in the public domain."""
    import timm

    path = Path(matplotlib.get_data_path(), "sample_data/grace_hopper.jpg")
    image = torch.tensor(matplotlib.image.imread(path)).permute(2, 0, 1)[None] / 255
    image = (torch.nn.functional.interpolate(image, (128, 128), mode="area") - 0.45) / 0.225
    return timm.create_model("resnet18.a1_in1k", pretrained=True).eval().to(dtype), image.to(dtype)


MODELS: dict[str, Callable[[torch.dtype], Subject]] = {
    "distilgpt2": decoder,
    "all-MiniLM-L6-v2": encoder,
    "resnet18": convolutional,
}
