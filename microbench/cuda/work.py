"""All that a process gives its CUDA devices: waiting for it, and timing it there."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from microbench.cuda import driver, records
from microbench.extension import NoDeviceTime, NoDeviceWork, ProcessWork, Remarks

_EVICTION_FACTOR = 2
"""Times the size of L2, since the cache does not replace its lines strictly in order."""


class Work(ProcessWork):
    """It waits for whole contexts, so that no stream is missed."""

    def __init__(self, remarks: Remarks) -> None:
        self._remarks, self._contexts = remarks, driver.contexts_in_use()
        ordinal = next(iter(self._contexts.values()))
        self.device = driver.describe(ordinal)
        shared = not driver.attribute(ordinal, driver.COMPUTE_MODE)
        self.opens_early = shared and _variables_are_as_they_began()

    def finisher(self) -> Callable[[], None]:
        self._contexts |= driver.contexts_in_use()
        synchronise, contexts = driver.library().cuCtxSynchronize, list(self._contexts)

        def current() -> None:
            if status := synchronise():
                driver.check(status, "waiting for the device")

        def each_in_turn() -> None:
            for context in contexts:
                with driver.inside(context):
                    current()

        return current if contexts == [driver.get("cuCtxGetCurrent")] else each_in_turn

    def evict(self) -> None:
        for context, ordinal in self._contexts.items():
            size = _EVICTION_FACTOR * driver.attribute(ordinal, driver.L2_BYTES)
            with driver.inside(context):
                driver.call("cuCtxSynchronize")
                driver.call("cuMemsetD8_v2", _scratch(context, size), 0x5A, size)

    @contextmanager
    def recording(self) -> Iterator[None]:
        from microbench.cuda.cupti import recorder

        self._recorder = recorder()
        with self._recorder.recording():
            yield

    def mark(self, begins: bool) -> None:
        with driver.inside(context := next(iter(self._contexts))):
            value = records.BEGIN if begins else records.END
            driver.call("cuMemsetD32_v2", _scratch(context, 4), value, 1)
            driver.call("cuCtxSynchronize")

    def read(self, count: int) -> Mapping[str, Sequence[float]]:
        taken = self._recorder.take()
        found = records.iterations(taken)
        if len(found) != count or not all(record.start for record in taken):
            raise NoDeviceTime("CUPTI lost records, as it does when another profiler takes over")
        if not any(found):
            raise NoDeviceWork
        self._remarks.kernels = records.kernels(found)
        return {"device": list(map(records.busy_time, found))}


@cache
def _scratch(context: int, size: int) -> int:
    return driver.get("cuMemAlloc_v2", size)


def _variables_are_as_they_began() -> bool:
    """The driver reads them as it starts, so code that sets one must run before that."""
    with suppress(OSError):
        began = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
        now = (f"{name}={value}" for name, value in os.environ.items())
        changed = set(began) ^ set(now)
        return not any(
            each.startswith("CUDA_") and "MODULE_LOADING" not in each for each in changed
        )
    return False
