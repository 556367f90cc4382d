"""Whether the worker had its CPU while it sampled. Only Linux says."""

import os
import time
from contextlib import suppress
from pathlib import Path

_BUSY_COLUMNS = (1, 2, 3)
"""Of /proc/stat: user, nice and system."""


def readings() -> tuple[float, float, float]:
    """Running totals in seconds: wall time, this process's waits for a CPU, and others' use of it.

    Waits alone would not do, since a process's own threads can keep each other waiting.
    """
    waited = busy = 0.0
    with suppress(OSError, AttributeError, IndexError):
        for thread in Path("/proc/self/task").iterdir():
            with suppress(OSError):  # It has ended.
                waited += int((thread / "schedstat").read_bytes().split()[1]) / 1e9
        allowed = {b"cpu%d" % cpu for cpu in os.sched_getaffinity(0)}
        lines = Path("/proc/stat").read_bytes().partition(b"\nintr")[0].splitlines()
        rows = (row for row in map(bytes.split, lines) if row[0] in allowed)
        busy = sum(int(row[at]) for row in rows for at in _BUSY_COLUMNS) / os.sysconf("SC_CLK_TCK")
    own = os.times()
    others = busy - time.process_time() - own.children_user - own.children_system
    return time.perf_counter(), waited, others


def since(before: tuple[float, float, float]) -> list[float]:
    """How much each of the `readings` has grown."""
    return [round(now - then, 6) for now, then in zip(readings(), before, strict=True)]
