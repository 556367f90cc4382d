"""Device time from profiling stamps, which some drivers get wrong."""

from collections.abc import Sequence
from math import nan
from typing import NamedTuple

import pyopencl as cl

_RATE_SLACK, _TICK_SLACK = 1.05, 2000
"""Two sound clocks can differ a little in rate, and by a tick or two of a microsecond."""


class Stamps(NamedTuple):
    """One command's life on the device's clock, in whole nanoseconds."""

    queued: int
    submit: int
    start: int
    end: int

    @classmethod
    def of(cls, event: cl.Event) -> "Stamps":
        """The stamps of a finished command on a profiling queue."""
        profile = event.profile
        return cls(profile.queued, profile.submit, profile.start, profile.end)


def plausible(stamps: Sequence[int], host: float) -> bool:
    """Whether stamps are above zero, in order, and inside the host's time around them."""
    ordered = list(stamps) == sorted(stamps)
    return stamps[0] > 0 and ordered and stamps[-1] - stamps[0] <= _RATE_SLACK * host + _TICK_SLACK


def busy_time(commands: Sequence[Stamps], host: float) -> float:
    """The time in which at least one command was running, or NaN if a stamp can't be true."""
    if not commands or not all(plausible((each.start, each.end), host) for each in commands):
        return nan
    busy = reached = 0
    for start, end in sorted((each.start, each.end) for each in commands):
        busy += max(0, end - max(start, reached))
        reached = max(reached, end)
    first = min(each.start for each in commands)
    return busy if busy and plausible((first, reached), host) else nan
