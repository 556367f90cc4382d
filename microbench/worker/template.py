"""Importing a fixture once for many visits, and judging whether its forks can be trusted."""

import os
import random
import re
import resource
import time
import warnings
from functools import partial
from pathlib import Path
from typing import cast

from microbench.fixture.parameters import annotations_of
from microbench.worker import family
from microbench.worker.loading import load
from microbench.worker.protocol import Imported, Target
from microbench.worker.sampling import clock_cost

_THREAD_EXIT_SECONDS = 0.02
"""Linux lists a thread for a moment after it has been joined."""
_LARGE_KIB = 24 * 1024
"""Above what importing numpy takes. A smaller template's pages are copied during warm-up."""
_COPY_SECONDS_PER_KIB = 0.5e-6
"""A write to a page that is shared with the template costs about 2 µs."""
_NEGLIGIBLE_KIB, _NEGLIGIBLE_SHARE = 1024, 0.02

_large = False
_shared_kib = 0
"""What this fork had yet to copy when last asked. Asking takes milliseconds."""


def prepare(target: Target) -> Imported:
    """Import a fixture's module, and do once what each visit would otherwise do again."""
    global _large
    held, state = _shared_resources(), random.getstate()
    cls = load(target)
    annotations_of(cast(type, cls))
    clock_cost()
    if random.getstate() != state:  # The import seeded it, and a fork would seed it afresh.
        os.register_at_fork(after_in_child=partial(random.setstate, random.getstate()))
    forkable = held is not None and _single_threaded() and _shared_resources() == held
    _large = forkable and _kibibytes("Anonymous") > _LARGE_KIB
    return Imported(forkable, time.process_time())


def copying_so_far() -> tuple[int, float] | None:
    """The kibibytes of page faults, and the time now. None unless the template is large."""
    global _shared_kib
    if not _large:
        return None
    _shared_kib = _shared_kib or _kibibytes("Shared_Dirty")
    return _faulted_kib(), time.perf_counter()


def slowed_by_copying(before: tuple[int, float] | None) -> bool:
    """Whether copying the template's pages has taken a share of the time since `copying_so_far`.

    That happens where the import built a large table that the timed code goes on touching.
    """
    global _shared_kib
    if not before:
        return False
    seconds = time.perf_counter() - before[1]
    allowed = _NEGLIGIBLE_KIB + _NEGLIGIBLE_SHARE * seconds / _COPY_SECONDS_PER_KIB
    if _faulted_kib() - before[0] <= allowed:  # Each copy is a fault, and those are quick to count.
        return False
    earlier, _shared_kib = _shared_kib, _kibibytes("Shared_Dirty")
    return earlier - _shared_kib > allowed


def _faulted_kib() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt * resource.getpagesize() // 1024


def _shared_resources() -> tuple[object, ...] | None:
    """Open files, shared memory and child processes: forks would have these in common."""
    try:
        files = sorted(os.listdir("/proc/self/fd"))  # noqa: PTH208
        return files, Path("/proc/self/maps").read_bytes().count(b" rw-s "), family.children()
    except OSError:  # Not Linux. On macOS, system libraries do not survive a fork.
        return None


def _single_threaded() -> bool:
    """Whether a fork would lose no thread.

    Libraries that expect forks, as OpenBLAS does, stop their threads for one and restart them
    when next used. So only the threads that outlast a trial fork count.
    """
    deadline = None
    while len(os.listdir("/proc/self/task")) > 1:  # noqa: PTH208
        if deadline is None:
            with warnings.catch_warnings(action="ignore"):
                if not (pid := family.fork()):
                    os._exit(0)
            family.end(pid)
            deadline = time.monotonic() + _THREAD_EXIT_SECONDS
        elif time.monotonic() > deadline:
            return False
    return True


def _kibibytes(field: str) -> int:
    try:
        text = Path("/proc/self/smaps_rollup").read_text()
    except OSError:
        return 0
    return sum(map(int, re.findall(rf"^{field}: +(\d+)", text, re.MULTILINE)))
