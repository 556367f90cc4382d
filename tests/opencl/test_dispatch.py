"""The fixed costs of a launch, and the page that explains them."""

from itertools import pairwise

import numpy as np
import pytest

from helpers import QUICK, made_up_case
from microbench import export, measure, measure_dispatch
from microbench.opencl.dispatch.breakdown import _threshold, findings
from microbench.result.model import Process
from microbench_fixtures.launch_latency import LaunchLatency


def all_measured(result):
    assert [case.reason for case in result.cases if not case.measured] == []
    return result.cases


def test_every_launch_variant_runs(driver):
    variants = {"dependency": "all", "wait_by": "all", "wait_every": [0, 2], "call": "all"}
    result = measure("launch-latency", QUICK | {"device": driver}, size=5, **variants)
    assert len(all_measured(result)) == 64
    variants = {"arguments": [0, 3], "set_arguments": "all", "work_size": [1, 1000]}
    result = measure(
        "launch-latency", QUICK | {"device": driver}, profiling=True, size=3, **variants
    )
    for case in all_measured(result):
        assert {"queued_to_start", "start_to_end", "gap"} < set(case.counts)


def test_each_launch_waits_on_the_one_before(driver):
    class Watched(LaunchLatency):
        def verify(self):
            stamps = [self.stamps(event) for event in self.events]
            assert len(stamps) == self.size
            assert all(a.end <= b.start for a, b in pairwise(stamps))

    variants = {"dependency": ["out-of-order", "queues"], "work_size": 4096}
    all_measured(measure(Watched, QUICK | {"device": driver}, size=50, profiling=True, **variants))


def test_a_variant_that_the_device_lacks_is_skipped(cpu):
    result = measure("launch-latency", QUICK | {"device": cpu}, arguments=[1, 1024])
    assert [case.status for case in result.cases] == ["ok", "skipped"]
    assert "1024 arguments" in result.cases[1].reason


def test_transfers_arrive(driver):
    given = {"size": [1, 70_001], "memory": "all", "aligned": [True, False]}
    result = measure("transfer", QUICK | {"device": driver}, **given)
    for case in result.cases:
        no_host_side = (
            case.params["direction"] == "on-device" and case.params["memory"] != "pageable"
        )
        assert case.status == ("skipped" if no_host_side else "ok"), case.reason
    assert result.fits


@pytest.mark.parametrize("fixture", ["buffer-alloc", "program-build", "spin"])
def test_other_fixed_costs(driver, fixture):
    assert all_measured(measure(fixture, QUICK | {"device": driver}))


def test_clocks_have_a_cost_and_a_resolution():
    for case in all_measured(measure("clock", QUICK)):
        assert case.metrics["resolution"]["min"].value > 0
        assert case.work == {"reads": 1000}


def test_the_dispatch_page(driver):
    result = measure_dispatch({"device": driver, "processes": 6, "iterations": 2, "warmup": 1})
    all_measured(result)
    assert len(result.breakdown) == 16
    for row in result.breakdown:
        assert row.name in export(result)
        assert row.time.bounds if row.time else "Overhead" in row.name
        assert (row.clock == "device") == (row.queue == "profiled")


def test_the_arithmetic_of_the_page():
    times = {
        "single": 13_000,
        "chain": 13_000 + 99 * 7000,
        "enqueue": 100 * 6900,
        "in-order": 13_000 + 99 * 6800,
        "arguments": 13_000 + 99 * 7000 + 100 * 2400,
        "arguments-each": 13_000 + 99 * 7000 + 100 * 3700,
        "python": 13_000 + 99 * 7000 + 100 * 1100,
        "driver-local": 13_000 + 99 * 7000 + 100 * 5200,
        "chain-profiled": 13_000 + 99 * 7000 + 100 * 5700,
        "single-profiled": 1,
    }
    drift = np.arange(6.0)[:, None] * 1000 - 2500  # The same in every case, so it must cancel.
    cases = [
        made_up_case(arrays=time + drift, benchmark=name, params={"profiling": "prof" in name})
        for name, time in times.items()
    ]
    rows = [row.time.value for row in findings(cases) if row.time]
    assert rows == pytest.approx([13_000, 7000, 6900, 200, 2400, 1300, 1100, 5200, 5700])


def test_thresholds_follow_from_a_known_overhead():
    def spin(kernel, overhead):
        case = made_up_case()
        samples = {"kernel": np.array([kernel]), "overhead": np.array([overhead])}
        case.processes = [Process(samples, round=index) for index in range(6)]
        return case

    ladder = [spin(250.0 * 4**step, 3000.0) for step in range(6)]
    assert _threshold(ladder, 0.1).time.value == pytest.approx(27_000)
    assert _threshold(ladder, 0.5).time.value == pytest.approx(3000)
    assert _threshold(ladder[:2], 0.1).time is None
