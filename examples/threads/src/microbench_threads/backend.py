"""The back end: each device is a pool of threads."""

import platform
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from time import perf_counter_ns
from typing import Any

from microbench.extension import Backend, CaseFailed, Device, DeviceWork, Remarks

CACHE_BYTES = 64 * 2**20


class Threads(Backend):
    title = "thread-pool"

    def devices(self) -> list[Device]:
        common = {"kind": "cpu", "platform": "Python", "driver": platform.python_version()}
        return [
            Device(index=index, name=f"Pool of {count}", compute_units=count, **common)
            for index, count in enumerate((2, 1))
        ]

    def open(self, device: Device, scratch: Path) -> None:
        self.pool = ThreadPoolExecutor(device.compute_units)

    def probe(self, device: Device) -> float:
        if self.pool.submit(sum, (1, 2)).result() != 3:
            raise CaseFailed("the pool gave a wrong answer")
        return 1.0  # Its clock is the host's.

    def attach(self, fixture: Any, remarks: Remarks) -> DeviceWork:
        fixture.tasks = Tasks(self.pool)
        return fixture.tasks


class Tasks(DeviceWork):
    """What one fixture has submitted. Each task's result is the span of time in which it ran."""

    def __init__(self, pool: ThreadPoolExecutor) -> None:
        self.pool = pool
        self.pending: list[Future[tuple[int, int]]] = []
        self.spans: list[tuple[int, int]] = []

    def submit(self, function: Callable[..., object], *arguments: object) -> None:
        def stamped() -> tuple[int, int]:
            start = perf_counter_ns()
            function(*arguments)
            return start, perf_counter_ns()

        self.pending.append(self.pool.submit(stamped))

    def finish(self, returned: Any) -> None:
        self.spans = [future.result() for future in self.pending]
        self.pending.clear()

    def drain(self) -> None:
        self.finish(None)

    def evict(self) -> None:
        self.submit(bytes.count, b"x" * CACHE_BYTES, b"y")

    def device_time(self, returned: Any, host: int) -> float:
        starts, ends = zip(*self.spans, strict=True)
        return max(ends) - min(starts)
