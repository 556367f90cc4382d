"""How many iterations to run: warm-up, batch size and samples."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from time import perf_counter

from microbench.fixture.loop import Sampler, Samples, sampler
from microbench.worker import channel

MAX_AUTOMATIC_SAMPLES = 10_000
_CHUNK_SECONDS = 0.05
_MAX_CHUNK = 20_000


@dataclass
class Pass:
    """Draws samples in chunks, so that the parent hears of progress between them."""

    sample: Sampler
    metric: str
    """The metric that shows whether the work has warmed up."""
    pace: float = _CHUNK_SECONDS
    """Wall seconds per iteration, untimed steps included."""
    typical: float = math.inf
    """The median nanoseconds of the latest warm-up window."""

    def warm_up_exactly(self, count: int) -> int:
        """Run this many iterations."""
        for chunk in self._chunks(count, 1):
            self.typical = self._middle(chunk)
        return count

    def warm_up(self, seconds: float) -> tuple[int, bool]:
        """Run until the work stops getting faster. Returns the count, and whether it settled.

        Each window is as long as all before it, so slow trends show as well as quick ones.
        """
        done = self.warm_up_exactly(1)  # It may compile or page in, so the clock starts after it.
        start = perf_counter()
        while True:
            previous = self.typical
            middles = sorted(self._middle(chunk) for chunk in self._chunks(done, 1))
            self.typical = middles[len(middles) // 2]
            done *= 2
            elapsed = perf_counter() - start
            if self.typical >= 0.97 * previous and elapsed >= seconds / 6:
                return done, True
            if elapsed >= max(1.0, 10 * seconds):
                return done, done <= 4

    def batch_size(self) -> int:
        """1, or the power of ten that makes reading the clock under 2% of a sample."""
        shortest = 50 * _clock_cost()
        if self.typical >= shortest:
            return 1
        work = max(self.typical - _clock_cost(), _clock_cost() / 2)
        return int(10 ** math.ceil(math.log10(shortest / work)))

    def collect(self, count: int | None, batch: int, seconds: float) -> dict[str, "array[float]"]:
        """`count` samples per iteration, or as many as fit in `seconds`."""
        samples: dict[str, array[float]] = defaultdict(lambda: array("d"))
        deadline = math.inf if count else perf_counter() + seconds
        for chunk in self._chunks(count or MAX_AUTOMATIC_SAMPLES, batch, deadline):
            for name, totals in chunk.items():
                samples[name].extend(totals if batch == 1 else [t / batch for t in totals])
        return dict(samples)

    def _chunks(self, count: int, batch: int, deadline: float = math.inf) -> Iterator[Samples]:
        while count > 0:
            start = perf_counter()
            fitting = min(_CHUNK_SECONDS, deadline - start) / (self.pace * batch)
            size = max(1, min(count, _MAX_CHUNK, math.ceil(fitting)))
            chunk = self.sample(size, batch)
            end = perf_counter()
            self.pace = max(end - start, 1e-9) / (size * batch)
            count = 0 if end >= deadline else count - size
            channel.beat()
            yield chunk

    def _middle(self, chunk: Samples) -> float:
        readings = chunk.get(self.metric) or next(iter(chunk.values()), [])
        valid = sorted(value for value in readings if not math.isnan(value)) or [math.inf]
        return valid[len(valid) // 2]


@cache
def _clock_cost() -> float:
    """What an empty sample reads, or the clock's tick if that is longer, in nanoseconds."""
    readings = sorted(time for time in sampler(int)(500, 1)["host"] if time > 0) or [1000.0]
    return readings[len(readings) // 2]
