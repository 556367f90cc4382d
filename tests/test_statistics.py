import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from helpers import made_up_case
from microbench.analysis.verdicts import verdict
from microbench.engine.stopping import Budget, reason_to_stop
from microbench.stats.estimate import Estimate
from microbench.stats.line import fit_line
from microbench.stats.paired import paired_ratio
from microbench.stats.screening import contenders
from microbench.stats.summary import PERCENTILES, summarise
from simulation import Scenario, coverage

processes = st.lists(
    st.lists(st.floats(0, 1e12), min_size=1, max_size=60).map(np.array), min_size=1, max_size=12
)


@given(processes)
def test_figures_are_ordered_and_inside_their_intervals(arrays):
    figures = summarise(arrays)
    values = [figures[name].value for name in ("min", *PERCENTILES, "max")]
    assert values == sorted(values)
    assert all(not each.excludes(each.value) for each in figures.values())
    assert np.isfinite([end for each in figures.values() for end in each.bounds or ()]).all()
    assert (figures["p50"].bounds is not None) == (len(arrays) >= 6)


@given(processes)
def test_a_process_with_more_samples_weighs_no_more(arrays):
    before, after = summarise(arrays), summarise([np.repeat(arrays[0], 7), *arrays[1:]])
    for name in before:
        assert after[name].value == pytest.approx(before[name].value)


def test_equal_processes_give_the_plain_percentiles():
    arrays = np.random.default_rng(0).lognormal(size=(8, 500))
    for name, level in PERCENTILES.items():
        plain = np.quantile(arrays, level, method="averaged_inverted_cdf")
        assert summarise(list(arrays))[name].value == pytest.approx(plain)


def test_bounds_are_clamped_to_what_the_processes_and_samples_allow():
    one_slow = [np.full(50, level) for level in (10.0, 10, 10, 10, 10, 1000)]
    assert summarise(one_slow)["mean"].low == 10
    spread = [
        np.r_[np.linspace(1, 5, 49), level, level, np.linspace(20, 99, 49)]
        for level in range(7, 13)
    ]
    assert 7 <= summarise(spread)["p50"].low < summarise(spread)["p50"].high <= 12


def test_only_a_tail_short_of_samples_lacks_an_interval():
    figures = made_up_case(samples=300).metrics["host"]
    assert [name for name in PERCENTILES if not figures[name].bounds] == ["p99.9"]


@pytest.mark.parametrize(
    "scenario",
    [Scenario("skewed", 0.2, 0.9, 0.3, 10), Scenario("heavy-tailed", 0.03, 0.9, 0, 25)],
    ids=str,
)
def test_intervals_cover(scenario):
    held = coverage(scenario, runs=1000, seed=1)
    assert min(held.values()) >= 0.92
    assert held["p50"] <= 0.98


def test_precision_stops_no_run_before_ten_processes():
    assert reason_to_stop(9, False, lambda: True) is None
    assert reason_to_stop(10, False, lambda: True) == "precision"
    assert reason_to_stop(10, True, lambda: False) == "time"


def test_only_the_default_budget_stretches():
    assert Budget.of(3, 1, 3).spent(rounds=2, elapsed=4)
    assert not Budget.of(None, 1, 3).spent(rounds=2, elapsed=4)
    assert Budget.of(None, 1, 3).spent(rounds=6, elapsed=60)


def warnings_for(factor):
    noise = np.random.default_rng(1).lognormal(0, 0.01, (12, 300))
    return " ".join(made_up_case(arrays=1000 * noise * factor).warnings)


@pytest.mark.parametrize(
    ("factor", "words"),
    [
        (np.linspace(1, 1.5, 300), "Drift within processes: iterations became 31% slower"),
        (np.linspace(1.5, 1, 12)[:, None], "Drift between processes"),
        (np.tile([1, 1, 2], 100), "Two states within processes"),
        (np.tile([1, 2, 1], 4)[:, None], "Two states between processes"),
    ],
)
def test_patterns_are_named(factor, words):
    assert words in warnings_for(factor)


def test_steady_or_merely_skewed_samples_raise_no_warning():
    rng = np.random.default_rng(2)
    assert warnings_for(1) == ""
    assert warnings_for(rng.lognormal(0, 0.5, (12, 300))) == ""
    assert warnings_for(1 + rng.pareto(2, (12, 300))) == ""


def test_a_line_is_recovered_and_a_curve_is_refused():
    sizes = np.array([1.0, 10, 100, 1000])
    noise = np.random.default_rng(0).lognormal(0, 0.01, (10, 4))
    line = fit_line(sizes, (500 + 7 * sizes) * noise)
    assert line.fits
    assert line.fixed.low < 500 < line.fixed.high
    assert line.slope.low < 7 < line.slope.high
    assert not fit_line(sizes, (500 + sizes**2) * noise).fits


@given(st.integers(0, 1000), st.integers(6, 30))
def test_the_paired_interval_agrees_with_scipys_test(seed, count):
    a, b = np.random.default_rng(seed).lognormal([[0], [0.4]], 0.7, (2, count))
    assert paired_ratio(a, b).excludes(1) == (scipy.stats.wilcoxon(np.log(b / a)).pvalue <= 0.05)


def test_pairing_cancels_a_machine_that_doubles():
    rng = np.random.default_rng(0)
    a, b = rng.choice([1, 2], 20) * rng.lognormal(0, 0.01, (2, 20))
    assert paired_ratio(a, 1.1 * b).bounds == pytest.approx((1.1, 1.1), abs=0.02)


@pytest.mark.parametrize(
    ("ratio", "expected"),
    [
        ((1.05, 1.01, 1.09), "slower"),
        ((0.95, 0.91, 0.99), "faster"),
        ((1.01, 1.005, 1.015), "same"),
        ((1.015, 1.005, 1.03), "inconclusive"),
        ((1.1, 0.99, 1.2), "inconclusive"),
        ((2.0,), "inconclusive"),
    ],
)
def test_verdicts(ratio, expected):
    assert verdict(Estimate(*ratio), 0.02) == expected


def test_one_lucky_round_does_not_push_the_others_out():
    times = np.array([[50.0, 100, 101, 150, 900], [102, 100, 101, 150, 900]])
    assert list(contenders(times, least=1, widest=3))[:3] == [0, 1, 2]
    assert 4 not in contenders(times, least=5, widest=3)
