"""The passes of a visit: host time for every fixture, then device time for those on a device."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from inspect import isawaitable
from typing import Any

from microbench.errors import CaseFailed
from microbench.fixture.base import Fixture, defines, times_itself
from microbench.fixture.device import DeviceFixture
from microbench.fixture.loop import own_sampler, sampler
from microbench.plugins.backend import DeviceWork
from microbench.worker.calling import Caller
from microbench.worker.insight import Steps
from microbench.worker.sampling import Pass


class HostPass:
    """How a plain fixture is timed."""

    def __init__(self, fixture: Fixture, caller: Caller) -> None:
        self._fixture, self._caller = fixture, caller
        self._reset: Callable[[], object] | None = (
            partial(caller.call, fixture.reset) if defines(type(fixture), "reset") else None
        )
        self._has_metrics = defines(type(fixture), "metrics")

    @contextmanager
    def on_host(self) -> Iterator[Pass]:
        """A pass that takes host time and the fixture's own metrics."""
        if times_itself(type(self._fixture)):
            yield self._own_pass(self._reset)
            return
        metrics = self._metrics if self._has_metrics else None
        current: Pass = Pass(self._caller.sampler(self._reset, metrics, lambda: current.warming))
        yield current

    def steps(self) -> Steps:
        """What comes before an iteration, if anything, and the whole of an iteration."""
        if times_itself(type(self._fixture)):
            return self._reset, partial(self._fixture.time_runs, 1)
        return self._reset, self._caller.whole_call()

    def _own_pass(self, before: Callable[[], object] | None) -> Pass:
        metrics = self._metrics if self._has_metrics else None
        return Pass(own_sampler(self._fixture.time_runs, before, metrics))

    def _metrics(self, host: int) -> Mapping[str, float]:
        figures: Mapping[str, float] = self._caller.call(self._fixture.metrics)
        if "host" in figures:
            raise ValueError("metrics: the name 'host' is taken by the measured time")
        return figures


class DevicePasses(HostPass):
    """How a fixture on a device is timed: from an idle device until its work is finished."""

    def __init__(
        self, fixture: DeviceFixture, caller: Caller, work: DeviceWork, cold: bool
    ) -> None:
        super().__init__(fixture, caller)
        self._work, self._cold = work, cold or fixture.cold
        self._returned: Any = None

    @contextmanager
    def on_host(self) -> Iterator[Pass]:
        def after(host: int) -> Mapping[str, float]:
            if isawaitable(self._returned) or isinstance(self._returned, Iterator | AsyncIterator):
                raise CaseFailed("on a device, run must enqueue its work before it returns")
            self._work.check(self._returned)
            return self._metrics(host)

        if times_itself(type(self._fixture)):
            self._work.drain()
            yield self._own_pass(self._before if self._reset or self._cold else None)
        else:
            yield Pass(sampler(self._timed(), self._before, after))
        self._work.drain()  # A fixture that waits in its own way may have left work behind.

    @contextmanager
    def on_device(self) -> Iterator[Pass]:
        """A pass that takes device time. It raises NoDeviceTime where there is none to be had."""

        def after(host: int) -> Mapping[str, float]:
            self._work.check(self._returned)
            parts = self._work.device_parts(self._returned, host)
            return {"device": self._work.device_time(self._returned, host), **parts}

        with self._work.profiling(self._returned):
            try:
                yield Pass(sampler(self._timed(), self._before, after))
            finally:
                self._work.drain()

    def steps(self) -> Steps:
        own = times_itself(type(self._fixture))
        return self._before, super().steps()[1] if own else self._timed()

    def _timed(self) -> Callable[[], None]:
        run, finish = self._fixture.run, self._work.finish

        def timed() -> None:
            self._returned = returned = run()
            finish(returned)

        return timed

    def _before(self) -> None:
        self._returned = None  # Release it here, not inside the timed region.
        if self._reset:
            self._reset()
        if self._cold:
            self._work.evict()
        self._work.drain()
