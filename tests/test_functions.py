"""Functions, statements, files with several fixtures, and fixtures in unit tests."""

import asyncio
import decimal
import functools
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

import microbench
from helpers import QUICK, QUICKLY, ROOT, cli, fixture_file, write
from microbench import Fixture, InputError, measure, param

CLOCKED = "from made_up_clock import spend\n"


def only(result):
    (case,) = result.cases
    assert case.measured, case.reason
    return case


def test_a_function_is_timed_with_nothing_else_and_its_keywords_are_parameters():
    write(
        "f.py",
        """
        from __future__ import annotations
        from made_up_clock import spend

        def work(size: int = 5, *, device: str = "cpu", seed: int = 1, table=(), run: bool = False):
            spend(1000 * size * seed * len(device))
        """,
    )
    cli(f"run f.py:work --size 2,4 --device cuda --seed 3 {QUICKLY} --batch 1 --json r.json")
    result = microbench.load("r.json")
    assert [case.p50.value for case in result.cases] == [24_030, 48_030]
    assert result.cases[0].params == {"size": 2, "device": "cuda", "seed": 3, "run": False}
    assert result.environment["seed"] != 3
    assert "Device" not in microbench.export(result)


def test_every_kind_of_callable_is_finished():
    def nap(seconds: float, unused=None):
        time.sleep(seconds)

    async def doze():
        await asyncio.sleep(0.005)

    def lazy():
        yield nap(0.005)

    class Napper:
        def __call__(self):
            nap(0.005)

    kinds = lambda: nap(0.005), functools.partial(nap, 0.005), doze, lazy, Napper()
    for kind in kinds:
        assert only(measure(kind, QUICK)).p50.value > 5e6
    assert only(measure(functools.partial(nap, seconds=0.0), QUICK)).params == {"seconds": 0}
    with pytest.raises(InputError, match="needs a value for 'data'"):
        measure(lambda data: None)
    with pytest.raises(InputError, match="--seconds is required"):
        measure(nap)


def test_functions_are_sides_and_suite_entries():
    write("f.py", f"{CLOCKED}def a(): spend(10_000)\ndef b(n: int = 1): spend(20_000 * n)")
    write("s.toml", '[[benchmark]]\nfixture = "f.py:b"\nparams = {n = 2}')
    options = {"processes": 7, "iterations": 2, "warmup": 1, "batch": 1}
    assert microbench.ab("run f.py:a", "run f.py:b", options=options).regressed
    assert only(microbench.run_suite("s.toml", QUICK | {"batch": 1})).p50.value == 40_030
    assert microbench.ab(lambda: None, lambda: time.sleep(0.002), options=options).regressed


@pytest.mark.parametrize("options", [{}, {"env": {"A": "1"}}], ids=["forked", "by value"])
def test_code_on_the_spot_has_the_callers_state_and_leaves_it_alone(options):
    calls = []

    @functools.lru_cache(maxsize=7)
    def digits():
        return len(str(decimal.Decimal(1) / 3))

    def function():
        calls.append(digits())
        assert calls[-1] == 502

    class Class(Fixture):
        def run(self):
            function()

    with decimal.localcontext(prec=500):
        assert measure(function, QUICK | options).ok
        assert measure(Class, QUICK | options).ok
    assert (calls, digits.cache_info().currsize) == ([], 0)


def test_what_no_pickle_holds_is_measured_or_refused_with_the_reason(monkeypatch):
    lock = threading.Lock()
    monkeypatch.setattr(time, "patched", True, raising=False)

    def function():
        with lock:
            assert time.patched

    assert measure(function, QUICK).ok
    with pytest.raises(InputError, match=r"can't be sent to a fresh interpreter.*lock"):
        measure(function, {"env": {"A": "1"}})
    assert measure(lambda: __import__("os").abort(), QUICK).cases[0].status == "crashed"


def test_code_that_needs_the_callers_threads_is_measured_beside_them():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        case = only(measure(lambda: pool.submit(time.sleep, 0.003), QUICK | {"processes": 2}))
    assert case.p50.value > 3e6
    assert [notice.kind for notice in case.notices if "process" in notice.kind] == [
        "in-this-process"
    ]


def test_statements_are_ranked_and_the_winner_can_be_rerun():
    write("mine.py", CLOCKED)
    statements = "'spend(3000)' 'n += 1; spend(1000)' 'for _ in range(2):\n    spend(1000)'"
    line = f"timeit {statements} -s 'from mine import *' -s 'n = 0' {QUICKLY} --batch 10"
    cli(f"{line} --json r.json")
    result = microbench.load("r.json")
    assert [case.p50.value for case in result.cases] == [3003, 1003, 2003]
    assert result.rankings[0].cases == [1, 2, 0]
    assert "n += 1; spend(1000)" in cli(result.rankings[0].command.partition(" ")[2]).stdout


