"""One visit to one case: set up, warm up, sample, verify, tear down."""

import math
from array import array
from contextlib import AbstractContextManager, nullcontext, suppress

from microbench.fixture.base import Fixture, Remarks
from microbench.fixture.parameters import typed
from microbench.worker import channel
from microbench.worker.failures import explain
from microbench.worker.loading import load
from microbench.worker.protocol import Failure, Visit, Visited
from microbench.worker.sampling import Pass


def visit(request: Visit) -> Visited | Failure:
    """Measure a case in this process."""
    cls = load(request.target)
    channel.enter("setup")
    fixture = cls()
    try:
        _fill(fixture, request)
        fixture.setup()
        return _measure_and_tear_down(fixture, request)
    finally:
        # Free its buffers now, even if it refers to itself: the next case may need the memory.
        vars(fixture).clear()


def _fill(fixture: Fixture, request: Visit) -> None:
    if request.payload is None:
        params = {name: value for name, value in request.params.items() if name != "device"}
        vars(fixture).update(typed(type(fixture), params))
    else:
        vars(fixture)["_payload"] = request.payload
    fixture._remarks, fixture._seed, fixture._first_visit = Remarks(), request.seed, request.first
    fixture._open()


def _measure_and_tear_down(fixture: Fixture, request: Visit) -> Visited | Failure:
    try:
        visited = _measure(fixture, request)
        channel.enter("verify")
        fixture.verify()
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
    finite = {name: float(value) for name, value in observed.items() if math.isfinite(value)}
    return Visited(samples, batch or 1, warmup, fixture._remarks, finite)


def _observing(request: Visit, observed: dict[str, float]) -> AbstractContextManager[object]:
    if not request.observers:
        return nullcontext()
    from microbench.plugins.observers import observing

    return observing(request.observers, request.fixture, request.params, observed)
