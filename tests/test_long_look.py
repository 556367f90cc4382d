"""What takes time to show, and what else a reader should be told. The clock is made up."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import cli, fixture_file
from microbench import ab, export, job, load, measure

CLOCK = "from made_up_clock import spend"
CHANGES = """
    before: int = 100_000
    after: int = 20_000
    calls: int = 2000
    copy: int = 0
    n = 0
    def run(self):
        self.n += 1
        spend((self.before if self.n <= self.calls else self.after) - 30)
"""
PAUSES = """
    every: int = 20
    pause: int = 0
    n = 0
    def setup(self): self.declare_work(records=1)
    def run(self):
        self.n += 1
        spend(19_970 + self.pause * (self.n % self.every == 0))
"""
SIX = {"processes": 6}


def measured(body, options=SIX, **params):
    return measure(fixture_file(body, top=CLOCK), options, **params)


@pytest.mark.parametrize(("after", "calls"), [(20_000, 2000), (20_000, 8000), (130_000, 3000)])
def test_a_late_change_is_measured_in_its_steady_state(after, calls):
    result = measured(CHANGES, after=after, calls=calls)
    (case,) = result.cases
    assert (set(case.samples()), len(case.processes), case.early.value) == ({after}, 6, 100_000)
    assert "Early in a process, p50 is 100 µs" in export(result)


def test_steady_work_costs_one_long_look_and_keeps_its_short_visits():
    body = CHANGES + "    def teardown(self): open('calls', 'a').write(f'{self.n} ')"
    result = measured(body, after=100_000)
    calls = sorted(map(int, Path("calls").read_text().split()))
    assert (len(calls), calls[-2] < 1000, calls[-1] >= 9900) == (7, True, True)
    assert result.cases[0].early is None
    assert "longest look" not in export(result)


def test_a_change_that_the_next_look_does_not_repeat_is_the_machines():
    top = (
        f"{CLOCK}\ndef once():\n try: os.mkdir('once'); return True\n except OSError: return False"
    )
    body = CHANGES + "        if self.n == 2000: self.after = 20_000 if once() else 100_000"
    (case,) = measure(fixture_file(body, top=top), SIX).cases
    assert (case.p50.value, case.early, case.settle) == (100_000, None, 0)


def test_given_counts_are_exact_and_many_cases_say_how_long_the_look_was():
    assert measured(CHANGES, SIX | {"iterations": 9}).cases[0].p50.value == 100_000
    assert "The longest look was 7." in export(
        measured(CHANGES, {"processes": 1}, copy=range(13, 30))
    )


def test_rare_pauses_are_in_the_mean_and_its_interval():
    result = measured(PAUSES, every=20_000, pause=400 * 10**6)
    (case,) = result.cases
    assert case.p50.value == 20_000
    assert 22_000 < case.figure("mean").low < 40_000 < case.figure("mean").high
    assert "pauses now and then, for up to 400 ms" in case.warnings[0]


def test_a_mean_far_from_p50_is_shown_with_the_rate_that_it_gives():
    result = measured(
        PAUSES, {"processes": 1, "iterations": 200, "warmup": 20}, pause=[0, 4 * 10**6]
    )
    assert result.cases[1].mean_rates["records"].value == pytest.approx(1e9 / 220_000)
    steady, pausing = export(result).splitlines()[3:5]
    assert ("220 µs" in pausing, "4.55 k records/s" in pausing) == (True, True)
    assert steady.count("records/s") == 1
    assert "4.55 k records/s sustained" in export(result, "detail")


@pytest.mark.parametrize("b", ["--pause 4M", "--pause 400M --every 20k"])
def test_a_gate_trips_on_the_mean(b):
    fixture_file(PAUSES, top=CLOCK)
    cli(f"ab 'run bench.py' 'run bench.py {b}' --fail-slower 5% --json r.json", status=3)
    (comparison,) = load("r.json").comparisons
    assert comparison.ratio.value == comparison.ratios["p50"].value == 1
    assert comparison.ratios["mean"].low > 1.4


@pytest.mark.parametrize(("on", "verdict"), [("p50", "same"), ("p90", "same"), ("p99", "slower")])
def test_one_figure_can_be_picked(on, verdict):
    file = fixture_file(PAUSES, top=CLOCK)
    options = {"iterations": 200, "warmup": 20}
    (comparison,) = ab(job(file), job(file, pause=10**6), options=options, on=on).comparisons
    assert (comparison.verdict, list(comparison.ratios)) == (verdict, [on])


def test_a_long_look_that_runs_out_of_input_costs_only_a_warning():
    body = "def setup(self): self.left = [0] * 3000\ndef run(self): self.left.pop(); spend(10**5)"
    (case,) = measured(body).cases
    assert case.measured
    assert "failed when one process ran it for longer (run raised IndexError" in case.warnings[0]


@pytest.mark.parametrize("filled", ["hasattr(self, 'filled')", "os.path.exists('filled')"])
def test_a_first_call_that_fills_a_cache_is_shown(filled):
    body = f"def run(self):\n spend(9970 if {filled} else 5 * 10**7)\n"
    body += " self.filled = open('filled', 'w')"
    (case,) = measured(body, {"processes": 3, "iterations": 2}).cases
    assert "first call took 50.0 ms, 5,000 times" in case.warnings[0]


@pytest.mark.skipif(not Path("/proc/self/schedstat").exists(), reason="needs Linux")
def test_a_worker_that_did_not_have_its_cpu_says_so():
    one = min(os.sched_getaffinity(0))
    code = f"import os\nos.sched_setaffinity(0, [{one}])\nwhile True: pass"
    with subprocess.Popen([sys.executable, "-c", code]) as rival:
        try:
            options = {"processes": 2, "iterations": 200, "affinity": one}
            result = measure(fixture_file("def run(self): sum(range(30_000))"), options)
        finally:
            rival.kill()
    assert any("did not have its CPU" in text for text in result.cases[0].warnings)


@pytest.mark.parametrize("count", ["--processes 3", "--max-time 0.01"])
def test_rounds_are_spread_over_a_span(count):
    fixture_file("def run(self): pass\ndef metrics(self): return {'when': time.monotonic()}")
    cli(f"run bench.py --span 1.5 {count} --iterations 1 --json r.json")
    times = load("r.json").cases[0].samples("when")
    assert times[-1] - times[0] > 0.75
    assert load("r.json").environment["seconds"] >= 1.5
