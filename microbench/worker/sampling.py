"""How many iterations to run: warm-up, batch size and samples."""

import math
import sys
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from microbench.fixture import loop
from microbench.fixture.loop import Sampler, Samples
from microbench.fixture.remarks import Remarks
from microbench.worker import channel

MAX_AUTOMATIC_SAMPLES = 10_000
"""More samples in one process would make files larger and intervals no narrower."""
MAX_LONG_SAMPLES = 1_000_000
"""For a long visit, which must not end early. Only unbatched work of under 1 µs reaches it."""
_CHUNK_SECONDS = 0.05
"""Well within the time between two signs of progress."""
_MAX_CHUNK = 20_000
"""Bounds the list that a timed loop fills, so that it stays in cache."""
_STILL_WARMING = 0.97
"""A window this much faster than the last is still warming up; less is within noise."""
_LEAST_WARM_UP, _MOST_WARM_UP = 1 / 6, 10
"""As multiples of the sampling time."""
_CLOCK_READS_IN_A_SAMPLE = 50
"""A sample at least this long owes under 2% to reading the clock."""


@dataclass
class Pass:
    """Draws samples in chunks, so that the parent hears of progress between them."""

    sample: Sampler
    pace: float = _CHUNK_SECONDS
    """Wall seconds per iteration, untimed steps included."""
    typical: float = math.inf
    """The median nanoseconds of the latest warm-up window."""
    warming: bool = True
    first: float | None = None
    """The nanoseconds of the very first iteration, if that was part of the warm-up."""

    def settle(self, seconds: float) -> int:
        """Run for this long before the warm-up proper. Returns how many iterations that was."""
        chunks = self._chunks(sys.maxsize if seconds else 0, 1, _now() + seconds)
        return sum(len(chunk["host"]) for chunk in chunks)

    def warm_up(self, count: int | None, seconds: float, remarks: Remarks) -> int:
        """Run `count` iterations, or until the work stops getting faster. Returns how many ran.

        Each window is as long as all before it, so slow trends show as well as quick ones.
        """
        self._window(1 if count is None else count)
        if count is not None:
            return count
        done, start = 1, _now()  # The first may compile or page in, so its time does not count.
        while True:
            previous = self.typical
            self._window(done)
            done *= 2
            elapsed = _now() - start
            if self.typical >= _STILL_WARMING * previous and elapsed >= _LEAST_WARM_UP * seconds:
                return done
            if elapsed >= max(1.0, _MOST_WARM_UP * seconds):
                if done > 4:  # Fewer iterations can't tell a trend from a slow first one.
                    remarks.warn("still-warming")
                return done

    def batch_size(self) -> int:
        """1, or the power of ten that makes reading the clock a negligible part of a sample."""
        shortest = _CLOCK_READS_IN_A_SAMPLE * clock_cost()
        if self.typical >= shortest:
            return 1
        work = max(self.typical - clock_cost(), clock_cost() / 2)
        return int(10 ** math.ceil(math.log10(shortest / work)))

    def collect(
        self, count: int | None, batch: int, seconds: float, most: int = MAX_AUTOMATIC_SAMPLES
    ) -> dict[str, "array[float]"]:
        """`count` samples per iteration, or as many as fit in `seconds`, up to `most`."""
        self.warming = False
        samples: dict[str, array[float]] = defaultdict(lambda: array("d"))
        deadline = math.inf if count else _now() + seconds
        for chunk in self._chunks(count or most, batch, deadline):
            for name, totals in chunk.items():
                samples[name].extend(totals if batch == 1 else [t / batch for t in totals])
        return dict(samples)

    def _window(self, count: int) -> None:
        if middles := [_middle(chunk["host"]) for chunk in self._chunks(count, 1)]:
            self.typical = _middle(middles)

    def _chunks(self, count: int, batch: int, deadline: float = math.inf) -> Iterator[Samples]:
        while count > 0:
            start = _now()
            fitting = min(_CHUNK_SECONDS, deadline - start) / (self.pace * batch)
            size = max(1, min(count, _MAX_CHUNK, math.ceil(fitting)))
            chunk = self.sample(size, batch)
            end = _now()
            if self.warming and self.first is None:
                self.first = chunk["host"][0]
            self.pace = max(end - start, 1e-9) / (size * batch)
            count = 0 if end >= deadline else count - size
            channel.beat()
            yield chunk


@cache
def clock_cost() -> float:
    """What an empty sample reads, or the clock's tick if that is longer, in nanoseconds."""
    coarsest_tick = 1000.0  # Stands in where 500 empty samples all read zero.
    times = loop.sampler(int)(500, 1)["host"]
    return _middle([time for time in times if time > 0] or [coarsest_tick])


def _middle(values: list[float]) -> float:
    return sorted(values)[len(values) // 2]


def _now() -> float:
    return loop.clock() / 1e9
