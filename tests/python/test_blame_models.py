"""Blame on unmodified models of Hugging Face."""

import pytest

import ulplab

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

TEXT = "The accuracy of a sum depends on the order in which its terms are added."


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    torch.manual_seed(1)
    return "cpu" if request.param == "cpu" else request.getfixturevalue("cuda") and "cuda"


def llama(device, dtype=torch.bfloat16, **options):
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "vocab_size": 256}
    config = transformers.LlamaConfig(
        **sizes, num_attention_heads=4, num_key_value_heads=2, initializer_range=0.1
    )
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype, **options)
    return model.to(device).eval(), torch.randint(256, (1, 32), device=device)


def test_distilgpt2_blames_the_rounding_of_its_logits():
    name = "distilbert/distilgpt2"
    try:
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16)
        tokens = transformers.AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt")
    except OSError as error:
        pytest.skip(f"{name} could not be loaded: {error}")
    report = ulplab.blame(model, tokens, measure="kl")
    assert (report.status, report.rows[0]["subject"]) == (0, "lm_head: mm"), str(report)
    assert report.rows[0]["details"]["share"] > 0.8
    assert report.record["blame"]["keep"]["steps"] == [report.rows[0]["params"]["step"]]


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
def test_a_llama_blames_positions_in_bf16(device, attention):
    model, tokens = llama(device, attn_implementation=attention)

    def forward(positions):
        return model(tokens, torch.ones_like(tokens), position_ids=positions.to(torch.bfloat16)).logits

    report = ulplab.blame(forward, torch.arange(900, 932, device=device)[None])
    first = report.rows[0]["details"]
    assert (report.status, first["operation"], first["share"] > 0.9) == (0, "_to_copy", True), str(report)
    assert "positions.to" in first["source"]["code"]


def test_a_cache_is_left_as_it_was_under_autocast(device):
    model, tokens = llama(device, torch.float32)
    with torch.no_grad(), torch.autocast(device, torch.bfloat16):
        cache = model(tokens[:, :24]).past_key_values
        report = ulplab.blame(model, {"input_ids": tokens[:, 24:], "past_key_values": cache})
    assert (report.status, cache.get_seq_length()) == (0, 24), str(report)
    assert "model.layers.*.mlp.up_proj" in [entry["module"] for entry in report.record["blame"]["modules"]]


def test_a_mixture_of_experts_is_followed_through_its_router():
    torch.manual_seed(1)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "vocab_size": 64}
    config = transformers.MixtralConfig(**sizes, num_attention_heads=2, num_key_value_heads=2)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    report = ulplab.blame(model, torch.randint(64, (1, 16)))
    assert report.status == 0, str(report)
    assert any(row["details"]["module"].endswith("experts") for row in report.rows)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_a_convolutional_net_is_sound(device, dtype):
    config = transformers.ResNetConfig(embedding_size=16, hidden_sizes=[32, 32], depths=[1, 1])
    model = transformers.ResNetModel(config).to(device, dtype).eval()
    report = ulplab.blame(model, torch.randn(2, 3, 32, 32, device=device, dtype=dtype))
    assert (report.status, report.record["blame"]["sum"]["adds_up"]) == (0, True), str(report)
