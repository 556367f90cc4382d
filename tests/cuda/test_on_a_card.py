"""Tests that need a CUDA card: `pytest -m gpu`."""

import ctypes.util
import subprocess
import sys

import pytest

import microbench
from helpers import EXAMPLES, cli, write
from microbench import measure

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not ctypes.util.find_library("cuda"), reason="needs a CUDA card"),
]
FEW = {"processes": 1}
SPIN = r"""
import cupy
kernel = cupy.RawKernel(r'''extern "C" __global__ void spin(long long wanted) {
    long long start, now;
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(start));
    do asm volatile("mov.u64 %0, %globaltimer;" : "=l"(now)); while (now - start < wanted);
}''', "spin")
stream = cupy.cuda.Stream(non_blocking=True)
def bench_spin(): kernel((1,), (1,), (cupy.int64(500_000),), stream=stream)
def test_spin(benchmark): benchmark(bench_spin)
"""


def microseconds(case, metric):
    assert case.measured, case.reason
    assert metric in case.metrics, case.warnings
    return case.figure("p50", metric).value / 1000


@pytest.mark.parametrize("command", ["run s.py", "run s.py --cold", "pytest s.py"])
def test_a_side_stream_is_waited_for_and_timed(command):
    write("s.py", SPIN)
    cli(f"{command} --processes 2 --json r.json")
    (case,) = microbench.load("r.json").cases
    assert microseconds(case, "device") == pytest.approx(500, abs=3)
    assert microseconds(case, "host") > 500
    assert [(each.name, each.launches) for each in case.kernels] == [("spin", 1)]
    assert case.clocks["burst"].mhz > 100


def test_jax_copies_and_graphs():
    setup = "import jax.numpy as jnp; x = jnp.ones((2048, 2048))"
    (case,) = microbench.timeit("y = x @ x", setup=setup, options=FEW).cases
    assert microseconds(case, "host") > microseconds(case, "device") > 10
    setup = """
import torch
x, graph = torch.ones(2**20, device="cuda"), torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    for _ in range(5): x.add_(1)
"""
    statements = "x.cpu()", "graph.replay()", "x.shape"
    copy, graph, idle = microbench.timeit(statements, setup=setup, options=FEW).cases
    assert [each.name for each in copy.kernels] == ["copy to the host"]
    assert sum(each.launches for each in graph.kernels) == 5
    assert (idle.device, list(idle.metrics)) == (None, ["host"])


def test_a_process_that_has_cuda_keeps_its_state_and_its_profiler():
    script = """
import torch, microbench
x = torch.ones(2048, 2048, device="cuda")
def work(): x @ x
def case(): return microbench.measure(work, {"processes": 2}).cases[0]
def profiled():
    with torch.profiler.profile() as profile:
        work(); torch.cuda.synchronize()
    return sum(event.device_time for event in profile.events() if "CUDA" in str(event.device_type))
exact = case().figure("p50", "device").value
torch.backends.cuda.matmul.allow_tf32 = True
assert case().figure("p50", "device").value < exact / 2
assert profiled() > 0
with torch.profiler.profile():
    inside = case()
assert "device" in inside.metrics or "profiler" in str(inside.warnings), inside.warnings
print(inside.warnings, case().warnings)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    print(done.stdout)


def test_a_failed_assertion_on_the_device_costs_one_row():
    text = """
import cupy
kernel = cupy.RawKernel('extern "C" __global__ void k(int bad) { if (bad) __trap(); }', "k")
def bench_it(bad: int = 0): kernel((1,), (1,), (cupy.int32(bad),))
"""
    bad, good = measure(write("t.py", text), FEW, bad=[1, 0]).cases
    assert (bad.status, good.status) == ("failed", "ok")


def test_every_chain_runs():
    every = {"dependency": "all", "call": "all", "events": "all", "arguments": [0, 3]}
    result = measure("cuda-launch", FEW, size=5, **every)
    assert [case.reason for case in result.cases if not case.measured] == []


def test_triton_block_sizes_are_searched():
    result = measure(EXAMPLES / "triton_add.py", {"budget": 4, "processes": 2})
    assert result.ok, [case.reason for case in result.cases]
    assert result.cases[result.rankings[0].cases[0]].ranked_on == "device"


def test_energy():
    setup = "import cupy; x = cupy.ones((4096, 4096), 'f4')"
    (case,) = microbench.timeit("x @ x", setup=setup, options=FEW | {"energy": True}).cases
    watts = case.figure("p50", "energy").value / (microseconds(case, "host") / 1e6)
    assert 50 < watts < 1200
