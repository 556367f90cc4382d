"""The fixture API and the runner, with plain Python fixtures."""

import enum
import json
import math
import os
import pty
import random
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
import psutil
import pytest

from helpers import QUICK, QUICKLY, cli, fixture_file, start, write
from microbench import Fixture, InputError, load, measure, param


class Colour(enum.Enum):
    red = 1
    blue = 2


class Typed(Fixture):
    """Has one parameter of each kind."""

    count: int = param(3, minimum=1, help="How many.")
    share: float = 0.5
    fast: bool = False
    label: str = "a"
    mode: Literal["x", "y"] = "x"
    colour: Colour = Colour.red
    shape: tuple[int, int] = (2, 3)
    file: Path | None = None
    scratch: list[int]

    def run(self):
        pass

    def verify(self):
        names = ("count", "share", "fast", "label", "mode", "colour", "shape", "file")
        self.note(repr([getattr(self, name) for name in names]))


class Logged(Fixture):
    case: int = 0

    def log(self, step):
        with Path("log").open("a") as file:
            print(os.getpid(), self.case, step, file=file)

    def setup(self):
        self.log("setup")

    def reset(self):
        self.log("reset")

    def run(self):
        self.log("run")

    def verify(self):
        self.log("verify")

    def teardown(self):
        self.log("teardown")


def logged():
    return [line.split() for line in Path("log").read_text().splitlines()]


def test_parameters_arrive_typed_from_the_command_line():
    given = "--count 4k --share 1e-3 --fast --label 'p\\,q' --mode y --colour blue --shape 4x5"
    cli(f"run '{__file__}:Typed' {given} --file . {QUICKLY} --json r.json")
    (case,) = load("r.json").cases
    assert case.notes == [repr([4000, 0.001, True, "p,q", "y", Colour.blue, (4, 5), Path()])]
    assert case.params["shape"] == "4x5"


def test_help_shows_parameters_and_the_runners_defaults():
    text = " ".join(cli(f"run '{__file__}:Typed' --help").stdout.split())
    assert "--count N How many. [default: 3]" in text
    assert "One of red, blue" in text
    assert "[default: 2%]" in text
    assert "--scratch" not in text


def test_sweeps_make_a_grid_in_declared_order():
    result = measure(Typed, QUICK, count=range(1, 3), label="p,q", colour=list(Colour))
    seen = [(c.params["count"], c.params["label"], c.params["colour"]) for c in result.cases]
    assert seen == [(n, "p,q", colour) for n in (1, 2) for colour in ("red", "blue")]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"count": 0}, "below the minimum"),
        ({"count": 2.5}, "whole number"),
        ({"count": []}, "empty"),
        ({"count": range(1, 10**12)}, "more than 100,000"),
        ({"count": "1..1000", "share": "1..1000"}, "1,000,000 cases"),
        ({"mode": "z"}, "x, y"),
        ({"file": "absent"}, "no such file"),
        ({"cuont": 1}, "Did you mean 'count'"),
        ({"processes": 1}, "options"),
    ],
)
def test_bad_parameters(given, message):
    with pytest.raises(InputError, match=message):
        measure(Typed, **given)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("timeout: int = 1\ndef run(self): pass", "Rename"),
        ("seed: int = 1\ndef run(self): pass", "Rename"),
        ("n: int\ndef run(self): pass", "--n is required"),
        ("n = param(1)\ndef run(self): pass", "annotations"),
        ("def setup(self): yield\ndef run(self): pass", "no work"),
        ("n: int = object()\ndef run(self): pass", "plain values"),
        ("pass", "run method"),
    ],
)
def test_bad_fixtures(body, message):
    assert message in cli(f"run {fixture_file(body)}", status=2).stderr


@pytest.mark.parametrize("decorator", ["", "@dataclass", "@dataclass(frozen=True, slots=True)"])
def test_parameters_are_set_before_the_constructor_runs(decorator):
    source = f"""
        from dataclasses import dataclass
        from microbench import Fixture
        {decorator}
        class Early(Fixture):
            size: int = 1
            def {"__post_init__" if decorator else "__init__"}(self): self.note(self.size)
            def run(self): pass
    """
    assert measure(write("early.py", source), QUICK, size=7).cases[0].notes == ["7"]


def test_a_file_in_a_package_keeps_its_relative_imports_and_they_count_as_sources():
    write("pack/__init__.py", "")
    helper = write("pack/helper.py", "ONE = 1")
    file = fixture_file("def run(self): ONE", "pack/bench.py", top="from .helper import ONE")
    result = measure(file, QUICK)
    assert result.ok
    assert str(helper.resolve()) in result.environment["sources"]


def test_a_false_verify_and_an_unknown_ranking_are_not_ok():
    for line, status in (
        ("def verify(self): return False", "wrong"),
        ("ranked_on = 'x'", "failed"),
    ):
        assert (
            measure(fixture_file(f"def run(self): pass\n{line}"), QUICK).cases[0].status == status
        )


def test_given_counts_are_exact_and_steps_come_in_order():
    (case,) = measure(Logged, {"processes": 2, "iterations": 3, "warmup": 2}).cases
    visit = ["setup", *["reset", "run"] * 5, "verify", "teardown"]
    assert [step for _, _, step in logged()] == visit * 2
    assert [len(samples) for samples in case.by_process()] == [3, 3]
    assert case.stopped == "count"


