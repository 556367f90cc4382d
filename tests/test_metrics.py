"""Cases that are ranked on a metric of their own keep its clock and its unit."""

from pathlib import Path

import pytest

from helpers import QUICK, fixture_file
from microbench import ab, export, job, measure, plot


def ranked_on(name, value, unit="ns", file="bench.py"):
    body = f"""
        v: int = param(1, variant=True)
        size: int = 1
        ranked_on = "{name}"
        units = {{"{name}": "{unit}"}}
        def setup(self): self.declare_work(bytes=1000)
        def run(self): pass
        def metrics(self): return {{"{name}": {value}}}
    """
    return fixture_file(body, file, top="from math import nan")


def test_a_process_with_no_reading_does_not_change_the_clock():
    file = ranked_on("device", "nan if self.v == 1 and self.first_visit else 1000 * self.v")
    result = measure(file, QUICK | {"processes": 3}, v=[2, 1, 3])
    assert [case.ranked_on for case in result.cases] == ["device"] * 3
    assert result.rankings[0].cases == [1, 0, 2]


@pytest.mark.parametrize("options", [QUICK, {"max_time": 0.5, "iterations": 2}])
def test_a_metric_that_never_has_a_reading_is_an_error(options):
    result = measure(ranked_on("device", "nan if self.v == 1 else 5"), options, v=[1, 2])
    assert [case.status for case in result.cases] == ["failed", "ok"]
    assert "every reading" in result.cases[0].reason


def test_a_plain_fixture_has_no_device_time_to_fall_back_from():
    (case,) = measure(fixture_file("ranked_on = 'device'\ndef run(self): pass"), QUICK).cases
    assert (case.status, case.reason) == ("failed", "ranked_on is 'device'; the metrics are host")


def test_units_follow_the_metric_and_rates_need_a_time():
    result = measure(ranked_on("joules", "3 + 2 * self.size", "J"), QUICK, size=[1, 2, 3])
    assert not any(case.rates for case in result.cases)
    fit = export(result).partition("Fixed cost")[2]
    assert ("3.00 J" in fit, "2.00 J" in fit, "ns" in fit, "B/s" in fit) == (
        True,
        True,
        False,
        False,
    )
    plot(result, "chart.svg")
    assert "joules against size" in Path("chart.svg").read_text()


@pytest.mark.parametrize("other", [("cost", "1", "ms"), ("price", "1000", "ns")])
def test_sides_with_other_metrics_or_units_meet_on_host_time(other):
    first, second = ranked_on("cost", "1000"), ranked_on(*other, file="other.py")
    result = ab(job(first), job(second), options=QUICK)
    assert [case.ranked_on for case in result.cases] == ["host", "host"]
    assert result.comparisons[0].metric == "host"
    assert "not on cost" in result.cases[0].warnings[0]
