"""Taking what a visit asks for from a fixture that is set up."""

import os
from array import array
from dataclasses import replace
from statistics import median

from microbench.errors import CaseFailed
from microbench.fixture import loop
from microbench.fixture.base import Fixture, times_itself
from microbench.plugins.backend import NoDeviceTime, NoDeviceWork, Sensors
from microbench.worker import channel, contention, devices, energy, insight, pages, sources
from microbench.worker.adopted import AdoptingPasses
from microbench.worker.observers import observing
from microbench.worker.passes import DevicePasses, HostPass
from microbench.worker.protocol import Adoption, Measurement, Visit
from microbench.worker.sampling import MAX_LONG_SAMPLES, Pass

_WORTH_WATCHING = 0.005
"""Seconds of sampling. Asking the system who had the CPU takes a twentieth of that."""
_MOST_INSPECTED = {"memory": 20, "profile": 20_000}
"""Iterations. Allocations hardly vary, and a profile has by then seen all that is not rare."""


def take_samples(fixture: Fixture, passes: HostPass, request: Visit) -> Measurement:
    """Host time and then any device time, or else what a special pass is for."""
    channel.enter_phase("run")
    timing = request.purpose == "time" and not (request.observers or request.host_only)
    if isinstance(passes, DevicePasses) and fixture.ranked_on == "device" and timing:
        result = _on_host(fixture, passes, request, request.seconds / 2)
        _add_device_time(result, passes, request, request.seconds / 2)
    else:
        result = _on_host(fixture, passes, request, request.seconds)
    if isinstance(passes, AdoptingPasses) and timing and not times_itself(type(fixture)):
        if passes.look():  # Its first call used no device, and a later one did.
            result = _on_host(fixture, passes, request, request.seconds)
        try:
            _add_adopted_time(result, passes, request)
        except NoDeviceWork:
            passes.stop_waiting()
            result = replace(_on_host(fixture, passes, request, request.seconds), off_device=True)
    if isinstance(passes, AdoptingPasses) and (adopted := passes.adopted):
        result.adoption = Adoption(adopted.backend, adopted.work.device, adopted.work.opens_early)
    if timing and result.ranked_on not in result.samples:
        metrics = ", ".join(result.samples)
        raise CaseFailed(f"ranked_on is {result.ranked_on!r}; the metrics are {metrics}")
    return result


def _on_host(fixture: Fixture, passes: HostPass, request: Visit, seconds: float) -> Measurement:
    remarks = fixture._remarks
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
    if request.read_clocks and (sensors := _sensors(passes, request)):
        host = result.samples["host"]
        result.clocks = replace(sensors.clocks(), p50=median(host[2 * len(host) // 3 :]))
    return result


def _sensors(passes: HostPass, request: Visit) -> Sensors | None:
    if isinstance(passes, AdoptingPasses):
        device = passes.adopted.work.device if passes.adopted else None
    else:
        device = devices.opened.device if devices.opened else None
    return devices.sensors_of(device, request.adopters)


def _inspect(result: Measurement, passes: HostPass, request: Visit, affordable: int) -> None:
    if request.purpose == "energy":
        if sensors := _sensors(passes, request):
            result.samples = energy.per_iteration(passes.steps(), sensors, result.remarks)
        else:
            result.remarks.warn("no-energy", cause="it ran on no GPU whose counter can be read")
        return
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
        _do_without(result, cause)


def _add_adopted_time(result: Measurement, passes: AdoptingPasses, request: Visit) -> None:
    try:
        if passes.adopted:
            timed = passes.on_device(len(result.samples["host"]), result.batch, request.settle / 2)
            for metric, samples in timed.items():
                result.samples.setdefault(metric, samples)
    except NoDeviceTime as cause:
        _do_without(result, cause)


def _do_without(result: Measurement, cause: NoDeviceTime) -> None:
    if str(cause):
        result.remarks.warn("no-device-time", cause=str(cause))
    if result.ranked_on == "device" and "device" not in result.samples:  # It may give that itself.
        result.ranked_on = "host"
