"""Times are right to the nanosecond, on a made-up clock."""

import numpy as np
import pytest

from helpers import cli, fixture_file, made_up, made_up_case, write
from microbench import ab, compare, export, job, load, measure, run_suite

READ = 30
CLOCK = "from made_up_clock import spend"
EVERY_STEP = """
    cost: int = 5000
    def setup(self): spend(10**6)
    def reset(self): spend(70_000)
    def run(self): spend(self.cost)
    def metrics(self): spend(900_000); return {"own": 7}
    def verify(self): spend(10**6)
"""
FLUSHES = """
    cost: int = param(100, variant=True)
    size: int = 1
    calls = 0
    def run(self):
        self.calls += 1
        spend(self.cost * self.size + 50_000 * (self.calls % 10 == 0))
"""


def timed(body, options, **params):
    return measure(fixture_file(body, top=CLOCK), options, **params)


@pytest.mark.parametrize("batch", [1, 4])
def test_only_run_is_timed(batch):
    (case,) = timed(EVERY_STEP, {"processes": 2, "iterations": 3, "batch": batch}).cases
    assert list(case.samples()) == [5000 + READ] * 6
    assert list(case.samples("own")) == [7] * 6


@pytest.mark.parametrize(("cost", "batch"), [(5000, 1), (500, 10), (50, 100), (0, 100)])
def test_a_batch_is_read_once_and_divided(cost, batch):
    body = f"def run(self): spend({cost})"
    (case,) = timed(body, {"processes": 1, "iterations": 3, "warmup": 2}).cases
    assert case.batch == batch
    assert list(case.samples()) == pytest.approx([cost + READ / batch] * 3)


TIMES_ITSELF = """
    def run(self): spend(999)
    def time_runs(self, count):
        spend(5000 * count)
        return {"host": [4000] * count, "together": [count] * count}
"""


@pytest.mark.parametrize(("more", "together"), [("", 6), ("    def reset(self): pass", 1)])
def test_a_fixture_may_time_itself(more, together):
    (case,) = timed(TIMES_ITSELF + more, {"processes": 1, "iterations": 3, "batch": 2}).cases
    assert list(case.samples()) == [4000] * 3
    assert list(case.samples("together")) == [together] * 3


def test_a_subclass_that_replaces_run_is_timed_by_the_runner():
    fixture_file(TIMES_ITSELF, "base.py", CLOCK)
    write("sub.py", f"import base\n{CLOCK}\nclass Sub(base.Bench):\n def run(self): spend(7000)")
    (case,) = measure("sub.py", {"processes": 1, "iterations": 2}).cases
    assert list(case.samples()) == [7000 + READ] * 2


def test_too_few_times_are_refused():
    body = "def run(self): pass\ndef time_runs(self, count): return {'host': [5]}"
    (case,) = timed(body, {"processes": 1, "warmup": 3}).cases
    assert (case.status, "time_runs(" in case.reason) == ("failed", True)


def test_warm_up_is_left_out_and_ends_once_the_work_is_steady():
    body = """
        cost = 2**29
        def run(self):
            spend(self.cost)
            self.cost = max(self.cost // 2, 2**20)
    """
    (case,) = timed(body, {"processes": 1}).cases
    assert set(case.samples()) == {2**20 + READ}
    assert 9 < case.processes[0].warmup <= 32


def test_rates_fits_and_the_time_for_each_item():
    body = """
        size: int = 1
        def setup(self): self.declare_work(items=self.size)
        def run(self): spend(9970 + 2000 * self.size)
    """
    result = timed(body, {"processes": 6, "iterations": 2, "warmup": 1}, size=[5, 20, 45])
    assert result.case(size=20).rates["items"].value == pytest.approx(400_000)
    (fit,) = result.fits
    assert (fit.fixed.value, fit.per_item.value) == pytest.approx((10_000, 2000))
    assert "2.50 µs" in export(result)


def test_ab_gives_the_true_ratio():
    file = fixture_file(EVERY_STEP, top=CLOCK)
    result = ab(job(file, cost=9970), job(file, cost=12_470), job(file, cost=4970))
    assert [(each.ratio.value, each.verdict) for each in result.comparisons] == [
        (pytest.approx(1.25), "slower"),
        (pytest.approx(0.5), "faster"),
    ]


def test_the_sides_of_ab_have_one_batch_size():
    fixture_file(FLUSHES, top=CLOCK)
    sides = "'run bench.py --cost 400' 'run bench.py --cost 3100'"
    cli(f"ab {sides} --iterations 20 --warmup 10 --fail-slower 5% --json r.json", status=3)
    result = load("r.json")
    assert [case.batch for case in result.cases] == [10, 10]
    assert result.comparisons[0].ratio.value == pytest.approx(8103 / 5403)
    assert len({tuple(case.by_round()) for case in result.cases}) == 1


@pytest.mark.parametrize("swept", [{"cost": [400, 3100]}, {"size": [4, 31]}])
def test_what_is_ranked_or_fitted_has_one_batch_size(swept):
    result = timed(FLUSHES, {"processes": 2, "iterations": 20, "warmup": 10}, **swept)
    assert [(case.batch, case.p50.value) for case in result.cases] == [(10, 5403), (10, 8103)]
    assert [len(case.processes) for case in result.cases] == [2, 2]


def test_benchmarks_that_are_not_compared_keep_their_own_batches():
    fixture_file(FLUSHES, top=CLOCK)
    entry = '[[benchmark]]\nname = "{0}"\nfixture = "bench.py"\nparams.cost = {0}\n'
    suite = write("s.toml", entry.format(400) + entry.format(3100))
    result = run_suite(suite, {"processes": 1, "iterations": 2, "warmup": 10})
    assert [case.batch for case in result.cases] == [10, 1]


def test_a_side_that_cannot_be_batched_keeps_the_other_from_it():
    plain = fixture_file("def run(self): spend(70)", "plain.py", CLOCK)
    resets = fixture_file("def run(self): spend(70)\ndef reset(self): pass", "resets.py", CLOCK)
    result = ab(job(plain), job(resets), options={"iterations": 5, "warmup": 1})
    assert [(case.batch, case.p50.value) for case in result.cases] == [(1, 100), (1, 100)]


def test_a_sweep_too_wide_for_one_batch_is_fitted_on_means():
    result = timed(FLUSHES, {"processes": 1, "iterations": 20, "warmup": 10}, size=[4, 10**7])
    assert [case.batch for case in result.cases] == [10, 1]
    assert (result.fits[0].figure, result.fits[0].per_item.value) == ("mean", pytest.approx(100))
    assert "by the mean" in export(result)


def test_given_batches_that_differ_are_judged_on_the_mean():
    fixture_file(FLUSHES, top=CLOCK)
    sides = "run bench.py --cost 400 --batch 10", "run bench.py --cost 3100 --batch 1"
    (comparison,) = ab(*sides, options={"iterations": 20, "warmup": 10}).comparisons
    assert (comparison.figure, comparison.verdict) == ("mean", "slower")
    assert comparison.ratio.value == pytest.approx(8130 / 5403)


def test_saved_results_with_unequal_batches_are_not_judged_on_p50():
    batched = made_up_case(arrays=np.full((10, 50), 5400.0), batch=10)
    single = made_up_case(arrays=np.tile([3100.0] * 9 + [53_100], (10, 5)))
    (comparison,) = compare(made_up(batched), made_up(single)).comparisons
    assert (comparison.verdict, comparison.ratio.value) == ("slower", pytest.approx(1.5))
