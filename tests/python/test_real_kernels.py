"""What NVIDIA's and PyTorch's kernels give on a GPU passes, and the same result 5% too large does not."""

import contextlib
from functools import partial

import pytest

import ulplab


@pytest.fixture
def randn(cuda):
    cuda.manual_seed(1)
    return lambda dtype, *shape: cuda.randn(*shape, device="cuda").to(getattr(cuda, dtype))


def expect_pass(kernel, reference, inputs, **options):
    report = ulplab.check(kernel, reference, inputs, **options)
    print(
        *(
            f"{r['subject']} {r['details']['grade']} {float(r['details']['honest_share']):.2f};"
            for r in report.rows
        )
    )
    assert report.ok, str(report)
    options.pop("backward", None)
    assert not ulplab.judge(kernel(*inputs) * 1.05, reference, inputs, **options).ok


@contextlib.contextmanager
def tf32(torch, allowed):
    before = torch.backends.cuda.matmul.allow_tf32, torch.backends.cudnn.allow_tf32
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = allowed
    try:
        yield
    finally:
        torch.backends.cuda.matmul.allow_tf32, torch.backends.cudnn.allow_tf32 = before


@pytest.mark.parametrize("backend", ["FLASH_ATTENTION", "CUDNN_ATTENTION", "EFFICIENT_ATTENTION"])
@pytest.mark.parametrize(("dtype", "peak"), [("bfloat16", 1), ("bfloat16", 8), ("float16", 8)])
def test_attention_forward_and_backward(cuda, randn, backend, dtype, peak):
    from torch.nn.attention import SDPBackend, sdpa_kernel

    def reference(q, k, v):
        hidden = cuda.ones(512, 512, dtype=cuda.bool, device="cuda").triu(1)
        scores = (q.float() @ k.float().mT / 8).masked_fill(hidden, -cuda.inf)
        return (scores.softmax(-1) @ v.float()).to(q.dtype)

    def kernel(q, k, v):
        with sdpa_kernel(getattr(SDPBackend, backend)):
            return cuda.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)

    q, k, v = (randn(dtype, 1, 4, 512, 64) for _ in range(3))
    inputs = (q * peak, k, v)
    expect_pass(kernel, reference, inputs, backward=True)
    expect_pass(kernel, "attention", inputs, causal=True, like="fused")
    if backend == "FLASH_ATTENTION":
        expect_pass(
            kernel,
            partial(cuda.nn.functional.scaled_dot_product_attention, is_causal=True),
            inputs,
            backward=True,
        )


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
@pytest.mark.parametrize(("m", "k", "n"), [(256, 4096, 256), (1, 1024, 512), (16, 16384, 64)])
def test_cublas(cuda, randn, dtype, m, k, n):
    with tf32(cuda, False):
        expect_pass(cuda.matmul, "matmul", (randn(dtype, m, k), randn(dtype, k, n)))


@pytest.mark.parametrize("fast", [False, True])
def test_cublas_in_fp8(cuda, randn, fast):
    if cuda.cuda.get_device_capability() < (8, 9):
        pytest.skip("this GPU has no FP8")
    a, b = randn("float8_e4m3fn", 128, 4096), randn("float8_e4m3fn", 128, 4096).t()
    one = cuda.ones((), device="cuda")
    kernel = partial(cuda._scaled_mm, scale_a=one, scale_b=one, out_dtype=cuda.float32, use_fast_accum=fast)
    expect_pass(kernel, "matmul", (a, b))
    expect_pass(kernel, kernel, (a, b))
    assert ulplab.judge(kernel(a, b), "matmul", (a, b), accumulate="f32").status == 1


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
@pytest.mark.parametrize("options", [{"padding": 1}, {"stride": 2, "groups": 4}])
def test_cudnn_convolutions(cuda, randn, dtype, options):
    module = cuda.nn.Conv2d(32, 64, 3, **options).to("cuda", getattr(cuda, dtype))
    with tf32(cuda, False):
        expect_pass(module, module, (randn(dtype, 2, 32, 16, 16),), backward=True)


