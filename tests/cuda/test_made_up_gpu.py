"""The CUDA plugin's logic, with no card: on a made-up one, and on records from an H100."""

import json
import os
from pathlib import Path

import pytest

import microbench
from helpers import QUICK, QUICKLY, ROOT, cli, write
from microbench import measure
from microbench.cuda import records

TOP = "import made_up_gpu as gpu\nfrom made_up_clock import spend\nimport microbench\n"
FEW = {"processes": 2, "iterations": 3, "warmup": 2}
AROUND = 2000 + 1000 + 30
"""A launch, a wait and a read of the clock."""


@pytest.fixture(autouse=True)
def made_up_gpu(monkeypatch):
    write("site/nvidia/cu13/lib/libcupti.so.13", "")
    folders = Path(__file__).with_name("site"), ROOT / "tests", Path("site").resolve()
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, folders)))
    for folder in folders:
        monkeypatch.syspath_prepend(folder)


def times(case):
    assert case.measured, case.reason
    return {name: figures["p50"].value for name, figures in case.metrics.items()}


def source(text, name="f.py"):
    return str(write(name, TOP + text))


PLAIN_FIXTURE = """
class Bench(microbench.Fixture):
    def setup(self): gpu.start()
    def reset(self): gpu.launch(10**7)
    def run(self): gpu.launch(50_000, stream=3)
"""


@pytest.mark.parametrize(
    ("text", "command"),
    [
        (PLAIN_FIXTURE, "run f.py"),
        ("gpu.start()\ndef bench_it(): gpu.launch(50_000)", "run f.py"),
        ("gpu.start()\nasync def bench_it(): gpu.launch(50_000)", "run f.py"),
        ("gpu.start()", "timeit 'gpu.launch(50_000)' -s 'from f import gpu'"),
        ("def test_it(benchmark): gpu.start(); benchmark(gpu.launch, 50_000)", "pytest f.py"),
    ],
    ids=["fixture", "function", "async", "statement", "pytest"],
)
def test_any_code_has_its_work_finished_and_timed(text, command):
    source(text)
    shown = cli(f"{command} --processes 2 --iterations 3 --json r.json", env={"A": "1"}).stdout
    (case,) = microbench.load("r.json").cases
    assert times(case) == {"host": 50_000 + AROUND, "device": 50_000}
    assert (case.ranked_on, case.device) == ("host", "Made-up GPU (CUDA, 13.0)")
    assert all(words in shown for words in ("work<float>()", "100%", "1,980 MHz"))


def test_overlapping_kernels_count_once_and_a_slow_host_is_named():
    text = (
        "gpu.start()\ndef bench_it():\n    for n in range(4): gpu.launch(6000, n, b'k%d' % (n > 0))"
    )
    result = measure(source(text + "; spend(0)\n    spend(90_000)"), FEW)
    assert times(result.cases[0])["device"] == 3 * 5000 + 6000
    assert [(k.name, k.launches, k.time) for k in result.cases[0].kernels] == [
        ("k1", 3, 18_000),
        ("k0", 1, 6000),
    ]
    assert "fusing its 4 launches" in microbench.export(result)


def test_code_that_leaves_the_device_alone_pays_nothing():
    for start in ("", "gpu.start()"):
        (case,) = measure(source(f"{start}\ndef bench_it(): spend(9000)"), FEW).cases
        assert (times(case), case.device) == ({"host": 9030}, None)
    assert "uses no device" in cli(f"run f.py --cold {QUICKLY}", None, env={"A": "1"}).stderr


def test_a_device_that_is_first_used_late_is_still_waited_for():
    text = "def bench_it(seen=[]):\n    if seen: gpu.start(); gpu.launch(10**6)\n    seen.append(1)"
    assert times(measure(source(text), FEW).cases[0])["host"] == 10**6 + AROUND


@pytest.mark.parametrize(("state", "cause"), [("missing", "did not load"), ("in use", "another")])
def test_without_cupti_there_is_host_time_and_the_reason(state, cause, monkeypatch):
    monkeypatch.setenv("GPU_CUPTI", state)
    (case,) = measure(source(PLAIN_FIXTURE + "    ranked_on = 'device'"), FEW).cases
    assert (times(case), case.ranked_on) == ({"host": 50_000 + AROUND}, "host")
    assert cause in case.warnings[0]


def test_eviction_is_untimed_and_an_error_costs_one_row():
    text = """
class Bench(microbench.cuda.CUDAFixture):
    bad: bool = False
    shares_process = True
    def run(self): gpu.launch(50_000); gpu.state.error = 700 * self.bad
    def verify(self): assert ("cuMemsetD8_v2" in gpu.calls) == self.cold
"""
    file = source("import microbench.cuda" + text)
    bad, good = measure(file, FEW | {"device": "cuda:0"}, bad=[True, False], cold=True).cases
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in bad.reason
    assert times(good) == {"host": 50_000 + AROUND, "device": 50_000}
    plain = source(PLAIN_FIXTURE + "    def verify(self): assert 'cuMemsetD8_v2' in gpu.calls")
    assert times(measure(plain, FEW | {"cold": True}).cases[0])["host"] == 50_000 + AROUND


