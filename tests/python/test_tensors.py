import copy

import numpy as np
import pytest

import ulplab

DTYPES = {
    "float64": "f64",
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "e4m3",
    "float8_e5m2": "e5m2",
}


def numpy_dtype(name):
    return getattr(np if hasattr(np, name) else pytest.importorskip("ml_dtypes"), name)


def total(x, **options):
    return float.fromhex(ulplab.sum(x, algo="exact", **options).rows[0]["worst"]["got"])


@pytest.mark.parametrize("name", DTYPES)
def test_every_library_gives_the_same_figures_in_every_format(library, name, draw, figures):
    want = draw(7, 33).astype(np.float64) * 1.001
    got = want.astype(numpy_dtype(name))
    got[3, 5] = 4
    report = ulplab.compare(library.array(got), library.array(want), max_ulp=1)
    (row,) = report.rows
    assert (report.status, row["format"], row["worst"]["index"]) == (1, DTYPES[name], 3 * 33 + 5)
    assert row["max_abs"] == pytest.approx(abs(4 - want[3, 5]))
    assert figures(report) == figures(ulplab.compare(got, want, max_ulp=1))
    assert (report.record["environment"]["cuda"] is not None) == (library.device == "gpu")


VIEWS = {
    "transposed": lambda x, _: x.T,
    "sliced": lambda x, _: x[1::2, 3::5],
    "reversed": lambda x, module: x.flip(0) if module.__name__ == "torch" else x[::-1, ::-2],
    "broadcast": lambda x, module: module.broadcast_to(x[2], (4, 33)),
    "one element": lambda x, _: x[4, 7],
}


@pytest.mark.parametrize("view", VIEWS)
def test_any_strides(library, view, draw):
    values = draw(7, 33)
    want = np.array(
        values[::-1] if (view, library.name) == ("reversed", "torch") else VIEWS[view](values, np)
    )
    got = VIEWS[view](library.array(values), library.module)
    (row,) = ulplab.compare(got, want).rows
    assert (row["count"], row["max_abs"]) == (want.size, 0)
    assert ulplab.compare(got, got).rows[0]["details"]["result_hash"] == row["details"]["result_hash"]


def test_numpys_odd_layouts(draw):
    values = draw(40)
    record = np.zeros(40, [("flag", "u1"), ("value", "f4")])
    record["value"] = values
    unaligned = np.frombuffer(b"." + values.tobytes(), np.float32, offset=1)
    for array in (values.astype(">f4"), record["value"], unaligned, np.ma.array(values)):
        (row,) = ulplab.compare(array, values).rows
        assert (row["format"], row["max_abs"]) == ("f32", 0)


def test_lists_and_scalars_are_f64_until_something_says_otherwise():
    assert total([1e8, 0.1, -1e8]) == 0.1
    assert total([1e8, 0.1, -1e8], format=np.float32) == float(np.float32(0.1))
    assert total(0.1) == 0.1
    assert total(np.arange(5)) == total([[1, 2], [3, 4]]) == 10
    assert ulplab.compare(np.float32(0.1), 0.1).rows[0]["format"] == "f32"
    assert ulplab.sum(np.ones(2, np.float16), [0.5, 1], op="dot", algo="exact").rows[0]["format"] == "f16"


@pytest.mark.parametrize("scale", [1e-8, 0.3, 2.0**16])
def test_a_number_that_16_bits_do_not_hold_needs_a_dtype_beside_them(scale):
    x = np.full(8, 0.25 if scale > 1 else 1024, np.float16)
    right = (x.astype(np.float32) * np.float32(scale)).astype(np.float16)
    with pytest.raises(ulplab.InputError, match="y has no dtype"):
        ulplab.judge(right, "map", (x, scale), ref="x*y")
    assert ulplab.judge(right, "map", (x, np.float32(scale)), ref="x*y")
    assert not ulplab.judge(right * 0, "map", (x, np.float32(scale)), ref="x*y")
    assert ulplab.judge(x * 2, "map", (x, 2), ref="x*y")
    assert ulplab.judge(x.astype("f4") * scale, "map", (x.astype("f4"), scale), ref="x*y")


def test_a_python_number_that_came_from_a_tensor_is_judged_in_its_format(draw):
    x = draw(100)
    report = ulplab.judge(x.sum().item(), "sum", (x,))
    assert (report.status, report.rows[0]["format"]) == (0, "f32")
    assert ulplab.judge(x.sum().item() + 1e-3, "sum", (x,)).status == 1


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (np.ones(3, complex), "complex"),
        ("x.npy", "is str"),
        ([[1], [2, 3]], "inhomogeneous"),
        ([1, None], "list of numbers"),
        ([1, 2**70], "more than 64 bits"),
        (np.array([2**53 + 1]), "no f64 holds"),
        ([2**53 + 1, 1.0], "no f64 holds"),
        (np.ma.array([1.0, 2], mask=[0, 1]), "masked"),
        (np.zeros(2, "M8[s]"), "datetime64"),
        ({}, "is dict"),
        (np.zeros(0), "empty"),
        (np.broadcast_to(1.0, (2**20, 2**20)), r"2\^36"),
    ],
)
def test_what_is_no_tensor_is_refused(value, cause):
    with pytest.raises(ulplab.InputError, match=cause):
        ulplab.compare(value, value)


