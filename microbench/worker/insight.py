"""Passes that show why work is slow. Each has a process of its own, whose times are not kept."""

import gc
import marshal
from array import array
from collections.abc import Callable
from typing import TypeAlias

from microbench.fixture.remarks import MEMORY_METRICS
from microbench.worker import channel

Steps: TypeAlias = tuple[Callable[[], object] | None, Callable[[], object]]
"""What comes before each iteration, and the iteration."""


def allocations(steps: Steps, count: int, discarded: int) -> dict[str, "array[float]"]:
    """The most bytes that each iteration held at once, and those that it left allocated.

    An iteration that is `discarded` makes what the next one frees known to the tracer.
    """
    import tracemalloc

    before, run = steps

    def settled() -> int:
        gc.collect()
        tracemalloc.get_traced_memory()  # Its tuple stays allocated, for the next one to reuse.
        return tracemalloc.get_traced_memory()[0]

    # Plain numbers in arrays that are there already: the readings themselves allocate nothing.
    starts, peaks, ends = (array("d", bytes(8 * (count + discarded))) for _ in range(3))
    gc.collect()
    gc.freeze()  # So each collection below looks only at what is new.
    tracemalloc.start()
    try:
        for index in range(count + discarded):
            if before:
                before()
            starts[index] = settled()
            tracemalloc.reset_peak()
            run()
            peaks[index] = tracemalloc.get_traced_memory()[1]
            ends[index] = settled()
            channel.beat()
    finally:
        tracemalloc.stop()
        gc.unfreeze()
    return {
        name: array("d", [max(0, a - b) for a, b in zip(row, starts, strict=True)][discarded:])
        for name, row in zip(MEMORY_METRICS, (peaks, ends), strict=True)
    }


def profile(steps: Steps, count: int) -> bytes:
    """cProfile's account of some iterations, as a pstats file."""
    from cProfile import Profile

    (before, run), profiler = steps, Profile()
    for _ in range(count):
        if before:
            before()
        profiler.runcall(run)
        channel.beat()
    profiler.create_stats()
    return marshal.dumps(
        {at: each for at, each in profiler.stats.items() if "_lsprof" not in at[2]}
    )
