"""The package as a guest in someone's process."""

import concurrent.futures
import os
import pty
import resource
import subprocess
import sys
import weakref

import numpy as np
import pytest

import ulplab

# Each would run for minutes.
LONG_CALLS = [
    "ulplab.math('sinf', 'tgammaf', 'lgammaf', exhaustive=True, device='cpu')",
    "ulplab.math(expr='[]{ for (volatile int i = 0;;) i = 1; return 1.f; }()', ref='x', device='cpu')",
    "ulplab.sweep(np.sin, 'sin', np.float32, exhaustive=True, keep_bytes=0)",
    "ulplab.sum(np.ones(10**6), repeat=10**6)",
    "ulplab.lu(gen='random', n=6000, trials=9, device='cpu')",
    "ulplab.matmul(gen='normal', m=2000, n=2000, k=9000, device='cpu')",
    "ulplab.compare(*[np.broadcast_to(1.0, 2**36)] * 2)",
]


@pytest.mark.parametrize("call", LONG_CALLS)
def test_other_threads_run_during_a_call_and_ctrl_c_stops_it(python, call):
    printed = python(f"""
        import os, signal, threading, numpy as np, ulplab
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            {call}
            print("finished")
        except KeyboardInterrupt:
            print("stopped", ulplab.sum([1, 2]).ok)
        """)
    assert printed == "stopped True\n"


def test_progress_shows_on_a_terminal_alone():
    slow = "import time, numpy, ulplab; ulplab.sweep(lambda x: time.sleep(0.7) or x, 'x', 'f16')"
    assert subprocess.run([sys.executable, "-c", slow], capture_output=True, check=True).stderr == b""
    ours, terminal = pty.openpty()
    subprocess.run([sys.executable, "-c", slow], stderr=terminal, check=True)
    os.close(terminal)
    assert b"%  <lambda>" in os.read(ours, 1000)
    os.close(ours)


@pytest.mark.parametrize(
    ("code", "cause"), [("*(volatile float*)nullptr", "Segmentation fault"), ("(exit(0), x)", r"exit\(0\)")]
)
def test_code_that_crashes_raises(code, cause):
    with pytest.raises(ulplab.MachineError, match=cause):
        ulplab.math(expr=code, ref="x", at=1, device="cpu")


def test_a_library_that_is_built_again_is_loaded_again(tmp_path):
    for factor, status in ((2, 0), (3, 1)):
        text = f'extern "C" float twice(float x) {{ return {factor} * x; }}'
        subprocess.run(
            ["c++", "-xc++", "-shared", "-o", tmp_path / "mine.so", "-"], input=text.encode(), check=True
        )
        assert (
            ulplab.math(library=tmp_path / "mine.so", function="twice", ref="2*x", at=1, max_ulp=0).status
            == status
        )


def test_flushing_subnormals_changes_the_subject_and_not_the_measurement(torch, figures):
    tiny = np.full(1 << 20, 1e-40, np.float32)
    before = ulplab.compare(tiny * 2, tiny), ulplab.sum(tiny, algo="tree")
    twice, least, more = tiny * 2, 1e-310, 1.0000001e-310
    assert torch.set_flush_denormal(True)
    try:
        assert figures(ulplab.compare(twice, tiny)) == figures(before[0])
        assert figures(ulplab.sum(tiny, algo="tree")) == figures(before[1])
        (row,) = ulplab.sweep(lambda x: x + x, "2*x", np.float32, range="0x1p-149:0x1p-140").rows
        assert row["flushed"] == row["count"] == 512
        assert not ulplab.sweep(np.zeros_like, "x", np.float64, range=(least, more), samples=99, max_ulp=0)
        assert not ulplab.compare([0.0, 0.0], [tiny[0], 0.0], max_abs=0)
        report = ulplab.compare([0.0], [least], max_abs=more)
        assert (report.status, np.float64(report.rows[0]["max_abs"]).tobytes()) == (
            0,
            np.float64(least).tobytes(),
        )
        assert not (tiny[:1] + tiny[:1]).view(np.uint32).any()
    finally:
        torch.set_flush_denormal(False)


@pytest.mark.parametrize("imports", ["torch, ulplab", "ulplab, torch"])
def test_pytorch_and_ulplab_share_one_openmp(torch, python, imports):
    printed = python(f"""
        import {imports}
        x = torch.ones(1 << 22)
        assert ulplab.compare(x + x, x.double() * 2, max_ulp=0)
        print(len({{line.split()[-1] for line in open("/proc/self/maps") if "libgomp" in line}}))
        """)
    assert printed == "1\n"


def test_a_forked_child_does_not_wait_for_threads_that_it_lacks(python):
    printed = python("""
        import os, numpy as np, ulplab
        x = np.ones(1 << 22)
        ulplab.compare(x, x)
        if os.fork() == 0:
            os._exit(7 + ulplab.compare(x, x).status)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        """)
    assert printed == "7\n"


def test_nor_does_one_that_imports_ulplab_after_pytorch_has_used_them(torch, python):
    printed = python("""
        import os, torch
        x = torch.ones(1 << 22) + 1
        if os.fork() == 0:
            import ulplab
            os._exit(7 + ulplab.compare(x, x).status)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        """)
    assert printed == "7\n"


