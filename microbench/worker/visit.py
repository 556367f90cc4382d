"""One visit to one case: set up, warm up, sample, verify, tear down."""

import inspect
import math
from array import array
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, cast

from microbench.errors import CaseFailed
from microbench.fixture.base import Fixture, Remarks
from microbench.fixture.parameters import typed
from microbench.worker import channel
from microbench.worker.failures import Mismatch, explain
from microbench.worker.loading import load
from microbench.worker.protocol import Failure, Visit, Visited
from microbench.worker.sampling import Pass


def visit(request: Visit) -> Visited | Failure:
    """Measure a case in this process."""
    cls = load(request.target)
    channel.enter("setup")
    fixture = cls.__new__(cls)
    try:
        _fill(fixture, request)
        fixture.setup()
        return _measure_and_tear_down(fixture, request)
    finally:
        # Free its buffers now, even if it refers to itself: the next case may need the memory.
        vars(fixture).clear()


def _fill(fixture: Fixture, request: Visit) -> None:
    """Set the parameters before `__init__`, and pass it those that it takes, for dataclasses."""
    values = {"_payload": request.payload}
    if request.payload is None:
        values = typed(type(fixture), {n: v for n, v in request.params.items() if n != "device"})
    own = {"_remarks": Remarks(), "_seed": request.seed, "_first_visit": request.first}
    for name, value in (values | own).items():
        object.__setattr__(fixture, name, value)
    fixture._open()
    if (initialise := type(fixture).__init__) is not object.__init__:
        taken = inspect.signature(initialise).parameters.keys() & values.keys()
        initialise(fixture, **{name: values[name] for name in taken})


def _measure_and_tear_down(fixture: Fixture, request: Visit) -> Visited | Failure:
    try:
        visited = _measure(fixture, request)
        channel.enter("verify")
        if (verdict := cast(Any, fixture).verify()) is not None and not verdict:
            raise Mismatch(f"verify returned {verdict}")
        if not __debug__ and fixture._own("verify"):
            fixture._remarks.warnings.append("Python runs with -O, so verify's asserts are off.")
    except BaseException as error:
        failure = explain(error, channel.phase)
        channel.enter("teardown")
        with suppress(BaseException):  # The first failure is the one to report.
            fixture.teardown()
        return failure
    channel.enter("teardown")
    fixture.teardown()
    return visited


def _measure(fixture: Fixture, request: Visit) -> Visited:
    channel.enter("run")
    samples: dict[str, array[float]] = {}
    observed: dict[str, float] = {}
    batch, warmup = request.batch, 0
    seconds = request.seconds / (2 if fixture.ranked_on == "device" else 1)
    for sample in fixture._samplers():
        current = Pass(sample, "host")
        if request.warmup is not None:
            warmup += current.warm_up_exactly(request.warmup)
        else:
            count, settled = current.warm_up(seconds)
            warmup += count
            if not settled:
                fixture._remarks.warnings.append(
                    "It was still getting faster when warm-up gave up. Try a larger --warmup."
                )
        if batch is None:
            batch = current.batch_size() if fixture._may_batch() else 1
        with _observing(request, observed) if not samples else nullcontext():
            samples |= current.collect(request.iterations, batch, seconds)
    if fixture.ranked_on not in (*samples, "device"):
        raise CaseFailed(
            f"ranked_on is {fixture.ranked_on!r}; the metrics are {', '.join(samples)}"
        )
    finite = {name: float(value) for name, value in observed.items() if math.isfinite(value)}
    return Visited(samples, batch or 1, warmup, fixture._remarks, finite)


def _observing(request: Visit, observed: dict[str, float]) -> AbstractContextManager[object]:
    if not request.observers:
        return nullcontext()
    from microbench.plugins.observers import observing

    return observing(request.observers, request.fixture, request.params, observed)
