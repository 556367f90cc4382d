"""Plugins' observers watch a pass of their own."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import QUICK, QUICKLY, cli, fixture_file, write
from microbench import export, load, measure

PLUGIN = """
    import contextlib, os, tracemalloc
    import microbench

    @microbench.hookimpl
    @contextlib.contextmanager
    def microbench_observe(params, device, observed):
        tracemalloc.start()
        if params.get("n") == 13:
            raise KeyError("unlucky")
        yield
        observed.update(pid=os.getpid(), seen=42, nothing=float("nan"), device=device is not None)
"""
TRACED = """
    n: int = 0
    shares_process = True
    def run(self): open("calls", "a").write("ot"[not tracemalloc.is_tracing()])
"""


@pytest.fixture(autouse=True)
def installed(in_an_empty_folder, monkeypatch):
    write("site/watcher-2.dist-info/METADATA", "Name: watcher\nVersion: 2.5\n")
    write("site/watcher-2.dist-info/entry_points.txt", "[microbench]\nspy = spy\n")
    write("site/spy.py", PLUGIN)
    monkeypatch.syspath_prepend("site")
    fixture_file(TRACED, top="import tracemalloc")


def test_observers_never_meet_a_timed_process():
    result = measure(
        "bench.py", {"processes": 2, "iterations": 3, "warmup": 0, "batch": 1}, n=[1, 2]
    )
    assert Path("calls").read_text() == ("t" * 6 + "o" * 6) * 2
    for process in (process for case in result.cases for process in case.processes):
        assert process.observed.pop("pid") != process.pid
        assert process.observed == {"seen": 42, "device": 0}
    assert result.environment["plugins"]["spy (watcher)"] == "2.5"


def test_tables_and_exports_show_what_was_observed():
    result = measure("bench.py", QUICK, n=[1, 2])
    for name in ("table", "markdown"):
        assert "observed seen" in export(result, name)
    assert "seen 42.0" in export(result, "detail")
    assert next(csv.DictReader(io.StringIO(export(result, "csv"))))["observed_seen"] == "42.0"
    assert json.loads(export(result, "gbench"))["benchmarks"][0]["seen"] == 42
    assert json.loads(export(result, "pyperf"))["benchmarks"][0]["metadata"]["observed_seen"] == 42
    assert "seen: 42" in json.loads(export(result, "github-action-benchmark"))[0]["extra"]


def test_observers_can_be_turned_off():
    cli(f"run bench.py {QUICKLY} --no-observers --json r.json")
    assert load("r.json").cases[0].observed() == {}
    assert set(Path("calls").read_text()) == {"t"}


def test_a_parameter_may_be_called_observers():
    fixture_file("observers: int = 1\ndef run(self): pass")
    cli(f"run bench.py {QUICKLY} --observers 3 --json r.json")
    (case,) = load("r.json").cases
    assert (case.params, case.observed()["seen"]) == ({"observers": 3}, 42)


def test_an_observer_that_raises_fails_its_case_alone():
    result = measure("bench.py", QUICK, n=[1, 13])
    assert [case.status for case in result.cases] == ["ok", "failed"]
    assert "unlucky" in result.cases[1].reason


def test_another_python_is_measured_with_the_plugin_or_without():
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "other"], check=True)
    options = QUICK | {"python": "other/bin/python"}
    (without,) = measure("bench.py", options).cases
    assert without.measured
    assert "spy (watcher) did not observe" in without.warnings[0]
    (observed,) = measure("bench.py", options | {"env": {"PYTHONPATH": "site"}}).cases
    assert observed.observed()["seen"] == 42