def test_tf32_fails_unless_it_is_declared(cuda, randn):
    for kernel, inputs in (
        (cuda.matmul, (randn("float32", 256, 512), randn("float32", 512, 256))),
        (cuda.nn.functional.conv2d, (randn("float32", 8, 64, 32, 32), randn("float32", 64, 64, 3, 3))),
    ):
        with tf32(cuda, True):
            report = ulplab.check(kernel, kernel, inputs)
            assert report.status == 1
            assert report.rows[0]["details"]["passes_with"] == {"operands": "tf32"}
            expect_pass(kernel, kernel, inputs, operands="tf32")


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_compiled_fusions(cuda, randn, dtype):
    F = cuda.nn.functional

    def block(x, residual, weight):
        h = F.gelu(x) * F.silu(residual) + residual
        return (h * cuda.rsqrt(h.pow(2).mean(-1, keepdim=True) + 1e-6) * weight / 8).softmax(-1)

    inputs = (randn(dtype, 128, 1024), randn(dtype, 128, 1024), randn(dtype, 1024))
    expect_pass(cuda.compile(block), block, inputs, backward=True)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_a_transformers_block_with_its_gradients(cuda, randn, family, dtype):
    transformers = pytest.importorskip("transformers")
    sizes = {
        "hidden_size": 128,
        "num_attention_heads": 4,
        "num_hidden_layers": 1,
        "vocab_size": 64,
        "use_cache": False,
    }
    own = {"num_key_value_heads": 2, "intermediate_size": 256} if family == "llama" else {"n_positions": 64}
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(family, **sizes, **own))
    model = model.to("cuda", getattr(cuda, dtype)).eval()

    class Block(cuda.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, x):
            return self.model(inputs_embeds=x).last_hidden_state

    with tf32(cuda, False):
        expect_pass(block := Block(), block, (randn(dtype, 2, 64, 128),), backward=True)


@pytest.mark.parametrize("shape", [(700, 1001), (3, 400_000), (200_000, 5)])
@pytest.mark.parametrize(("dtype", "memory"), [("float32", 2**32), ("bfloat16", 2**27)])
def test_a_truth_that_stays_on_the_gpu_gives_the_hosts_row(cuda, randn, shape, dtype, memory):
    x, y = randn(dtype, *shape), randn(dtype, *shape)
    x[0, :3] = cuda.tensor([0, cuda.inf, cuda.nan])
    right = x * y + x / 3
    wrong = right.clone()
    wrong[-2, 1:40] *= 1.5

    def flat(value, path=""):
        if not isinstance(value, dict | list):
            return {path: value}
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, item in items for k, v in flat(item, f"{path}/{key}").items()}

    for got, status in ((right, 0), (wrong, 1)):
        there, here = (
            ulplab.judge(
                got.to(to), "x * y + x / 3", (x.to(to), y.to(to)), memory=memory, rtol=1e-7, atol=1e-8
            )
            for to in ("cuda", "cpu")
        )
        assert there.status == status
        found, expected = (flat(report.rows[0] | {"seconds": 0}) for report in (there, here))
        assert found == pytest.approx(expected, rel=1e-6, abs=0)


def test_a_large_product_has_the_hosts_exact_figures(cuda, randn):
    a, b = randn("float32", 1024, 1536), randn("float32", 1536, 1100)
    got = a @ b
    there = ulplab.judge(got, "matmul", (a, b), memory=2**27).rows[0]
    here = ulplab.judge(got.cpu(), "matmul", (a.cpu(), b.cpu()), like="rounded").rows[0]
    assert there["undecided"] == here["undecided"] == 0
    assert (there["misrounded"], there["worst"]) == (here["misrounded"], here["worst"])


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize(("batch", "columns"), [(2, 4200), (3, 1500)])
def test_a_factor_that_is_copied_in_bands_has_every_column_judged(request, torch, device, batch, columns):
    if device == "cuda":
        request.getfixturevalue("cuda")
    torch.manual_seed(1)
    a, b = (torch.randint(-8, 9, (batch, rows, 4096), device=device).float() for rows in (2, columns))
    got = a @ b.mT  # It is exact.
    got[-1, -1, -2] += 1
    (row,) = ulplab.judge(got, lambda a, b: a @ b.mT, (a, b)).rows
    assert (row["misrounded"], row["worst"]["index"]) == (1, got.numel() - 2)