@pytest.mark.parametrize("ranked_on", ["host", "device"])
def test_a_gate_sees_a_change_to_either_clock(ranked_on):
    text = f"""
class Bench(microbench.Fixture):
    host: int = 10**6
    kernel: int = 10_000
    ranked_on = {ranked_on!r}
    def setup(self): gpu.start()
    def run(self): spend(self.host); gpu.launch(self.kernel)
"""
    file, options = source(text), FEW | {"processes": 8}
    for change in ("--host 1200000", "--kernel 11000"):
        result = microbench.ab(f"run {file}", f"run {file} {change}", options=options)
        assert result.comparisons[0].verdict == "slower"


def test_a_burst_and_sustained_load_are_both_given():
    text = "gpu.start()\ngpu.state.throttles = True\ndef bench_it(): gpu.launch(4_000_000)"
    result = measure(source(text), {"processes": 6})
    shown = microbench.export(result)
    assert "In a burst it takes 4.00 ms, at 1,980 MHz. Sustained, it takes 5.00 ms" in shown
    assert "held down by the power cap. The other figures are of sustained load." in shown
    assert times(result.cases[0]) == {"host": 5e6 + AROUND, "device": 5e6}


def test_energy_is_power_times_an_iterations_time():
    text = "import time\ngpu.start()\ndef bench_it(): gpu.launch(50_000); time.sleep(0.05)"
    (case,) = measure(source(text), QUICK | {"energy": True}).cases
    assert (times(case)["energy"], case.unit("energy")) == (pytest.approx(25, rel=0.25), "J")
    assert "No energy" in measure(lambda: None, QUICK | {"energy": True}).cases[0].warnings[0]


def test_slow_libraries_are_imported_once_though_the_module_opens_a_device():
    slow = "import time\nopen('imports', 'a').write('x')\nwhile time.process_time() < 0.6: pass"
    write("site-packages/slow_library.py", slow)
    file = write("f.py", f"import slow_library\n{TOP}gpu.start()\ndef bench_it(): gpu.launch(9000)")
    variables = {"PYTHONPATH": f"{os.environ['PYTHONPATH']}:{Path('site-packages').resolve()}"}
    (case,) = measure(file, FEW | {"processes": 4, "env": variables}).cases
    assert times(case)["device"] == 9000
    assert len({process.pid for process in case.processes}) == 4
    assert len(Path("imports").read_text()) < 3


def test_modules_that_can_not_all_fit_on_the_device_take_turns():
    only_one = (
        "import fcntl\nfcntl.flock(held := open('memory', 'w'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    )
    file = source(f"{only_one}\ngpu.start()\ndef bench_it(): gpu.launch(9000)")
    assert len(measure(file, FEW | {"processes": 4}).cases[0].processes) == 4


@pytest.mark.parametrize(
    ("given", "each"),
    [
        ({}, ["cuLaunchKernel"] * 2),
        ({"events": "all"}, ["cuLaunchKernel", "cuEventRecord"] * 2),
        (
            {"dependency": "streams"},
            [
                "cuLaunchKernel",
                "cuEventRecord",
                "cuStreamWaitEvent",
                "cuLaunchKernel",
                "cuEventRecord",
            ],
        ),
        ({"call": "graph"}, ["cuGraphLaunch"]),
    ],
)
def test_the_compiled_loop_makes_the_calls_of_a_chain(given, each):
    text = """
from microbench_fixtures.cuda.launches import CUDALaunch
class Bench(CUDALaunch):
    def verify(self):
        gpu.calls.clear()
        self.run()
        self.note(" ".join(gpu.calls))
"""
    (case,) = measure(source(text), QUICK, size=2, **given).cases
    assert case.notes == [" ".join(["cuCtxSynchronize", *each, "cuStreamSynchronize"])], case.reason


def test_devices_doctor_and_dispatch_know_it():
    variables = {"A": "1"}
    assert "Made-up GPU" in cli("devices", env=variables).stdout
    assert "CUPTI, for device time" in cli("doctor", None, env=variables).stdout
    assert "matches no device" in cli("timeit pass --device cuda:4", 2, env=variables).stderr


def test_a_machine_with_no_card_hears_nothing_of_it(monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "No working CUDA device" not in cli("doctor", None).stdout + cli("devices", None).stderr
    assert "No working CUDA device" in cli("cuda-launch", 1).stderr


def test_records_of_an_h100():
    """PyTorch: a product on a side stream, three small sums beside it, and a copy to the host."""
    saved = json.loads((ROOT / "tests" / "data" / "h100-records.json").read_text())
    each = records.iterations(records.Record(*fields) for fields in reversed(saved))
    assert list(map(len, each)) == [5, 5, 5]
    product, sums, copy = records.kernels(each)
    assert (product.launches, sums.launches, copy.name) == (1, 3, "copy to the host")
    assert product.time == pytest.approx(23_900, abs=200)
    for iteration in each:
        covered = {at for record in iteration for at in range(record.start, record.end)}
        assert records.busy_time(iteration) == len(covered)