def test_each_round_is_a_seeded_shuffle():
    def orders():
        measure(Logged, QUICK | {"processes": 4, "seed": 5}, case=range(6))
        visits = [case for _, case, step in logged() if step == "setup"]
        Path("log").unlink()
        return [visits[start : start + 6] for start in range(0, 24, 6)]

    first = orders()
    assert [sorted(order) for order in first] == [list("012345")] * 4
    assert len(set(map(tuple, first))) > 1
    assert orders() == first


def test_short_work_is_batched_and_labelled_unless_it_resets():
    shown = cli(f"run {fixture_file('def run(self): pass')} --processes 2 --json r.json").stdout
    batch = load("r.json").cases[0].batch
    assert batch > 1
    assert f"batch of {batch}" in shown
    resets = fixture_file("def run(self): pass\ndef reset(self): pass")
    assert measure(resets, {"processes": 1}).cases[0].batch == 1


def test_a_given_batch_still_resets_before_every_iteration():
    measure(Logged, {"processes": 1, "iterations": 2, "warmup": 0, "batch": 3})
    assert [step for _, _, step in logged()][1:-2] == ["reset", "run"] * 6


def test_the_stop_is_named():
    idle = fixture_file("def run(self): pass")
    assert "asked precision" in cli(f"run {idle} --precision 900% --iterations 5").stdout
    assert "time budget" in cli(f"run {idle} --max-time 0.01").stdout


def test_work_metrics_skips_and_fits():
    class Rich(Fixture):
        size: int = 1
        units: ClassVar = {"depth": "m"}

        def setup(self):
            if self.size == 9:
                self.skip("nine is out")
            self.declare_work(bytes=self.size)
            self.depths = iter([1, 2, math.nan])

        def run(self):
            pass

        def metrics(self):
            return {"depth": next(self.depths)}

    result = measure(Rich, QUICK, size=[1, 2, 4, 9])
    case = result.case(size=4)
    assert list(case.samples("depth")) == [2]
    assert case.counts["depth"].discarded == 1
    assert case.rates["bytes"].value == pytest.approx(4e9 / case.p50.value)
    assert (result.case(size=9).status, result.case(size=9).reason) == ("skipped", "nine is out")
    assert result.fits[0].cases == [0, 1, 2]
    assert result.ok


def test_a_script_with_no_main_guard_runs_once():
    script = """
        import microbench
        print("start")
        LIMIT = 10
        class Spot(microbench.Fixture):
            def run(self): sum(range(LIMIT))
        print(microbench.measure(Spot, {"processes": 1}).cases[0].status)
    """
    done = subprocess.run([sys.executable, write("script.py", script)], capture_output=True)
    assert done.stdout.split() == [b"start", b"ok"], done.stderr


def test_the_callers_process_is_left_as_it_was():
    def state():
        me = psutil.Process()
        settings = me.nice(), me.cpu_affinity(), me.num_fds(), me.children()
        return dict(os.environ), list(sys.path), random.getstate(), settings

    before = state()
    result = measure(Typed, QUICK | {"priority": "low", "affinity": 0, "env": {"A": "1"}})
    assert state() == before
    assert isinstance(result.cases[0].samples(), np.ndarray)


def test_affinity_and_priority_reach_the_worker_and_refusals_are_reported():
    body = "def run(self): pass\ndef verify(self): self.note((os.sched_getaffinity(0), os.nice(0)))"
    one = min(os.sched_getaffinity(0))
    result = measure(fixture_file(body), QUICK | {"affinity": one, "priority": 15})
    assert result.cases[0].notes == [str(({one}, 15))]
    assert "refused --affinity 999" in cli(f"run bench.py --affinity 999 {QUICKLY}").stderr


def test_the_file_has_the_promised_shape_and_no_secrets():
    idle = fixture_file("def run(self): pass")
    cli(
        f"run {idle} --processes 6 --iterations 4 --env API_KEY=hunter2 --json r.json",
        env={"TOKEN": "hunter2"},
    )
    text = Path("r.json").read_text()
    saved = json.loads(text)
    (case,) = saved["cases"]
    assert (saved["format"], case["status"], case["reason"]) == (1, "ok", None)
    names = {"min", "max", "mean", "p25", "p50", "p75", "p90", "p99", "p99.9"}
    assert set(case["metrics"]["host"]) == names
    assert case["metrics"]["host"]["p50"]["low"] is not None
    assert case["metrics"]["host"]["p99"]["low"] is None
    assert [len(process["samples"]["host"]) for process in case["processes"]] == [4] * 6
    assert {"command", "seed", "cpu", "governor", "load", "versions"} < set(saved["environment"])
    assert str(Path(idle).resolve()) in saved["environment"]["sources"]
    assert "hunter2" not in text
    assert sorted(path.name for path in Path().iterdir()) == ["bench.py", "r.json"]


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    process = start(f"run '{__file__}:Typed' --processes 3", stderr=theirs, env=environment)
    os.close(theirs)
    shown = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
    assert b"Round 1" in shown
    assert "Round" not in process.communicate()[0]