def test_statements_can_await_be_reset_and_fail():
    setup = "import asyncio, time; items = []"
    lazy = "await asyncio.sleep(0.004)", "(time.sleep(0.002) for _ in 'ab')"
    result = microbench.timeit([*lazy, "1 / 0"], setup=setup, options=QUICK)
    assert [case.p50.value > 4e6 for case in result.cases[:2]] == [True, True]
    assert "ZeroDivisionError" in result.cases[2].reason
    assert "1 / 0" in result.cases[2].reason
    statement = "items.pop(); assert n == 0; n = 1"
    assert microbench.timeit(statement, setup=setup, reset="items.append(n := 0)", options=QUICK).ok
    shared = "n = 0\ndef use():\n global n; assert n == 1; n = 0"
    assert microbench.timeit("use()", setup=shared, reset="n = 1", options=QUICK).ok
    for bad, message in [("'a b'", "is not Python"), ("'from os import *'", "in the setup")]:
        assert message in cli(f"timeit {bad}", 2).stderr
    assert "No module named" in cli("timeit pass -s 'import nowhere'", 2).stderr


def test_run_finds_every_fixture_of_a_file_or_folder():
    fixture_file("size: int = 1\ndef run(self): pass", "b/one.py")
    write(
        "b/deep/two.py",
        """
        import abc, sys
        sys.path.append("b")
        from one import Bench

        class _Base(Bench): ...
        class Child(_Base): ...
        def helper(): ...
        def bench_function(depth: int = 0): ...
        """,
    )
    write("b/script.py", "open('ran', 'w')\nclass Job(dict):\n    def run(self): ...")
    write("b/broken.py", "import microbench, nowhere\ndef bench_it(): ...")
    cli(f"run b --size 5 --depth 1,2 {QUICKLY} --json r.json", 1)
    assert {case.name: case.status for case in microbench.load("r.json").cases} == {
        "broken.py": "failed",
        "deep/two.py:Child size=5": "ok",
        "deep/two.py:bench_function depth=1": "ok",
        "deep/two.py:bench_function depth=2": "ok",
        "one.py:Bench size=5": "ok",
    }
    assert not Path("ran").exists()
    assert [case.name for case in measure("b/deep/two.py", QUICK).cases] == [
        "Child",
        "bench_function",
    ]
    assert "Did you mean" in cli("run b --sise 1", 2).stderr
    assert "add one after a colon: f" in cli(f"run {write('g.py', 'def f(): ...')}", 2).stderr


def test_a_file_that_gains_a_fixture_still_pairs_its_old_one():
    fixture_file("def run(self): pass", "a.py")
    fixture_file("def run(self): pass", "b.py", top="def bench_new(): pass")
    result = microbench.ab("run a.py", "run b.py", options=QUICK)
    assert [(each.a, each.b) for each in result.comparisons] == [(0, 1), (None, 2)]


def test_a_fixture_can_be_built_and_called():
    class Sort(Fixture):
        size: int = param(10, minimum=1)
        path: Path

        def setup(self):
            self.data = [self.seed, *range(self.size, 1, -1)]
            self.declare_work(items=self.size)

        def run(self):
            return sorted(self.data)

    @dataclass(frozen=True)
    class Frozen(Fixture):
        size: int = 1

    (fixture := Sort(size=3, path=Path())).setup()
    assert fixture.run() == [0, 2, 3]
    assert (Sort(path=Path()).size, Frozen(4).size) == (10, 4)
    with pytest.raises(TypeError, match="Did you mean 'size'"):
        Sort(sise=3)
    with pytest.raises(TypeError, match="needs a value for 'path'"):
        Sort()


def test_fixtures_suit_mypy():
    write(
        "typed.py",
        """
        from typing import Literal
        from microbench import Fixture, param

        class Good(Fixture):
            size: int = param(3, minimum=1, sweep=[1, 2])
            limit: float | None = param(None)
            kind: Literal["a", "b"] = param(sweep=("a", "b"))
            needed: str = param(help="No default.")
            wrong: int = param("3")

            async def setup(self) -> None: ...
            def run(self) -> int: return self.size
            def verify(self) -> bool: return True

        Good(size=3).run()
        """,
    )
    words = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "typed.py"]
    words += ["--cache-dir", ROOT / ".mypy_cache" / "tests"]
    done = subprocess.run(words, capture_output=True, text=True, env={"MYPYPATH": str(ROOT)})
    assert [line.split(":")[1] for line in done.stdout.splitlines() if "error:" in line] == ["10"]