@pytest.mark.parametrize(
    "call", ["sum(x)", "judge(x.sum(), 'sum', (x,))", "sweep(np.sin, 'sin', 'f16')", "sum(x, repeat=10**6)"]
)
def test_the_interpreter_can_exit_while_a_daemon_thread_is_in_a_call(python, call):
    printed = python(f"""
        import threading, time, numpy as np, ulplab
        x = np.ones(20000, "f4")
        def work():
            while True:
                ulplab.{call}
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.3)
        print("done")
        """)
    assert printed == "done\n"


@pytest.mark.parametrize(
    "call",
    [
        "sum(x, repeat=20)",
        "judge(x.sum(), 'sum', (x,))",
        "sweep(lambda x: time.sleep(0.01) or np.sin(x), 'sin', 'f16')",
        "sweep(lambda x: np.sin(x).view(SlowToDrop), 'sin', 'f16')",
    ],
)
def test_or_while_it_waits_for_the_gil(python, call):
    printed = python(f"""
        import atexit, sys, threading, time, types, numpy as np, ulplab
        x = np.ones(20000, "f4")
        class SlowToDrop(np.ndarray):
            def __del__(self, sleep=time.sleep):
                sleep(0.3)
        def work():
            while True:
                ulplab.{call}
        @atexit.register
        def keep_the_gil():
            end = time.monotonic() + 0.4
            while time.monotonic() < end:
                pass
        sys.setswitchinterval(100)
        sys.modules["last"] = types.ModuleType("last")
        sys.modules["last"].gives_the_thread_time_to_end = x.view(SlowToDrop)
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.2)
        print("done")
        """)
    assert printed == "done\n"


def test_calls_from_several_threads_agree(draw, figures):
    x = draw(30, 100)
    calls = [
        lambda: ulplab.judge(x.sum(-1), "sum", (x,), axis=-1),
        lambda: ulplab.sweep(np.tanh, "tanh", np.float16),
    ]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert (
            list(pool.map(lambda call: figures(call()), calls * 4)) == [figures(call()) for call in calls] * 4
        )


def test_threads_can_save_into_one_folder(tmp_path):
    report = ulplab.sum([1, 2])
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: report.save(tmp_path / f"{i}.json"), range(100)))
    assert len(list(tmp_path.iterdir())) == 100


def test_nothing_outlives_its_report(draw):
    x = draw(1000)
    seen = [weakref.ref(x)]
    ulplab.compare(x, x)
    ulplab.sweep(lambda x: seen.append(weakref.ref(y := x + 0)) or y, "x", np.float16)
    del x
    assert [reference() for reference in seen] == [None, None]


def test_repeated_calls_do_not_leak(draw):
    def resident():
        with open("/proc/self/statm") as sizes:  # noqa: PTH123
            return int(sizes.read().split()[1]) * resource.getpagesize()

    x = draw(100_000)
    sizes = []
    for _ in range(3):
        for _ in range(30):
            ulplab.compare(x + 0, x)
            ulplab.judge(x.sum(), "sum", (x[:9000],))
            ulplab.sweep(abs, "abs", np.float32, range=(1, 1.02))
        sizes.append(resident())
    assert sizes[2] - sizes[1] < 30 * x.nbytes / 2


def test_a_gpus_memory_all_comes_back(cuda):
    x = cuda.randn(1 << 20, device="cuda")
    free = []
    for _ in range(3):
        ulplab.compare(x, x)
        ulplab.judge(x.sum(), "sum", (x,))
        ulplab.sweep(cuda.abs, "abs", cuda.float32, range=(1, 1e9))
        free.append(cuda.cuda.mem_get_info()[0])
    assert free[1] == free[2]


def test_a_full_gpu_raises_and_all_lives_on(cuda):
    x = cuda.ones(1 << 27, device="cuda")
    ulplab.sum(x[:9])
    cuda.cuda.empty_cache()
    ballast = cuda.empty(cuda.cuda.mem_get_info()[0] - (100 << 20), dtype=cuda.uint8, device="cuda")
    for call in (lambda: ulplab.sum(x, algo="tree"), lambda: ulplab.sweep(cuda.sin, "sin", cuda.float32)):
        with pytest.raises(ulplab.MachineError, match="out of memory"):
            call()
    del ballast
    cuda.cuda.empty_cache()
    assert ulplab.sum(x[:9]).ok
    assert x.sum() == len(x)


def test_code_that_faults_on_the_gpu_leaves_pytorchs_context_whole(cuda, tmp_path):
    x = cuda.ones(9, device="cuda")
    with pytest.raises(ulplab.MachineError, match="CUDA failed"):
        ulplab.math(expr="*(volatile float*)8", ref="x", at=1, device="cuda")
    assert x.sum() == 9
    (tmp_path / "mine.cu").write_text("__device__ float twice(float x) { return x + x; }")
    assert ulplab.math(source=tmp_path / "mine.cu", function="twice", ref="2*x", max_ulp=0, device="cuda")