def test_a_format_that_only_looks_like_ours_is_refused():
    with pytest.raises(ulplab.InputError, match="float8_e4m3b11fnuz"):
        ulplab.sum(np.ones(3, pytest.importorskip("ml_dtypes").float8_e4m3b11fnuz))


NARROW = [
    "float8_e4m3fnuz",
    "float8_e5m2fnuz",
    "float8_e8m0fnu",
    "float6_e2m3fn",
    "float6_e3m2fn",
    "float4_e2m1fn",
]


@pytest.mark.parametrize("name", NARROW)
def test_every_code_of_a_narrow_format_has_its_librarys_value(library, name, tmp_path, command):
    if library.name == "torch" and not name.startswith("float8"):
        pytest.skip("PyTorch has no such dtype")
    if library.name == "jax" and name.startswith("float6"):
        pytest.skip("JAX has no such dtype")
    codes = np.arange(2 ** int(name[5]), dtype=np.uint8)
    array = codes.view(getattr(pytest.importorskip("ml_dtypes"), name))
    for given in (library.array(array), ulplab.stored(codes, array.dtype)):
        report = ulplab.compare(given, array.astype(np.float64), max_abs=0)
        assert (report.ok, report.rows[0]["format"]) == (
            True,
            name.split("_")[1].removesuffix("fnu").removesuffix("fn"),
        )
    if library.name == "numpy":
        report.save(tmp_path / "r.json", tensors=True)
        assert "NOT CHECKED" not in (verified := command("verify", "r.json")).stdout
        assert verified.returncode == 0


def test_packed_codes_lie_along_the_axis_that_is_contiguous(torch):
    codes = torch.tensor([[0x21, 0x43], [0x65, 0xF7]], dtype=torch.uint8)
    values = np.array([[0.5, 1, 1.5, 2], [3, 4, 6, -6]])
    for pack in (lambda x: x.view(torch.float4_e2m1fn_x2), lambda x: ulplab.stored(x, "e2m1x2")):
        assert ulplab.compare(pack(codes), values, max_abs=0).ok
        assert ulplab.compare(pack(codes[:, :1]), values[:, :2], max_abs=0).ok
    assert ulplab.compare(codes.view(torch.float4_e2m1fn_x2).T, values.T, max_abs=0).ok
    assert ulplab.compare(ulplab.stored(np.uint8([0x08, 0x04, 0xE1]), "e2m3x4"), [1, 2, 2, -4], max_abs=0).ok
    with pytest.raises(ulplab.InputError, match="if they are packed, it is e2m1x2"):
        ulplab.sum(ulplab.stored(codes, "e2m1"))


def test_pytorchs_lazy_negation_and_gradients(torch):
    negated = torch.tensor([1 + 2j, 3 + 4j]).conj().imag
    assert negated.is_neg()
    assert total(negated) == -6
    weights = torch.nn.Parameter(torch.tensor([1.0, 2.0]))
    assert (total(weights), total(weights * 2), total(torch.arange(5))) == (3, 6, 10)


def test_pytorchs_tensors_without_values_are_refused(torch):
    with torch._subclasses.FakeTensorMode():
        fake = torch.ones(3)
    freed = torch.ones(9)[2:]
    freed.untyped_storage().resize_(32)
    for tensor in (torch.ones(3, device="meta"), torch.eye(3).to_sparse(), fake, freed):
        with pytest.raises(ulplab.InputError, match="x cannot be read"):
            ulplab.sum(tensor)


def test_no_experiment_writes_to_its_tensors(draw):
    a, b = draw(8, 8), draw(8, 8, seed=2)
    b.view(np.uint32)[0, 0] = 0xFFC12345
    before = copy.deepcopy((a, b))
    for format_ in (None, "bf16"):
        ulplab.compare(b, a)
        ulplab.judge(b, "softmax", (a,), format=format_)
        ulplab.sum(b, shuffle=2, format=format_)
        ulplab.matmul(a, b, b, format=format_)
    ulplab.lu(a, a[0])
    assert [x.tobytes() for x in (a, b)] == [x.tobytes() for x in before]


def test_work_that_is_queued_on_another_stream_is_waited_for(cuda):
    want = cuda.ones(1 << 20, device="cuda")
    for measure in (
        lambda got: ulplab.compare(got, want).rows[0]["max_abs"],
        lambda got: total(got) - len(got),
    ):
        measure(want)
        got = cuda.zeros_like(want)
        cuda.cuda.synchronize()
        with cuda.cuda.stream(cuda.cuda.Stream()):
            cuda.cuda._sleep(400_000_000)
            got.fill_(1)
            assert measure(got) == 0


def test_so_is_work_on_cupys_stream(cuda):
    cupy = pytest.importorskip("cupy")
    got, want = cupy.zeros(1 << 20, "f4"), cupy.ones(1 << 20, "f4")
    got.fill(0)
    ulplab.compare(got, want)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with cuda.cuda.stream(cuda.cuda.ExternalStream(stream.ptr)):
            cuda.cuda._sleep(400_000_000)
        got.fill(1)
        assert ulplab.compare(got, want).rows[0]["max_abs"] == 0
