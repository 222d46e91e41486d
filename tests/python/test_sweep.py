import math

import numpy as np
import pytest

import ulplab

FINITE_F16 = (-65504, 65504)


def rounded(function):
    return lambda *xs: function(*(x.astype(np.float64) for x in xs)).astype(xs[0].dtype)


def every_f16():
    return np.arange(1 << 16, dtype=np.uint16).view(np.float16)


def test_the_figures_are_those_of_a_plain_check():
    def crude(x):
        return np.float16(1) / (np.float16(1) + np.exp(-x))

    x = every_f16()[np.isfinite(every_f16())]
    with np.errstate(all="ignore"):
        truth = 1 / (1 + np.exp(-x.astype(np.float64)))
        errors = abs(crude(x) - truth) / 2 ** (np.floor(np.log2(truth)).clip(-14) - 10)
        misrounded = np.count_nonzero(crude(x) != truth.astype(np.float16))
    (row,) = ulplab.sweep(crude, "sigmoid", np.float16, range=FINITE_F16).rows
    assert (row["count"], row["exhaustive"], row["undecided"]) == (len(x), True, 0)
    assert (row["max_ulp"], row["misrounded"]) == (pytest.approx(errors.max(), rel=1e-9), misrounded)
    assert float.fromhex(row["worst"]["input"][0]) == x[errors.argmax()]


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32", "float64"])
def test_the_dtype_says_whose_arrays_the_function_gets(library, name):
    if (library.name, name) == ("jax", "float64"):
        with pytest.raises(ulplab.InputError, match="jax_enable_x64"):
            ulplab.sweep(abs, "abs", library.dtype(name), device=library.device)
        return
    kind = type(library.array(np.ones(1, np.float32)))

    def wrong_at_three(x):
        assert (type(x), x.dtype) == (kind, library.dtype(name))
        return x * (1 + (x == 3).to(x.dtype) if library.name == "torch" else (1 + (x == 3)).astype(x.dtype))

    options = {"device": library.device, "max_ulp": 0, "range": (3, 3 + 2**-40 if name == "float64" else 3.5)}
    report = ulplab.sweep(wrong_at_three, "x", library.dtype(name), **options)
    (row,) = report.rows
    assert (report.status, row["misrounded"], row["max_abs"], row["exhaustive"]) == (1, 1, 3, True)
    assert row["bounds"][0]["breaks_in"] == [["0x1.8p+1", "0x1.8p+1"]]
    assert row["details"]["implementation"].startswith(library.name)
    assert 'ulplab.sweep(..., at="0x1.8p+1")' in str(report)


def test_each_input_is_given_once_and_its_first_output_is_kept():
    calls = []

    def wrong_at_first(x):
        calls.append(x)
        return np.where((x == 5) & (len(calls) == 1), x + 1, x)

    (row,) = ulplab.sweep(wrong_at_first, "x", np.float16, max_ulp=1).rows
    assert (row["worst"]["input"], row["worst"]["got"], row["verdict"]) == (["0x1.4p+2"], "0x1.8p+2", "fail")
    assert [x.tobytes() for x in calls] == [every_f16().tobytes()]


def test_every_call_has_one_length_and_a_kept_input_stays_as_it_was():
    calls = []
    ulplab.sweep(lambda x: calls.append((x, x.copy())) or np.sin(x), "sin", np.float32)
    assert len(calls) > 4
    assert len({len(x) for x, _ in calls}) == 1
    assert all(x.tobytes() == then.tobytes() for x, then in calls)


def test_a_sample_that_meets_an_input_twice_reports_the_worse_output():
    noise = np.random.default_rng(1)
    worst = []

    def noisy(x):
        worst.append(len(worst) + 1)
        return (x.view(np.uint32) + noise.integers(0, worst[-1] + 1, len(x), np.uint32)).view(np.float32)

    (row,) = ulplab.sweep(noisy, "x", np.float32, range=(1, 1.01), samples=50_000).rows
    assert row["max_ulp"] == row["max_steps"] >= len(worst) - 1 > 3


def test_without_room_a_batch_is_made_again_and_must_be_the_same(figures):
    options = {"range": (1, 1.3), "max_ulp": 0.6}
    kept = ulplab.sweep(np.exp, "exp", np.float32, **options)
    for room in (0, 5 << 20):
        assert figures(ulplab.sweep(np.exp, "exp", np.float32, keep_bytes=room, **options)) == figures(kept)
    noise = np.random.default_rng(1)
    with pytest.raises(ulplab.MachineError, match="gave others"):
        ulplab.sweep(lambda x: x + noise.random(len(x), np.float32), "x", np.float32, keep_bytes=0, **options)


def test_a_function_may_work_in_place_reuse_its_output_or_return_a_view():
    buffer = np.zeros(1 << 21, np.float32)
    for function in (
        lambda x: np.sqrt(x, out=x),
        lambda x: np.sqrt(x, out=buffer[: len(x)]),
        lambda x: np.sqrt(x, out=buffer[::-2]),
    ):
        assert ulplab.sweep(function, "sqrt", np.float32, max_ulp=0.5)


def test_a_search_serves_a_callable_with_calls_of_one_length():
    lengths = set()

    def early_overflow(x):
        lengths.add(len(x))
        with np.errstate(all="ignore"):
            y = np.exp(x)
            return np.where((y > 1.79769e308) & np.isfinite(y), y * (1 - 2.0**-40), y)

    (row,) = ulplab.sweep(
        early_overflow, "exp", np.float64, samples=2**14, search=2**20, no_binades=True
    ).rows
    assert row["details"]["search"]["sample_max_ulp"] < 4
    assert row["max_ulp"] > 8000
    assert row["count"] == 2**14
    assert len(lengths) == 1


