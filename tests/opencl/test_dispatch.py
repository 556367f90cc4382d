"""The fixed costs of a launch, and the page that explains them."""

import numpy as np
import pytest

from helpers import QUICK, cli, made_up_case
from microbench import export, measure, measure_dispatch
from microbench.dispatch import advice, own_case
from microbench.dispatch.rows import Rows, break_even
from microbench.dispatch.spec import DispatchSpec
from microbench.opencl.dispatch import OpenCLPage
from microbench.result.model import Process

CALLS = ["native", "direct", "python"]


def all_measured(result):
    assert [case.reason for case in result.cases if not case.measured] == []
    return result.cases


def test_every_launch_variant_runs(driver):
    variants = {"dependency": "all", "wait_by": "all", "wait_every": [0, 2], "call": CALLS}
    result = measure("launch-latency", QUICK | {"device": driver}, size=5, **variants)
    assert len(all_measured(result)) == 96
    variants = {"arguments": [0, 3], "set_arguments": "all", "work_size": [1, 1000]}
    result = measure(
        "launch-latency", QUICK | {"device": driver}, profiling=True, size=3, call=CALLS, **variants
    )
    for case in all_measured(result):
        assert {"queued_to_start", "start_to_end", "gap"} < set(case.counts)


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
    options = {"device": driver, "processes": 6, "iterations": 2, "warmup": 1}
    result = measure_dispatch(options, duration="5us", launches=1000)
    assert {case.benchmark for case in result.cases if not case.measured} <= {"recorded"}
    assert len(result.breakdown) == 30
    for row in result.breakdown:
        assert row.name in export(result)
        assert row.time.bounds if row.time else row.name.startswith(("Overhead", "Replayed"))
        assert (row.clock == "device") == (row.queue == "profiled")
    assert "Your case, 1,000 launches of 5.00 µs" in export(result)


@pytest.mark.parametrize(
    "words", ["--launches 5", "--duration soon", "--duration 0", "--duration 1us --launches 0"]
)
def test_a_case_that_makes_no_sense_is_refused(words):
    assert words.split()[-2] in cli(f"dispatch {words}", status=2).stderr


def drifting(times):
    drift = np.arange(6.0)[:, None] * 1000 - 2500  # The same in every case, so it must cancel.
    return [
        made_up_case(arrays=time + drift, benchmark=name, params={"profiling": "prof" in name})
        for name, time in times.items()
    ]


def test_the_arithmetic_of_the_page():
    bare, events = 9000 + 99 * 4200, 9000 + 99 * 5900
    times = {
        "single": 9000,
        "single-direct": 9500,
        "single-profiled": 1,
        "in-order": bare,
        "events": events,
        "chain": events + 99 * 100,
        "enqueue": 100 * 4100,
        "recorded": 9000 + 99 * 1000,
        "arguments": bare + 100 * 2400,
        "arguments-each": bare + 100 * 3700,
        "driver-local": bare + 100 * 5200,
        "chain-profiled": events + 99 * 100 + 100 * 5700,
        "direct": events + 100 * 500,
        "python": events + 100 * 1600,
    }
    rows = OpenCLPage().findings(Rows({case.benchmark: case for case in drifting(times)}))
    assert {row.name: row.time.value for row in rows if row.time} == pytest.approx(
        {
            "Round trip of one launch": 9000,
            "Bare launch": 4200,
            "Making an event": 1700,
            "Waiting on an event": 100,
            "Each further launch": 6000,
            "Host time in the enqueue call": 4100,
            "Replayed launch": 1000,
            "8 arguments, set once": 2400,
            "8 arguments, set each time": 1300,
            "Local size left to the driver": 5200,
            "Profiling": 5700,
            "Round trip from pyopencl": 9500,
            "Launch from pyopencl": 6400,
            "What pyopencl adds": 500,
            "Python's kernel(...) call": 1100,
        }
    )
    said = " ".join(advice.in_general(rows, OpenCLPage()))
    assert all(words in said for words in ("adds 1.70 µs, or 40%", "saves 1.10 µs", "replaying"))


def test_the_arithmetic_of_a_users_own_case():
    cases = [
        made_up_case(arrays=np.full((6, 1), time), benchmark=name)
        for name, time in (("single", 10_000.0), ("single-direct", 11_000.0))
    ]
    for name, overhead in (("own-bare", 1000.0), ("own-events", 3000.0), ("own-direct", 4000.0)):
        cases.append(made_up_case(benchmark=name))
        samples = {"host": np.array([1.0]), "overhead": np.array([overhead])}
        cases[-1].processes = [Process(samples, round=index) for index in range(6)]
    spec = DispatchSpec.from_keywords({"duration": "0.02ms", "launches": 11})
    rows = own_case.findings({case.benchmark: case for case in cases}, spec, OpenCLPage())
    assert [row.time.value / 1000 for row in rows] == pytest.approx([20, 40, 51, 10, 40, 20])
    shares, savings = advice.for_own_case(rows, spec, OpenCLPage())
    assert "8.3% of the time from C, 15.4% with events, and 18.8% from pyopencl" in shares
    assert "Dropping events in C would save 20.0 µs (7.7%)" in savings


def test_thresholds_follow_from_a_known_overhead():
    def spin(kernel, overhead):
        case = made_up_case()
        samples = {"kernel": np.array([kernel]), "overhead": np.array([overhead])}
        case.processes = [Process(samples, round=index) for index in range(6)]
        return case

    ladder = [spin(250.0 * 4**step, 3000.0) for step in range(6)]
    assert break_even(ladder, 0.1, "native", "C").time.value == pytest.approx(27_000)
    assert break_even(ladder, 0.5, "native", "C").time.value == pytest.approx(3000)
    assert break_even(ladder[:2], 0.1, "native", "C").time is None
