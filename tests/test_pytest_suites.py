"""pytest-benchmark suites, run unchanged."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import microbench
from helpers import QUICK, QUICKLY, cli, write

INI = """
    [pytest]
    addopts = --benchmark-sort=name --benchmark-warmup=on --benchmark-disable -l --strict-markers
        -p no:asyncio
    filterwarnings = error
    """
SUITE = """
    import math, os, pytest
    from pytest_benchmark.fixture import BenchmarkFixture
    from made_up_clock import spend

    @pytest.fixture
    def cost(): return 5000

    @pytest.mark.benchmark(group="g", min_rounds=3)
    @pytest.mark.parametrize("size", [2, 1])
    def test_closure(benchmark: BenchmarkFixture, cost, size, monkeypatch, tmp_path):
        monkeypatch.setattr(math, "tau", 7)
        benchmark.extra_info["size"] = {"n": size, "path": tmp_path.parent.parent.parent}
        assert benchmark(lambda a, *, b: spend(cost * size) or math.tau + a + b, 1, b=2) == 10
        assert benchmark.stats["mean"] == benchmark.stats.stats.median > 4e-6

    class TestClass:
        def test_decorator(self, benchmark):
            benchmark.group = "g"

            @benchmark
            def result():
                spend(20_000)
                return "done"

            assert result == "done"

    def test_generator(benchmark):
        assert list(benchmark(lambda: (spend(3000) for _ in "ab"))) == [None, None]

    @pytest.mark.benchmark
    def test_bare_marker(cost): spend(cost)

    def test_wrong(benchmark): assert benchmark(int) == 1
    def test_raises(benchmark): benchmark(lambda: 1 / 0)
    def test_crashes(benchmark): benchmark(os.abort)
    def test_skips(benchmark): pytest.skip("not today")
    def test_no_benchmark(): raise SystemExit
    """


@pytest.fixture
def without_the_plugin():
    """An interpreter that has pytest, and neither pytest-benchmark nor microbench."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".env"], check=True)
    (site,) = Path(".env").glob("lib/*/site-packages")
    for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py.py"):
        (site / name).symlink_to(Path(sysconfig.get_path("purelib"), name))
    for metadata in Path(sysconfig.get_path("purelib")).glob("pluggy-*"):
        (site / metadata.name).symlink_to(metadata)
    (site / "made_up_clock.py").symlink_to(Path(__file__).with_name("made_up_clock.py"))
    return "--python .env/bin/python"


def measured(line, status=0):
    done = cli(f"pytest {line} --json r.json", status)
    return {case.name.partition("::")[2]: case for case in microbench.load("r.json").cases}, done


@pytest.mark.parametrize("installed", [True, False])
def test_a_suite_runs_unchanged(installed, request):
    write("pytest.ini", INI)
    write("bench/conftest.py", "def pytest_benchmark_update_json(config, output_json): ...")
    write("bench/test_it.py", SUITE)
    write("bench/test_broken.py", "import nowhere")
    how = "--import-mode=importlib" if installed else request.getfixturevalue("without_the_plugin")
    cases, _ = measured(f"bench {how} --processes 2 --iterations 2 --warmup 1 --batch 1", 1)
    assert {name: c.p50.value if c.measured else c.status for name, c in cases.items()} == {
        "test_closure[2]": 10_030,
        "test_closure[1]": 5030,
        "TestClass::test_decorator": 20_030,
        "test_generator": 6030,
        "test_bare_marker": 5030,
        "test_wrong": "failed",
        "test_raises": "failed",
        "test_crashes": "crashed",
        "test_skips": "skipped",
        "": "failed",
    }
    assert cases["test_wrong"].reason.startswith("assert 0 == 1")
    assert cases["test_skips"].reason == "not today"
    assert "nowhere" in cases[""].reason.splitlines()[0]
    assert cases["test_closure[2]"].extra_info["size"]["n"] == 2
    assert not Path(cases["test_closure[2]"].extra_info["size"]["path"]).exists()
    pids = [process.pid for case in cases.values() for process in case.processes]
    assert len(set(pids)) == len(pids) == 10
    assert [each.cases for each in microbench.load("r.json").rankings] == [[1, 0, 2]]


