"""From the records of what ran on the devices to each iteration's time and kernels."""

from collections import defaultdict
from collections.abc import Iterable
from math import nan
from statistics import median
from typing import NamedTuple

from microbench.extension import Kernel

BEGIN, END = 0x6D62_7B7B, 0x6D62_7D7D
"""A fill with one of these values stands before, or after, each iteration. Being on the devices'
own timeline, they need no conversion from the host's clock."""


class Record(NamedTuple):
    """A kernel, a copy or a fill."""

    start: int
    end: int
    name: str
    value: int | None = None


def iterations(records: Iterable[Record]) -> list[list[Record]]:
    """The records between each pair of marks, in the order of their starts."""
    found: list[list[Record]] = []
    current: list[Record] | None = None
    for record in sorted(records, key=lambda each: each.start):
        if record.value == BEGIN:
            current = []
        elif current is not None and record.value == END:
            found.append(current)
            current = None
        elif current is not None:
            current.append(record)
    return found


def busy_time(records: Iterable[Record]) -> float:
    """The time in which at least one of some sorted records ran. NaN if one can't be true."""
    total = reached = 0
    for record in records:
        if record.end < record.start:
            return nan
        total += max(0, record.end - max(record.start, reached))
        reached = max(reached, record.end)
    return total


def kernels(each_iteration: list[list[Record]]) -> list[Kernel]:
    """What ran, the longest first: how often in an iteration, and for how long in a typical one."""
    count = len(each_iteration)
    times: dict[str, list[int]] = defaultdict(lambda: [0] * count)
    launches: dict[str, int] = defaultdict(int)
    for index, records in enumerate(each_iteration):
        for record in records:
            times[record.name][index] += max(0, record.end - record.start)
            launches[record.name] += 1
    found = (
        Kernel(name, launches[name] / count, median(each) or sum(each) / count)
        for name, each in times.items()
    )
    return sorted(found, key=lambda kernel: -kernel.time)
