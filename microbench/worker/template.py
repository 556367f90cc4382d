"""Importing a fixture once for many visits, and judging whether its forks can be trusted."""

import os
import random
import time
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

from microbench.fixture.parameters import defaults_of
from microbench.worker import family, pages
from microbench.worker.loading import load, preload
from microbench.worker.protocol import Imported, Target
from microbench.worker.sampling import clock_cost

_THREAD_EXIT_SECONDS = 0.02
"""Linux lists a thread for a moment after it has been joined."""


def prepare(target: Target) -> Imported:
    """Import a fixture's module, and do once what each visit would otherwise do again."""
    held, state = shared_resources(), random.getstate()
    preload(target)
    with suppress(Exception):  # The module may hold other fixtures, which this must not fail.
        defaults_of(load(target))
    clock_cost()
    if random.getstate() != state:  # The import seeded it, and a fork would seed it afresh.
        os.register_at_fork(after_in_child=partial(random.setstate, random.getstate()))
    return Imported(ready_to_fork(held), time.process_time())


def ready_to_fork(held: object) -> bool:
    """Whether forks can be trusted, given the `shared_resources` before a user's code ran."""
    forkable = held is not None and single_threaded() and shared_resources() == held
    pages.weigh(forkable)
    return forkable


def shared_resources() -> tuple[object, ...] | None:
    """Open files, shared memory and child processes: forks would have these in common."""
    try:
        links = {}
        for each in Path("/proc/self/fd").iterdir():
            with suppress(FileNotFoundError):  # That of the listing itself.
                links[each.name] = os.readlink(each)  # noqa: PTH115
        harmless = os.devnull, links.get("1"), links.get("2")
        files = {number: link for number, link in links.items() if link not in harmless}
        return files, Path("/proc/self/maps").read_bytes().count(b" rw-s "), family.children()
    except OSError:  # Not Linux. On macOS, system libraries do not survive a fork.
        return None


def single_threaded() -> bool:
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