def test_pedantic_makes_the_calls_that_were_asked_for():
    write(
        "test_it.py",
        """
        from made_up_clock import spend

        def test_counts(benchmark):
            log = []
            def setup():
                spend(900_000)
                return ([1, 2],), {"cost": 4000}
            def target(items, cost):
                spend(cost)
                return items.pop(), log.append("run")
            teardown = lambda items, cost: log.append(items)
            value = benchmark.pedantic(target, (), None, setup, teardown, rounds=3, warmup_rounds=1)
            assert (value, log, benchmark.stats["rounds"]) == ((2, None), ["run", [1]] * 4, 3)

        def test_iterations(benchmark):
            log = []
            target = lambda: log.append(spend(2000)) or len(log)
            assert benchmark.pedantic(target, rounds=2, iterations=5) == 11

        def test_first_call_is_cold(benchmark):
            benchmark.pedantic(lambda cost: spend(cost), args=(2000,))

        def test_consumes(benchmark):
            benchmark.pedantic(list, args=((spend(1000) for _ in "abc"),))

        def test_changes(benchmark):
            work = [7000]
            benchmark.pedantic(lambda: spend(work.pop() if work else 0))
        """,
    )
    cases, _ = measured("--processes 2 --iterations 9 --batch 1")
    assert {name: (case.p50.value, len(case.samples())) for name, case in cases.items()} == {
        "test_counts": (4030, 18),
        "test_iterations": (2018, 4),
        "test_first_call_is_cold": (2030, 18),
        "test_consumes": (3030, 2),
        "test_changes": (7030, 2),
    }


def test_shared_fixtures_are_set_up_once_a_round_and_tests_stay_apart():
    write(
        "test_it.py",
        """
        import threading, pytest

        def log(text):
            with open("log", "a") as file:
                print(text, file=file)

        @pytest.fixture(scope="session")
        def data():
            log("up")
            yield []
            log("down")

        @pytest.fixture(scope="module")
        def thread():
            threading.Thread(target=threading.Event().wait, daemon=True).start()

        @pytest.mark.parametrize("n", range(3))
        def test_plain(benchmark, data, n):
            assert not data
            benchmark(data.append, n)

        @pytest.mark.parametrize("n", range(2))
        def test_threads(benchmark, thread, n, seen=[]):
            assert threading.active_count() == 2 and not seen
            benchmark(seen.append, n)

        @pytest.mark.asyncio
        async def test_async(benchmark):
            import asyncio
            benchmark(asyncio.sleep, 0.003).close()
        """,
    )
    cases, _ = measured("--processes 2 --iterations 2 -k 'plain or threads'")
    assert len(cases) == 5
    assert Path("log").read_text().split() == ["up", "down"] * 2
    assert microbench.run_pytest(["-k", "async"], options=QUICK).cases[0].p50.value > 3e6


def test_the_flag_and_what_happens_without_it():
    write("pytest.ini", INI)
    write("test_it.py", "def test_it(benchmark): benchmark(int)")

    def run(*words):
        return subprocess.run(
            [sys.executable, "-m", "pytest", *words], capture_output=True, text=True
        )

    options = f"--microbench-options={QUICKLY} --json r.json"
    done = run("--microbench", options, "-p", "no:benchmark", "--benchmark-json=old.json")
    assert (done.returncode, microbench.load("r.json").ok) == (0, True), done.stderr
    assert "does nothing for --benchmark-json" in done.stderr

    write(
        "test_it.py",
        """
        import sys
        def test_it(benchmark):
            assert "microbench.pytest.benchmark" not in sys.modules
            assert type(benchmark).__module__ == "pytest_benchmark.fixture"
            benchmark(int)
        """,
    )
    assert run().returncode == 0


def test_a_test_that_hangs_says_where():
    write(
        "test_it.py",
        "import time\ndef stuck(): time.sleep(60)\ndef test_it(benchmark): benchmark(stuck)",
    )
    assert "line 2, in stuck" in cli("pytest --timeout 3", 1).stdout


def test_bad_input_is_named():
    write("test_it.py", "def test_it(): pass")
    assert "no test with the benchmark" in cli("pytest", 2).stderr
    assert "unrecognized arguments: --wat" in cli("pytest --wat", 2).stderr
    assert "not found: nowhere.py" in cli("pytest nowhere.py", 2).stderr
