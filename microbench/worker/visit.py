"""One visit to one case: set up, warm up, sample, verify, tear down."""

import os
from array import array
from contextlib import suppress
from typing import cast

from microbench.errors import CaseFailed, WrongOutput
from microbench.fixture import loop
from microbench.fixture.base import Fixture, defines
from microbench.fixture.device import DeviceFixture
from microbench.fixture.functions import CodeFixture, parameters_class
from microbench.fixture.parameters import typed
from microbench.fixture.signatures import arguments_of
from microbench.plugins.backend import DeviceWork, NoDeviceTime
from microbench.worker import channel, contention, devices, insight, pages, sources
from microbench.worker.calling import Caller
from microbench.worker.loading import load
from microbench.worker.observers import observing
from microbench.worker.passes import DevicePasses, HostPass
from microbench.worker.protocol import Measurement, Visit
from microbench.worker.sampling import MAX_LONG_SAMPLES, Pass

_WORTH_WATCHING = 0.005
"""Seconds of sampling. Asking the system who had the CPU takes a twentieth of that."""
_MOST_INSPECTED = {"memory": 20, "profile": 20_000}
"""Iterations. Allocations hardly vary, and a profile has by then seen all that is not rare."""


def visit(request: Visit) -> Measurement:
    """Measure a case in this process."""
    cls = load(request.target)
    channel.enter_phase("setup")
    fixture = cls.__new__(cls)
    try:
        return measure(fixture, request, _initialise(fixture, request))
    finally:
        # Free its buffers now, even if it refers to itself: the next case may need the memory.
        vars(fixture).clear()


def measure(fixture: Fixture, request: Visit, work: DeviceWork | None = None) -> Measurement:
    """Set up a fixture that has its parameters, measure it, and tear it down."""
    if request.copy_pages:
        pages.copy_all()
    caller = Caller(fixture)
    caller.call(fixture.setup)
    on_device = cast(DeviceFixture, fixture)
    passes = DevicePasses(on_device, caller, work) if work else HostPass(fixture, caller)
    try:
        measurement = _measure(fixture, passes, request)
        if defines(type(fixture), "verify"):
            _verify(fixture, caller)
    except BaseException:
        phase = channel.phase
        with suppress(BaseException):  # The first failure is the one to report.
            _tear_down(fixture, caller)
        channel.phase = phase
        raise
    _tear_down(fixture, caller)
    if caller.takes_items and isinstance(fixture, CodeFixture):
        fixture.note("It returns an iterator, and the time includes taking all of its items.")
    measurement.modules = sources.modules() if request.list_modules else {}
    return measurement


def _initialise(fixture: Fixture, request: Visit) -> DeviceWork | None:
    """Set the parameters before `__init__`, and pass it those that it takes, for dataclasses."""
    values = {"payload": request.payload}
    if request.payload is None:
        on_device = isinstance(fixture, DeviceFixture)
        own = {n: v for n, v in request.params.items() if not (on_device and n == "device")}
        values = typed(parameters_class(type(fixture)), own)
    fixture._take(values)
    fixture._assign({"_seed": request.seed, "_first_visit": request.first})
    work = None
    if isinstance(fixture, DeviceFixture) and devices.opened:
        work = devices.opened.backend.attach(fixture, fixture._remarks)
    owners = (each for each in type(fixture).__mro__ if each not in (Fixture, object))
    if initialise := next(filter(None, (vars(each).get("__init__") for each in owners)), None):
        taken = arguments_of(initialise).keys() & values.keys()
        initialise(fixture, **{name: values[name] for name in taken})
    return work


def _verify(fixture: Fixture, caller: Caller) -> None:
    channel.enter_phase("verify")
    if (verdict := caller.call(fixture.verify)) is not None and not verdict:
        raise WrongOutput(f"verify returned {verdict}")
    if not __debug__:
        fixture._remarks.warn("asserts-off")


def _tear_down(fixture: Fixture, caller: Caller) -> None:
    if defines(type(fixture), "teardown"):
        channel.enter_phase("teardown")
        caller.call(fixture.teardown)


def _measure(fixture: Fixture, passes: HostPass, request: Visit) -> Measurement:
    channel.enter_phase("run")
    two_passes = isinstance(passes, DevicePasses) and fixture.ranked_on == "device"
    two_passes &= not request.host_only
    seconds, remarks = request.seconds / (2 if two_passes else 1), fixture._remarks
    result = Measurement(fixture.ranked_on, remarks, sources.imported, pid=os.getpid())

    with passes.on_host() as current:
        result.warmup = current.settle(request.settle)
        result.warmup += current.warm_up(request.warmup, seconds, remarks)
        result.batch = request.batch or current.batch_size()
        if request.observers:
            with observing(request, remarks) as result.observed:
                current.collect(request.iterations, result.batch, seconds)
            return result
        if request.purpose != "time":
            _inspect(result, passes, request, int(seconds / current.pace))
            return result
        expected = (
            request.iterations * result.batch * current.pace if request.iterations else seconds
        )
        cpu = contention.readings() if expected >= _WORTH_WATCHING else None
        copying, start = pages.copying_so_far(), loop.clock()
        result.samples = _collect(current, request, result.batch, seconds)
        result.seconds, result.first_call = (loop.clock() - start) / 1e9, current.first
        result.slowed_by_fork = pages.slowed_by_copying(copying)
        result.contention = contention.since(cpu) if cpu else []
    if two_passes:
        _add_device_time(result, cast(DevicePasses, passes), request, seconds)
    if result.ranked_on not in result.samples and not request.host_only:
        metrics = ", ".join(result.samples)
        raise CaseFailed(f"ranked_on is {result.ranked_on!r}; the metrics are {metrics}")
    return result


def _inspect(result: Measurement, passes: HostPass, request: Visit, affordable: int) -> None:
    exact = (request.iterations or 0) * result.batch
    count = exact or max(1, min(affordable, _MOST_INSPECTED[request.purpose]))
    if request.purpose == "memory":
        result.samples = insight.allocations(passes.steps(), count, discarded=not exact)
    else:
        result.profile = insight.profile(passes.steps(), count)


def _collect(
    current: Pass, request: Visit, batch: int, seconds: float
) -> dict[str, "array[float]"]:
    if request.long_seconds:
        return current.collect(request.iterations, batch, request.long_seconds, MAX_LONG_SAMPLES)
    return current.collect(request.iterations, batch, seconds)


def _add_device_time(
    result: Measurement, passes: DevicePasses, request: Visit, seconds: float
) -> None:
    """Host time is not kept from this pass, since it includes the cost of profiling."""
    try:
        if not (devices.opened and devices.opened.device.clock_is_sound):
            result.remarks.warn("no-device-time", cause="the device's clock failed its check")
            raise NoDeviceTime
        with passes.on_device() as current:
            result.warmup += current.warm_up(request.warmup, seconds, result.remarks)
            samples = _collect(current, request, result.batch, seconds)
        result.samples |= {name: each for name, each in samples.items() if name != "host"}
    except NoDeviceTime as cause:
        if str(cause):
            result.remarks.warn("no-device-time", cause=str(cause))
        if "device" not in result.samples:  # The fixture may give that metric itself.
            result.ranked_on = "host"
