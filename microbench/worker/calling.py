"""Calling a fixture's methods so that nothing they start is left unfinished."""

import inspect
import sys
import warnings
import weakref
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from types import CoroutineType
from typing import TYPE_CHECKING, Any, TypeVar

from microbench.fixture import loop
from microbench.fixture.base import Fixture
from microbench.fixture.functions import CodeFixture
from microbench.fixture.loop import Sampler, Samples
from microbench.fixture.unfinished import Finisher

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

T = TypeVar("T")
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
        """The nanoseconds spent making the event loop or the like, which is no part of the work."""
        self.wait: Callable[[], object] | None = None
        """Waits for the devices that `run` has been found to use."""
        self.after_first_call: Callable[[], object] | None = None
        """A chance to set `wait`."""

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
        elif current.is_running():  # That of a notebook or of an async test, which is waiting.
            current = asyncio.new_event_loop()
            weakref.finalize(self, current.close)
        self._untimed += loop.clock() - start
        return current

    def complete(self, awaitable: Awaitable[T]) -> T:
        """Run the event loop until something is done, even from inside another loop."""
        own, asyncio = self.event_loop, sys.modules["asyncio"]
        outer = asyncio._get_running_loop()
        asyncio._set_running_loop(None)
        try:
            return own.run_until_complete(awaitable)
        finally:
            asyncio._set_running_loop(outer)

    def whole_call(self) -> Callable[[], object]:
        """The cheapest function that calls `run` and leaves nothing unfinished."""
        run, wait = self._fixture.run, self.wait
        if self._finisher.found or not self._calls:
            return self._finished
        if not wait:
            return run

        def run_and_wait() -> object:
            value = run()  # Freed after the wait, as the work may still be using it.
            wait()
            return value

        return run_and_wait

    @property
    def takes_items(self) -> bool:
        """Whether `run` has returned an iterator."""
        return "iterator" in self._finisher.found

    def call(self, method: Callable[[], Any]) -> Any:
        """Call an untimed method, which may be async."""
        value = method()
        return self.complete(value) if inspect.iscoroutine(value) else value

    def sampler(
        self,
        before: Callable[[], object] | None,
        after: Callable[[int], Mapping[str, float]] | None,
        warming: Callable[[], bool],
    ) -> Sampler:
        """A sampler of `run`. `warming` says whether the samples will be thrown away."""

        inlined = self._fixture.inlined if isinstance(self._fixture, CodeFixture) else None

        def watch(host: int) -> Mapping[str, float]:
            host += self._finish_watched()
            return {"host": host, **(after(host) if after else {})}

        def sample(count: int, batch: int) -> Samples:
            learning = not self._calls or (warming() and self._calls < _WATCHED_CALLS)
            self._finisher.learning = learning
            if learning:
                chosen = loop.sampler(self._keep_value, self._remembering(before), watch)
            elif "awaitable" in self._finisher.found:
                chosen = loop.async_sampler(self._awaited(), self.complete, before, after)
            elif inlined and not (self._finisher.found or self.wait or before or after):
                chosen = inlined
            else:
                chosen = loop.sampler(self.whole_call(), before, after)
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
        if self._calls == 1 and self.after_first_call:
            began = loop.clock()
            self.after_first_call()
            self._untimed += loop.clock() - began
            self._finish_kept()
        earlier, self._attributes = self._attributes, None
        for name, value in vars(self._fixture).items() if earlier is not None else ():
            if earlier is not None and earlier.get(name) is not value:
                (trial := Finisher()).finish(value, only_arrays=True)
                self._finisher.found |= trial.found
                self._kept_arrays |= {name} if trial.found else set()
        return loop.clock() - start - self._untimed if self._finisher.found or self.wait else 0

    def _finished(self) -> None:
        self._finish(self._fixture.run())

    def _finish(self, value: object) -> None:
        if awaitables := self._finisher.finish(value):
            self.complete(self._finisher.finish_on_loop(awaitables))
        self._finish_kept()

    def _finish_kept(self) -> None:
        for name in self._kept_arrays:
            self._finisher.finish(getattr(self._fixture, name, None), only_arrays=True)
        if self.wait:
            self.wait()

    def _awaited(self) -> Callable[[], Any]:
        run, finisher = self._fixture.run, self._finisher

        async def awaited() -> None:
            value = run()
            if type(value) is CoroutineType:  # By far the commonest, so it takes no detour.
                value = await value
            if value is not None:
                await finisher.finish_on_loop(finisher.finish(value))
            if self._kept_arrays or self.wait:
                self._finish_kept()

        return awaited
