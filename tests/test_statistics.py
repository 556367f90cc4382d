from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from helpers import made_up_case
from microbench import InputError
from microbench.analysis.verdicts import joint_verdict, verdict
from microbench.engine.stopping import Budget, reason_to_stop
from microbench.stats.estimate import Estimate
from microbench.stats.line import fit_line
from microbench.stats.paired import paired_ratio, standings
from microbench.stats.screening import contenders
from microbench.stats.student import t_quantile
from microbench.stats.summary import PERCENTILES, summarise
from simulation import Scenario, coverage
from traces import read, replay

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


def test_an_interval_is_students_for_noise_with_a_long_memory():
    logs = np.random.default_rng(0).normal(7, 0.05, 10)
    p50 = summarise([[time] for time in np.exp(logs)])["p50"]
    unseen = 10 ** (-1 / 3)
    reach = scipy.stats.t.ppf(0.975, 9) * logs.std(ddof=1) * np.sqrt(unseen / (1 - unseen))
    assert np.log([p50.value / p50.low, p50.high / p50.value]) == pytest.approx([reach] * 2)


def test_the_means_interval_allows_for_one_pause_more_or_fewer_but_not_below_the_least_sample():
    mean = summarise([[10.0] * 99 + [510]] * 6)["mean"]
    assert (mean.low, mean.value, mean.high) == pytest.approx((10, 15, 20))
    assert summarise([[1.0, 100, 100, 100, 900]] * 6)["mean"].low == pytest.approx(240.2 - 160)


def test_earlier_runs_widen_every_figure_and_narrow_none():
    arrays = made_up_case().by_process()
    alone, widened = summarise(arrays), summarise(arrays, [1] + [500] * 10 + [1200] * 10 + [1e9])
    assert widened["p50"].bounds == pytest.approx((500, 1200))
    assert widened["p90"].high / alone["p90"].value == pytest.approx(1200 / alone["p50"].value)
    assert summarise(arrays, [alone["p50"].value] * 20)["p50"] == alone["p50"]


@pytest.mark.parametrize("arrays", [[], [[]], [[1, np.nan]], [[np.inf]]])
def test_samples_must_be_there_and_finite(arrays):
    with pytest.raises(InputError):
        summarise(arrays)


@pytest.mark.parametrize("freedom", [1, 2, 5, 9, 30, 31, 10_000])
def test_students_t_agrees_with_scipy(freedom):
    for level in (0.9, 0.975, 0.999):
        assert t_quantile(level, freedom) == pytest.approx(scipy.stats.t.ppf(level, freedom), 1e-3)


def test_intervals_hold_on_a_recorded_trace():
    held = replay(read(Path(__file__).parent / "data" / "json-trace.json.gz"))
    assert min(held["held, alone"], held["held, with earlier"]) >= 0.9
    assert held["half-width, alone"] <= 2 * held["ideal"]


def test_intervals_hold_under_flicker_noise():
    rng = np.random.default_rng(0)
    spectrum = rng.normal(size=(2, 1001)) * np.append(0, np.arange(1, 1001) ** -0.35)
    levels = np.fft.irfft(spectrum[0] + 1j * spectrum[1])
    arrays = np.exp(0.03 * levels[:, None] / levels.std() + rng.normal(0, 0.02, (2000, 20)))
    assert replay(list(arrays))["held, alone"] >= 0.92


def test_only_a_tail_short_of_samples_lacks_an_interval():
    figures = made_up_case(samples=300).metrics["host"]
    assert [name for name in PERCENTILES if not figures[name].bounds] == ["p99.9"]


@pytest.mark.parametrize(
    "scenario",
    [Scenario("skewed", 0.2, 0.9, 0.3, 10), Scenario("heavy-tailed", 0.03, 0.9, 0, 25)],
    ids=str,
)
def test_intervals_cover(scenario):
    held = coverage(scenario, runs=400, seed=1)
    assert min(held.values()) >= 0.92


@pytest.mark.parametrize(
    ("rounds", "most", "now", "then", "reason"),
    [
        (9, 30, 0.01, 0.01, None),
        (10, 30, 0.01, 0.01, "precision"),
        (10, 10, 0.05, 0.05, "time"),
        (10, 30, 0.025, 0.019, None),
        (10, 300, 0.3, 0.15, None),
        (10, 30, 0.3, 0.25, "drift"),
        (11, 30, 0.3, 0.25, None),
    ],
)
def test_rounds_go_on_only_while_they_can_narrow_the_answer(rounds, most, now, then, reason):
    assert reason_to_stop(rounds, most, 0.02, lambda: [(now, then)]) == reason


def test_only_the_default_budget_stretches():
    assert Budget.of(3, 1, 3).most_rounds(2, elapsed=4, pace=2) == 2
    assert Budget.of(None, 1, 3).most_rounds(2, elapsed=4, pace=2) == 10
    assert Budget.of(None, 1, 3).most_rounds(4, elapsed=80, pace=20) == 6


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


SAME, FASTER, SLOWER = (1, 0.99, 1.01), (0.5, 0.4, 0.6), (11, 10, 12)


@pytest.mark.parametrize(
    ("p50", "mean", "expected"),
    [
        (SAME, SLOWER, "slower"),
        (FASTER, SLOWER, "slower"),
        (SLOWER, FASTER, "slower"),
        (SAME, FASTER, "faster"),
        (SAME, (1, 0.9, 1.1), "same"),
        (SAME, (3, 0.9, 9), "inconclusive"),
        (FASTER, (1.01, 1.005, 1.015), "inconclusive"),
    ],
)
def test_verdicts_on_two_figures(p50, mean, expected):
    assert joint_verdict([Estimate(*p50), Estimate(*mean)], 0.02) == expected


def test_a_ranking_follows_the_rounds_and_not_the_pooled_medians():
    times = np.outer([1, 1, 1, 1, 2, 2, 2, 2, 2], [100, 103.0])
    times[4, 1] = 103  # The machine changed between the two visits of one round.
    assert np.argmin(np.median(times, axis=0)) == 1
    assert np.argmin(standings(times)) == 0


def test_one_lucky_round_does_not_push_the_others_out():
    times = np.array([[50.0, 100, 101, 150, 900], [102, 100, 101, 150, 900]])
    assert list(contenders(times, least=1, widest=3))[:3] == [0, 1, 2]
    assert 4 not in contenders(times, least=5, widest=3)
