"""The passes of a fixture that may use a device without saying so, as PyTorch code does."""

from array import array

from microbench.errors import InputError
from microbench.fixture import loop
from microbench.fixture.base import Fixture, times_itself
from microbench.worker import channel, devices
from microbench.worker.calling import Caller
from microbench.worker.passes import HostPass
from microbench.worker.protocol import Visit

_WARM_UP, _MOST_ITERATIONS = 2, 200
"""Of the device's pass. The work is warm by then, and its device time hardly varies."""


class AdoptingPasses(HostPass):
    """Those of a plain fixture, until a back end finds that the process uses one of its devices."""

    def __init__(
        self, fixture: Fixture, caller: Caller, request: Visit, known: devices.Adopted | None
    ) -> None:
        super().__init__(fixture, caller)
        self.adopted, self._adopters, self._own_reset = known, request.adopters, self._reset
        self._cold = request.cold or (known is not None and getattr(fixture, "cold", False))
        if self._reset or self._cold:
            self._reset = self._before
        if times_itself(type(fixture)):  # It finishes its own work.
            self._adopters = ()
        caller.after_first_call = self.look
        if known:
            self.look()

    def look(self) -> bool:
        """Wait from now on for any device that is in use. Returns whether that is news."""
        before = self.adopted
        self.adopted = before or devices.adopt(self._adopters, self._fixture._remarks)
        self._caller.wait = self.adopted.work.finisher() if self.adopted else None
        self._check_cold()
        return self.adopted is not before

    def stop_waiting(self) -> None:
        """Time it as plain code after all."""
        self.adopted, self._adopters, self._caller.wait = None, (), None
        self._check_cold()

    def on_device(self, count: int, batch: int, settle: float) -> dict[str, "array[float]"]:
        """About so many samples of the device's metrics. It raises what the back end does."""
        assert self.adopted
        work, run = self.adopted.work, self._caller.whole_call()
        count = max(1, min(count, _MOST_ITERATIONS // batch))

        def iterate(marked: bool) -> None:
            self._before()
            if marked:
                work.mark(begins=True)
            run()
            if marked:
                work.mark(begins=False)
            channel.beat()

        with work.recording():
            # Starting the timers leaves the device idle, which undoes a steady state.
            began, warm_up = loop.clock(), min(_WARM_UP, count - 1)
            while warm_up > 0 or loop.clock() - began < settle * 1e9:
                iterate(marked=False)
                warm_up -= 1
            for _ in range(count * batch):
                iterate(marked=True)
            read = work.read(count * batch)
        totals = loop.in_batches({name: list(row) for name, row in read.items()}, batch)
        return {name: array("d", [each / batch for each in row]) for name, row in totals.items()}

    def _check_cold(self) -> None:
        if self._cold and not self.adopted:
            raise InputError("--cold evicts a device's caches, and this uses no device.")

    def _before(self) -> None:
        if self._own_reset:
            self._own_reset()
        if self.adopted and self._cold:
            self.adopted.work.evict()
        if self._caller.wait:
            self._caller.wait()
