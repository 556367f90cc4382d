"""Calling a fixture's methods so that nothing they start is left unfinished."""

import inspect
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import cached_property
from types import CoroutineType
from typing import TYPE_CHECKING, Any

from microbench.fixture import loop
from microbench.fixture.base import Fixture
from microbench.fixture.loop import Sampler, Samples
from microbench.fixture.unfinished import Finisher

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_WATCHED_CALLS = 64
"""Calls of warm-up in which to see what `run` returns, as that need not be the same each time."""


class Caller:
    """Watches what `run` returns at first, and then picks the cheapest loop that finishes it."""

    def __init__(self, fixture: Fixture) -> None:
        self._fixture, self._finisher = fixture, Finisher()
        self._calls = 0
        self._kept_arrays: set[str] = set()
        """Attributes in which `run` leaves JAX arrays, where it does not return them."""
        self._attributes: dict[str, object] | None = None
        self._untimed = 0
        """The nanoseconds spent making the event loop, which is no part of the work."""

    @cached_property
    def event_loop(self) -> "AbstractEventLoop":
        """The loop that the fixture has set for this thread, or else a new one."""
        start = loop.clock()
        import asyncio

        try:
            with warnings.catch_warnings(action="ignore"):
                current = asyncio.get_event_loop()
        except RuntimeError:
            current = None
        if current is None or current.is_closed():
            asyncio.set_event_loop(current := asyncio.new_event_loop())
        self._untimed += loop.clock() - start
        return current

    def call(self, method: Callable[[], Any]) -> Any:
        """Call an untimed method, which may be async."""
        value = method()
        return self.event_loop.run_until_complete(value) if inspect.iscoroutine(value) else value

    def sampler(
        self,
        before: Callable[[], object] | None,
        after: Callable[[int], Mapping[str, float]] | None,
        warming: Callable[[], bool],
    ) -> Sampler:
        """A sampler of `run`. `warming` says whether the samples will be thrown away."""

        def watch(host: int) -> Mapping[str, float]:
            host += self._finish_watched()
            return {"host": host, **(after(host) if after else {})}

        def sample(count: int, batch: int) -> Samples:
            learning = not self._calls or (warming() and self._calls < _WATCHED_CALLS)
            self._finisher.learning = learning
            if learning:
                chosen = loop.sampler(self._keep_value, self._remembering(before), watch)
            elif "awaitable" in self._finisher.found:
                chosen = loop.async_sampler(self._awaited(), self.event_loop, before, after)
            else:
                run = self._finished if self._finisher.found else self._fixture.run
                chosen = loop.sampler(run, before, after)
            return chosen(count, batch)

        return sample

    def _remembering(self, before: Callable[[], object] | None) -> Callable[[], None]:
        def remember() -> None:
            if before:
                before()
            self._attributes = dict(vars(self._fixture)) if "jax" in sys.modules else None

        return remember

    def _keep_value(self) -> None:
        self._value = self._fixture.run()

    def _finish_watched(self) -> int:
        """Finish the latest call's work. Returns the nanoseconds that took, if there was any."""
        self._calls, self._untimed, start = self._calls + 1, 0, loop.clock()
        self._finish(vars(self).pop("_value"))
        earlier, self._attributes = self._attributes, None
        for name, value in vars(self._fixture).items() if earlier is not None else ():
            if earlier is not None and earlier.get(name) is not value:
                (trial := Finisher()).finish(value, only_arrays=True)
                self._finisher.found |= trial.found
                self._kept_arrays |= {name} if trial.found else set()
        return loop.clock() - start - self._untimed if self._finisher.found else 0

    def _finished(self) -> None:
        self._finish(self._fixture.run())

    def _finish(self, value: object) -> None:
        if awaitables := self._finisher.finish(value):
            self.event_loop.run_until_complete(self._finisher.finish_on_loop(awaitables))
        self._finish_kept()

    def _finish_kept(self) -> None:
        for name in self._kept_arrays:
            self._finisher.finish(getattr(self._fixture, name, None), only_arrays=True)

    def _awaited(self) -> Callable[[], Any]:
        run, finisher = self._fixture.run, self._finisher

        async def awaited() -> None:
            value = run()
            if type(value) is CoroutineType:  # By far the commonest, so it takes no detour.
                value = await value
            if value is not None:
                await finisher.finish_on_loop(finisher.finish(value))
            if self._kept_arrays:
                self._finish_kept()

        return awaited
