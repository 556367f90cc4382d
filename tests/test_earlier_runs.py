"""The record of recent runs."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from helpers import fixture_file, start, write
from microbench import compare, export, measure, summarise

BODY = """
    n: int = 1
    ranked_on = "cost"
    def run(self): pass
    def metrics(self): return {"cost": float(open("state").read()) + os.getpid() % 7 / 100}
"""
OPTIONS = {"processes": 6, "iterations": 1, "warmup": 0}


@pytest.fixture(autouse=True)
def bench(in_an_empty_folder):
    write("helper.py", "")
    fixture_file(BODY, top="import helper")


def run(state, options=None, **params):
    write("state", str(state))
    return measure("bench.py", OPTIONS | (options or {}), **params)


def record():
    return Path(os.environ["XDG_CACHE_HOME"], "microbench", "runs-1.sqlite")


def test_earlier_runs_widen_the_interval_and_the_output_says_so():
    first, second = run(100), run(200, n=[1, 2])
    assert (first.cases[0].p50.precision < 0.01, "earlier" in export(first)) == (True, False)
    seen, unseen = second.cases
    assert (seen.earlier, unseen.earlier) == ([first.cases[0].p50.value], [])
    assert seen.p50.low == pytest.approx(100, abs=1)
    assert seen.metrics["cost"] == summarise(seen.by_process(), seen.earlier)
    assert "1 earlier run of the same case" in export(second)

    assert run(300, {"earlier_runs": False}).cases[0].earlier == []
    assert len(run(100).cases[0].earlier) == 2


def test_only_the_very_same_case_counts(monkeypatch):
    run(100)
    for options in ({"iterations": 2}, {"env": {"MODE": "other"}}):
        assert run(100, options).cases[0].earlier == []
    with monkeypatch.context() as patched:
        patched.setenv("OMP_NUM_THREADS", "7")
        assert run(100).cases[0].earlier == []
    write("helper.py", "EDITED = True")
    assert run(100).cases[0].earlier == []


def test_it_is_bounded_in_age_and_in_size(monkeypatch):
    run(100)
    with closing(sqlite3.connect(record())) as runs, runs:
        runs.execute("update runs set time = time - 25 * 3600")
        runs.executemany("insert into runs values (?, 1e12, 1.0)", [(n,) for n in range(99)])
    monkeypatch.setattr("microbench.engine.earlier._MOST_ROWS", 10)
    assert run(100).cases[0].earlier == []
    with closing(sqlite3.connect(record())) as runs:
        assert runs.execute("select count(*) from runs").fetchone() == (10,)


def test_a_damaged_record_costs_nothing_and_starts_again():
    run(100)
    record().write_bytes(b"not a database" * 99)
    assert (run(100).warnings, len(run(100).cases[0].earlier)) == ([], 1)
    with closing(sqlite3.connect(record())) as runs, runs:
        runs.execute("update runs set p50 = 'text'")
    assert run(100).cases[0].earlier == []


def test_a_locked_or_unwritable_record_costs_nothing(monkeypatch):
    run(100)
    with closing(sqlite3.connect(record())) as rival:
        rival.execute("begin exclusive")
        assert run(100).ok
    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null/cache")
    result = run(100, {"json": "r.json", "env": {"TOKEN": "x"}})
    assert (result.ok, result.warnings) == (True, [])


def test_concurrent_runs_are_all_recorded():
    write("state", "100")
    runs = [start("run bench.py --processes 6 --iterations 1 --warmup 0") for _ in range(3)]
    assert [(each.communicate()[0] != "", each.returncode) for each in runs] == [(True, 0)] * 3
    assert len(run(100).cases[0].earlier) == 3


def test_compare_takes_its_allowance_for_drift_from_the_record():
    *_, old = (run(100) for _ in range(4))
    write("helper.py", "EDITED = True")
    new = run(106)
    result = compare(old, new)
    assert result.comparisons[0].verdict == "slower"
    assert "scatter of earlier runs" in result.notes[0]
    assert compare(old, new, noise="10%").comparisons[0].verdict == "inconclusive"