def test_two_arguments_keep_their_order():
    assert ulplab.sweep(np.divide, "x/y", np.float32, max_ulp=0.5, samples=1e5)
    assert not ulplab.sweep(np.divide, "y/x", np.float32, max_ulp=0.5, samples=1e5)
    assert ulplab.sweep(rounded(np.arctan2), "atan2", np.float16, max_ulp=0.501, samples=1e5)
    assert ulplab.sweep(lambda x, y: x - y, "x - y", np.float64, max_ulp=0.5, samples=1e4)


ACTIVATIONS = {
    "sigmoid": lambda x: math.exp(min(x, 0)) / (1 + math.exp(-abs(x))),
    "silu": lambda x: max(x, -1e300) * math.exp(min(x, 0)) / (1 + math.exp(-abs(x))),
    "gelu": lambda x: max(x, -1e300) / 2 * math.erfc(-x / math.sqrt(2)),
    "softplus": lambda x: max(x, 0) + math.log1p(math.exp(-abs(x))),
}


@pytest.mark.parametrize("name", ACTIVATIONS)
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_the_activations_are_decided_everywhere_with_their_limits_at_infinity(name, dtype, command, tmp_path):
    dtype = getattr(np if hasattr(np, dtype) else pytest.importorskip("ml_dtypes"), dtype)
    function = rounded(np.vectorize(ACTIVATIONS[name], [float]))
    # ml_dtypes rounds twice, through f32.
    report = ulplab.sweep(function, name, dtype, max_ulp=0.5001, samples=1 << 16)
    (row,) = report.rows
    assert (report.status, row["undecided"], row["wrong_zero_signs"]) == (0, 0, 0), report
    assert not ulplab.sweep(function, f"{name}(x) * 1.01", dtype, max_ulp=1, samples=1 << 16)
    report.save(tmp_path / "sweep.json")
    assert command("verify", "sweep.json").returncode == 0


def test_in_code_an_activations_name_is_the_users_own():
    with pytest.raises(ulplab.InputError, match="meaning of 'gelu' is not known"):
        ulplab.math(expr="gelu(x)", device="cpu")


def test_pytorchs_gelu_in_bf16_overflows_and_loses_its_tail(torch):
    gelu = torch.nn.functional.gelu
    x = torch.arange(1 << 16).to(torch.int16).view(torch.bfloat16)
    overflows = int((x.isfinite() & ~gelu(x).isfinite()).sum())  # 128 with oneDNN.
    finite = torch.finfo(torch.bfloat16).max
    (row,) = ulplab.sweep(
        gelu, "x/2*erfc(-x/sqrt(2))", torch.bfloat16, device="cpu", range=(-finite, finite)
    ).rows
    assert row["special_mismatches"] == overflows
    assert row["max_ulp"] > 100
    assert -14 < float.fromhex(row["worst"]["input"][0]) < -4


@pytest.mark.parametrize(
    ("function", "reference", "dtype", "cause"),
    [
        (lambda x: x[:5], "x", np.float16, "elementwise"),
        (lambda x: x.astype("f4"), "x", np.float16, "returned f32"),
        (lambda x: None, "x", np.float16, "result cannot be read"),
        (np.sin, "sinn(x)", np.float16, "not known"),
        (np.sin, "", np.float16, "empty"),
        (np.sin, np.sin, np.float16, "text of its formula"),
        (np.sin, "sin", np.int32, "not int32"),
    ],
)
def test_bad_input_names_its_cause(function, reference, dtype, cause):
    with pytest.raises(ulplab.InputError, match=cause):
        ulplab.sweep(function, reference, dtype)


def test_the_functions_own_exception_comes_back():
    with pytest.raises(ZeroDivisionError):
        ulplab.sweep(lambda x: 1 // 0, "x", np.float16)


def test_torch_sin_has_the_catalogues_figures_for_sinf(cuda):
    (theirs,), (ours,) = ulplab.sweep(cuda.sin, "sin(x)", cuda.float32).rows, ulplab.math("sinf").rows
    assert theirs["count"] == 2**32
    for key in ("max_ulp", "max_steps", "max_abs", "misrounded", "special_mismatches", "worst"):
        assert theirs[key] == ours[key]
    assert theirs["details"]["histogram"] == ours["details"]["histogram"]


@pytest.mark.parametrize("room", [None, 1 << 30])
def test_one_wrong_output_among_all_of_f32_is_found(cuda, room):
    def wrong_at_one(x):
        with cuda.cuda.stream(cuda.cuda.Stream()):
            return cuda.where(x == -1234.5, 0, x)

    (row,) = ulplab.sweep(wrong_at_one, "x", cuda.float32, max_ulp=1, keep_bytes=room).rows
    assert (row["count"], row["misrounded"], row["max_abs"]) == (2**32, 1, 1234.5)


def test_every_pair_of_f16_and_a_compiled_function(cuda):
    (row,) = ulplab.sweep(cuda.mul, "x*y", cuda.float16, max_ulp=0.5).rows
    assert (row["count"], row["verdict"]) == (2**32, "pass")
    compiled = cuda.compile(lambda x: x * cuda.sigmoid(x))
    assert ulplab.sweep(compiled, "silu", cuda.float16, range=FINITE_F16, max_ulp=0.51)
