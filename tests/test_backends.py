"""The hooks for back ends, commands and suite entries, through the example of a thread pool."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import microbench
from helpers import EXAMPLES, QUICK, QUICKLY, ROOT, cli, install, start, wait_until, write
from microbench import ab, load, measure, run_suite


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return install(EXAMPLES / "threads", tmp_path_factory.mktemp("site"))["PYTHONPATH"]


@pytest.fixture
def env(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    return {"PYTHONPATH": site}


def test_its_devices_are_listed_checked_and_chosen(env):
    assert re.search(r"threads +1 +cpu +Pool of 1 .* works", cli("devices", env=env).stdout)
    assert "Pool of 2: its clock reads 1.000" in cli("doctor", status=None, env=env).stdout
    result = measure("hash-pieces", QUICK | {"device": "all"}, size=999, cold=[False, True])
    assert [(case.params["device"], case.device[:9]) for case in result.cases if case.measured] == [
        *[(0, "Pool of 2")] * 2,
        *[(1, "Pool of 1")] * 2,
    ]
    assert "Pool of 1" in cli("hash-pieces --device gpu", status=2).stderr


def test_its_work_is_finished_in_the_timed_region_and_timed_on_the_device(env):
    source = """
        import time
        from made_up_clock import spend
        import microbench_threads.backend as backend, microbench.fixture.loop as loop
        from microbench_threads.fixtures import ThreadFixture
        backend.perf_counter_ns = loop.clock
        def task(nanoseconds): time.sleep(0.01); spend(nanoseconds)
        class Late(ThreadFixture):
            def reset(self): self.tasks.submit(task, 10**6)
            def run(self): spend(700); self.tasks.submit(task, 5000)
    """
    (case,) = measure(write("late.py", source), QUICK).cases
    assert case.ranked_on == "device", case.reason
    assert list(case.samples("device")) == [5000 + 30] * 2
    assert list(case.samples("host")) == [5700 + 3 * 30] * 2


def test_cold_evicts_before_every_iteration_and_outside_the_timed_region(env):
    source = """
        from made_up_clock import spend
        from microbench_threads.backend import Tasks
        from microbench_threads.fixtures import ThreadFixture
        cached = set()
        Tasks.evict = lambda self: (cached.clear(), spend(10**6))
        class Cached(ThreadFixture):
            ranked_on = "host"
            def run(self): spend(70 if cached else 970); cached.add(1)
    """
    result = measure(write("cached.py", source), QUICK, cold=[False, True])
    assert [list(case.samples()) for case in result.cases] == [[100, 100], [1000, 1000]]


def test_its_command_works_typed_called_as_a_side_and_in_a_suite(env):
    assert "how many pieces" in cli("--help").stdout
    assert "--most N" in cli("split --help").stdout
    assert "Winner: hash-pieces" in cli(f"split --size 1Ki --most 4 {QUICKLY}").stdout
    result = microbench.find_split(QUICK, size="1Mi", most=4)
    assert [(case.params["pieces"], case.added_by) for case in result.cases] == [
        (1, None),
        (2, None),
        (4, 0),
    ]
    assert len(ab("split --size 1k", "split --size 2k", options=QUICK).comparisons) == 2
    suite = run_suite(write("s.toml", "[[benchmark]]\nsplit.size = '1Ki'"), QUICK)
    assert [case.name for case in suite.cases] == [f"split size=1024 pieces={n}" for n in (1, 2)]


def test_cases_that_were_added_survive_a_kill(env):
    line = "split --size 1Mi --most 8 --iterations 2 --warmup 1 --json r.json --processes"
    process, journal = start(f"{line} 999", env=os.environ | env), Path("r.json.journal")
    wait_until(lambda: journal.exists() and journal.read_text().count("\n") > 12)
    process.kill()
    process.communicate()
    before = load(journal).cases
    assert [case.params["pieces"] for case in before if case.measured] == [1, 2, 4, 8]
    cli(f"{line} 6 --resume")
    after = load("r.json").cases
    assert [case.samples()[0] for case in after] == [case.samples()[0] for case in before]
    assert min(len(case.processes) for case in after) >= 6


def test_the_core_names_no_back_end():
    core = [
        path
        for path in (ROOT / "microbench").rglob("*.*")
        if not {"opencl", "cuda"} & {*path.parts[-4:]}
    ]
    texts = {path: path.read_text().lower() for path in core if path.suffix != ".pyc"}
    assert len(texts) > 50
    assert [
        path for path in texts if re.search(r"opencl|pocl|nvidia|cuda|cupti", texts[path])
    ] == []


def test_a_plain_run_imports_no_driver_in_any_process():
    file = EXAMPLES / "sort.py"
    write("site/sitecustomize.py", "import sys; sys.modules['pyopencl'] = None")
    variables = os.environ | {"PYTHONPATH": "site"}
    code = f"import microbench; assert microbench.measure({str(file)!r}, {QUICK}).ok"
    assert subprocess.run([sys.executable, "-c", code], env=variables).returncode == 0
