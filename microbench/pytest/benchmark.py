"""The `benchmark` fixture, as pytest-benchmark's users know it."""

import gc
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import pytest

from microbench.fixture.functions import CodeFixture
from microbench.pytest.pedantic import Calls, make_calls
from microbench.pytest.stats import Metadata
from microbench.worker import channel
from microbench.worker.protocol import Measurement, Visit
from microbench.worker.visit import measure

T = TypeVar("T")
_REMEMBERED = 100


class FixtureAlreadyUsed(Exception):
    """A test has called `benchmark` twice."""


class BenchmarkFixture:
    """Times one function for one test. Afterwards, `measurement` is the visit's answer."""

    enabled, disabled, skipped, has_error = True, False, False, False

    def __init__(self, item: pytest.Item, request: Visit) -> None:
        marker, callspec = item.get_closest_marker("benchmark"), getattr(item, "callspec", None)
        options, config = marker.kwargs if marker else {}, item.config
        self.name, self.fullname = item.name, item.nodeid
        self.param: str | None = callspec and callspec.id
        self.params: dict[str, Any] | None = callspec and callspec.params
        self.group: str | None = options.get("group")
        self.extra_info: dict[str, Any] = {}
        self.stats: Metadata | None = None
        self.measurement: Measurement | None = None
        self.resources: object = None
        """The `shared_resources` of its process before the test began, if that is a fork."""
        self._request, self._used = request, False
        self._own_timer = options.get("timer", config.getoption("benchmark_timer"))
        self._disable_gc = options.get("disable_gc", config.getoption("benchmark_disable_gc"))

    def __call__(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        """Time a call. Returns the result of one more."""
        self.time(function, args, kwargs)
        return function(*args, **kwargs)

    def time(
        self, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> None:
        """Time a call, and no more."""
        fixture = CodeFixture()
        fixture.time_call(function, args, kwargs)
        with self._timing():
            measurement = measure(fixture, self._request)
        self._keep(measurement, measurement)

    def pedantic(
        self,
        target: Callable[..., T],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        setup: Callable[[], Any] | None = None,
        teardown: Callable[..., Any] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> T:
        """Time so many rounds of so many calls, with untimed steps around each round."""
        counts = (
            ("rounds", rounds, 1),
            ("iterations", iterations, 1),
            ("warmup_rounds", warmup_rounds, 0),
        )
        for name, count, least in counts:
            if not isinstance(count, int) or count < least:
                raise ValueError(f"{name} must be a whole number, and at least {least}.")
        if setup and iterations > 1:
            raise ValueError("With a setup, iterations must be 1.")
        calls = Calls(
            target, args, kwargs or {}, setup, teardown, rounds, warmup_rounds, iterations
        )
        with self._timing():
            counted, reported, value = make_calls(calls, self._request, self.resources)
        self._keep(counted, reported)
        result: T = value
        return result

    @contextmanager
    def _timing(self) -> Iterator[None]:
        if self._used:
            raise FixtureAlreadyUsed("A test can call benchmark only once.")
        self._used, collecting, tracer = True, gc.isenabled(), sys.gettrace()
        sys.settrace(None)
        if self._disable_gc:
            gc.disable()
        try:
            yield
        finally:
            if collecting:
                gc.enable()
            sys.settrace(tracer)
            channel.enter_phase("the test")

    def _keep(self, seen_by_test: Measurement, reported: Measurement) -> None:
        # A pass for memory or a profile takes no times, so the test sees those of its first visit.
        samples = seen_by_test.samples.get("host") or self._request.memo
        reported.memo = samples[:_REMEMBERED]
        self.stats, self.measurement = Metadata(self, samples, seen_by_test.batch), reported
        if self._own_timer:
            reported.remarks.notes.append("It asks for another timer; these are wall times.")
