"""One visit to one case: set up, warm up, sample, verify, tear down."""

from contextlib import suppress
from typing import TypeAlias, cast

from microbench.errors import WrongOutput
from microbench.fixture.base import Fixture, defines
from microbench.fixture.device import DeviceFixture
from microbench.fixture.functions import CodeFixture, parameters_class
from microbench.fixture.parameters import typed
from microbench.fixture.signatures import arguments_of
from microbench.plugins.backend import DeviceWork, ProcessWork
from microbench.worker import channel, devices, pages, sources
from microbench.worker.adopted import AdoptingPasses
from microbench.worker.calling import Caller
from microbench.worker.loading import load
from microbench.worker.passes import DevicePasses, HostPass
from microbench.worker.protocol import Measurement, Visit
from microbench.worker.taking import take_samples

Work: TypeAlias = DeviceWork | ProcessWork | None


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


def measure(fixture: Fixture, request: Visit, work: Work = None) -> Measurement:
    """Set up a fixture that has its parameters, measure it, and tear it down."""
    if request.copy_pages:
        pages.copy_all()
    caller = Caller(fixture)
    caller.call(fixture.setup)
    try:
        measurement = take_samples(fixture, _passes(fixture, caller, request, work), request)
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


def _initialise(fixture: Fixture, request: Visit) -> Work:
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


def _passes(fixture: Fixture, caller: Caller, request: Visit, work: Work) -> HostPass:
    if isinstance(work, DeviceWork):
        return DevicePasses(cast(DeviceFixture, fixture), caller, work, request.cold)
    known = devices.Adopted(devices.opened.reference, work) if work and devices.opened else None
    return AdoptingPasses(fixture, caller, request, known)
