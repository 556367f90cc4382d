"""`benchmark.pedantic`: calls whose number the test has fixed."""

import resource
import statistics
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from typing import Any, cast

import pytest

from microbench.fixture.functions import CodeFixture
from microbench.pytest.fingerprint import fingerprint
from microbench.worker import pages, template
from microbench.worker.failures import explain
from microbench.worker.forks import Fork
from microbench.worker.protocol import Failure, Measurement, Visit
from microbench.worker.visit import measure

_SLOW_NANOSECONDS = 5e6
"""Starting cold adds little to a call this long, and more calls would cost much."""
_COLD_FACTOR, _COLD_NANOSECONDS, _FAULT_NANOSECONDS = 4, 100e3, 5e3
"""What cold caches and each page fault can add to a first call."""


@dataclass
class Calls:
    """What a test asked for."""

    target: Callable[..., Any]
    args: Sequence[Any] = ()
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    setup: Callable[[], Any] | None = None
    teardown: Callable[..., Any] | None = None
    rounds: int = 1
    warmup_rounds: int = 0
    iterations: int = 1

    def arguments(self) -> tuple[Sequence[Any], Mapping[str, Any]]:
        """Run any setup, which may give the arguments of the next call."""
        if not (self.setup and (made := self.setup())):
            return self.args, self.kwargs
        if self.args or self.kwargs:
            raise TypeError("setup returned the arguments, so leave out args and kwargs.")
        args, kwargs = made
        return args, kwargs


class _Rounds(CodeFixture):
    """Has a setup and a teardown around each round, and keeps the latest result."""

    def __init__(self, calls: Calls) -> None:
        self._calls, self._left = calls, 0
        self._current: tuple[Sequence[Any], Mapping[str, Any]] | None = None
        self.result: Any = None

    def reset(self) -> None:
        if not self._left:
            self.teardown()
            self._current, self._left = self._calls.arguments(), self._calls.iterations
            self._args, self._kwargs = self._current
        self._left, self.result = self._left - 1, None

    def run(self) -> Any:
        self.result = result = self._calls.target(*self._args, **self._kwargs)
        return result

    def teardown(self) -> None:
        current, self._current = self._current, None
        if current and self._calls.teardown:
            self._calls.teardown(*current[0], **current[1])


def make_calls(
    calls: Calls, request: Visit, resources: object
) -> tuple[Measurement, Measurement, Any]:
    """The measurement of the calls that were asked for, the one to report, and their result.

    A few short calls show mostly how cold a new process is. So a fork then goes on, provided that
    further calls prove to do the same work, and the test has opened nothing beyond `resources`.
    """
    data, before = partial(fingerprint, calls.target, calls.args, calls.kwargs), None
    repeats = request.counted_calls is False
    if not repeats:  # These calls may be all there is, so being in a fork must not slow them.
        pages.copy_all()
        before = None if calls.setup else data()
        measure(_Rounds(Calls(int)), _exactly(Calls(int), request, timed=True))  # Warms the timer.
    fixture = _Rounds(calls) if calls.iterations == 1 else _quickest(calls)
    faults = _faults()
    counted = measure(fixture, _exactly(calls, request, repeats or request.purpose == "energy"))
    counted.slowed_by_fork, counted.counted_calls, faults = False, True, _faults() - faults
    value = getattr(fixture, "result", None)
    if calls.iterations > 1 or isinstance(value, Iterator | AsyncIterator | Awaitable):
        (last := _Rounds(replace(calls, iterations=1))).reset()  # Timing used that result up.
        value = last.run()
        last.teardown()
    if request.counted_calls:
        return counted, counted, value
    if repeats:
        if isinstance(more := _repeated(calls, request, resources), Failure):
            pytest.fail(more.reason, pytrace=False)
        return counted, more, value

    cold = statistics.median(counted.samples["host"])
    if cold < _SLOW_NANOSECONDS and (calls.setup or (before and before == data())):
        more = _repeated(calls, request, resources)
        warm = statistics.median(more.samples["host"]) if isinstance(more, Measurement) else inf
        explained = _COLD_FACTOR * warm + _COLD_NANOSECONDS + faults * _FAULT_NANOSECONDS
        if warm / _COLD_FACTOR <= cold <= explained:
            return counted, cast(Measurement, more), value
    return counted, counted, value


def _exactly(calls: Calls, request: Visit, timed: bool) -> Visit:
    """The request that makes just these calls. Unless they are `timed`, it keeps its purpose."""
    return replace(
        replace(request, purpose="time", observers={}) if timed else request,
        iterations=calls.rounds,
        warmup=calls.warmup_rounds * calls.iterations,
        batch=calls.iterations,
        settle=0,
        long_seconds=0,
        copy_pages=False,
        host_only=True,  # A pass for device time would take more calls.
    )


def _quickest(calls: Calls) -> CodeFixture:
    if calls.setup or calls.teardown:
        return _Rounds(calls)
    (fixture := CodeFixture()).time_call(calls.target, calls.args, calls.kwargs)
    return fixture


def _repeated(calls: Calls, request: Visit, resources: object) -> Measurement | Failure:
    if not (template.single_threaded() and resources and template.shared_resources() == resources):
        return Failure("failed", "the test now has threads or open files, and had none at first")
    if not (fork := Fork()).is_child:
        answer: Measurement | Failure = fork.wait()
        return answer
    try:
        fixture = _quickest(calls)
        batch = request.batch or (1 if isinstance(fixture, _Rounds) else None)
        answer = replace(measure(fixture, replace(request, batch=batch)), counted_calls=False)
    except BaseException as error:
        answer = explain(error, "a further round")
    fork.answer(answer)


def _faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
