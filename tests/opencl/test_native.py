"""The compiled loop, seen through wrappers around the driver's functions."""

import ctypes
from collections import Counter
from copy import deepcopy
from itertools import pairwise

import pytest

from helpers import QUICK, made_up, write
from microbench import compare, export, measure
from microbench_fixtures.chain import driver as functions
from microbench_fixtures.launch_latency import LaunchLatency

ARGUMENTS = {
    "clEnqueueNDRangeKernel": 9,
    "clSetKernelArg": 4,
    "clFlush": 1,
    "clFinish": 1,
    "clWaitForEvents": 2,
    "clGetEventInfo": 5,
    "clReleaseEvent": 1,
}
REAL = functions.address_of


class Logged(LaunchLatency):
    """Notes the calls of one chain. One of the driver's functions can fail its second call."""

    failing = ""

    def setup(self):
        self.calls, self.alive, self.wrappers, self.armed = Counter(), set(), [], False
        functions.address_of = lambda name: self.wrap(name) if name in ARGUMENTS else REAL(name)
        super().setup()

    def wrap(self, name):
        signature = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_size_t] * ARGUMENTS[name])
        real = signature(REAL(name))

        def logged(*words):
            self.calls[name] += 1
            if self.armed and (name, self.calls[name]) == (self.failing, 2):
                self.alive -= {words[0]} if name == "clReleaseEvent" else set()
                return -5
            status = real(*words)
            if name == "clReleaseEvent":
                self.alive.remove(words[0])
            elif name == "clEnqueueNDRangeKernel":
                self.calls["waits"] += words[6]
                if words[8]:
                    self.calls["events"] += 1
                    self.alive.add(ctypes.c_size_t.from_address(words[8]).value)
            return status

        self.wrappers.append(signature(logged))
        return ctypes.cast(self.wrappers[-1], ctypes.c_void_p).value

    def verify(self):
        self.calls.clear()
        self.armed = True
        try:
            self.run()
        except RuntimeError as error:
            self.note(error)
        self.declare_work(leaked=len(self.alive), **self.calls)


def logged(cpu, variants, **common):
    """A case for each variant, in one run, since starting a run takes longer than these do."""

    class Each(Logged):
        variant: int = 0

        def setup(self):
            vars(self).update(variants[self.variant])
            super().setup()

    return measure(Each, QUICK | {"device": cpu}, variant=range(len(variants)), **common).cases


def test_it_makes_the_calls_that_c_would_and_leaks_no_event(cpu):
    table = (
        ({}, {"events": 6, "waits": 5, "clWaitForEvents": 1, "clFlush": 0, "clSetKernelArg": 0}),
        ({"dependency": "in-order"}, {"events": 1, "waits": 0}),
        ({"dependency": "in-order", "events": "all"}, {"events": 6, "waits": 0}),
        ({"dependency": "in-order", "wait_by": "finish"}, {"events": 0, "clFinish": 2}),
        ({"dependency": "in-order", "wait_every": 4}, {"events": 2, "clWaitForEvents": 2}),
        ({"dependency": "queues", "queues": 3}, {"clFlush": 6, "clFinish": 3}),
        ({"wait_by": "poll"}, {"clFlush": 1, "clWaitForEvents": 0}),
        ({"wait_by": "none"}, {"clFinish": 1, "clWaitForEvents": 0, "clGetEventInfo": 0}),
        ({"arguments": 2, "set_arguments": "each"}, {"clSetKernelArg": 12}),
    )
    cases = logged(cpu, [variant for variant, _ in table], size=6)
    for case, (variant, calls) in zip(cases, table, strict=True):
        expected = calls | {"clEnqueueNDRangeKernel": 6, "leaked": 0}
        assert {name: case.work.get(name, 0) for name in expected} == expected, variant


def test_every_status_is_checked_and_a_failure_leaks_no_event(cpu):
    waits = {"clWaitForEvents": "block", "clFinish": "finish"}
    variants = [{"failing": name, "wait_by": waits.get(name, "poll")} for name in ARGUMENTS]
    cases = logged(cpu, variants, size=4, wait_every=1, arguments=1, set_arguments="each")
    for name, case in zip(ARGUMENTS, cases, strict=True):
        said = "a launch's event" if name == "clGetEventInfo" else name
        assert case.notes == [f"{said} gave status -5 OUT_OF_RESOURCES"]
        assert case.work["leaked"] == 0


def test_each_launch_waits_on_the_one_before(driver):
    class Watched(LaunchLatency):
        def verify(self):
            stamps = [self.stamps(event) for event in self.kept]
            assert len(stamps) == self.size
            assert all(a.end <= b.start for a, b in pairwise(stamps))
            assert self.kept[0].reference_count <= 2

    variants = {
        "dependency": ["out-of-order", "queues"],
        "work_size": 4096,
        "call": ["native", "direct"],
    }
    result = measure(Watched, QUICK | {"device": driver}, size=50, profiling=True, **variants)
    assert [case.status for case in result.cases] == ["ok"] * 4


def test_every_launch_reaches_the_device(driver):
    class Counting(LaunchLatency):
        def build(self, file, defines):
            source = "kernel void empty(global int *count) { atomic_inc(count); }"
            return super().build(write("count.cl", source).resolve())

        def verify(self):
            before = self.read(self.buffers[0], "i4")[0]
            self.time_runs(3)
            self.declare_work(items=self.read(self.buffers[0], "i4")[0] - before)

    given = {"size": 7, "work_size": 10, "arguments": 1, "call": ["native", "recorded"]}
    native, recorded = measure(Counting, QUICK | {"device": driver}, **given).cases
    assert native.work["items"] == 3 * 7 * 10
    assert recorded.status == "skipped" or recorded.work["items"] == 3 * 7 * 10


def test_a_device_without_command_buffers_skips_the_recording(cpu):
    class Lacking(LaunchLatency):
        def setup(self):
            type(self.device).extensions = "cl_khr_fp64"
            super().setup()

    (case,) = measure(Lacking, QUICK | {"device": cpu}, call="recorded").cases
    assert (case.status, "cl_khr_command_buffer" in case.reason) == ("skipped", True)


def test_a_result_from_when_pyopencl_was_the_default_is_explained(cpu):
    options = QUICK | {"device": cpu, "processes": 6}
    both = measure("launch-latency", options, call=["direct", "native"])
    old, new, direct = (made_up(deepcopy(both.cases[index])) for index in (0, 1, 0))
    for result in (old, new):
        result.cases[0].name = "launch-latency"
    del old.cases[0].params["events"]
    assert "--call direct" in export(compare(old, new))
    assert compare(old, direct).comparisons[0].ratio.value == pytest.approx(1)
