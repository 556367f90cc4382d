"""Turning a fork of the parent into a keeper, so that workers have all of the parent's state."""

import os
import random
import signal
import sys
import threading
import warnings
from functools import partial

from microbench.worker import family, serve


def fork_keeper(descriptor: int, printed: int, parents_end: int) -> int:
    """Start a keeper that answers on one descriptor and prints to another. Returns its pid."""
    state = random.getstate()
    with warnings.catch_warnings(action="ignore"):  # Of threads, whose loss is watched for.
        pid = os.fork()
    if pid:
        return pid
    try:
        family.leave_parent()
        os.close(parents_end)
        random.setstate(state)  # A fork seeds it afresh.
        os.register_at_fork(after_in_child=partial(random.setstate, state))
        _forget_the_host(printed)
        serve.keep(descriptor, forked=True)
    finally:
        os._exit(1)


def _forget_the_host(printed: int) -> None:
    """Drop the streams, signal handlers and tracers of a notebook, a test runner or a debugger."""
    for source, descriptor in ((os.open(os.devnull, os.O_RDONLY), 0), (printed, 1), (printed, 2)):
        os.dup2(source, descriptor)
    _kept.extend([sys.stdin, sys.stdout, sys.stderr])
    sys.stdin, sys.stdout, sys.stderr = (
        os.fdopen(descriptor, mode, errors="backslashreplace", closefd=False)
        for descriptor, mode in enumerate("rww")
    )
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    for switch_off in (sys.settrace, sys.setprofile, threading.settrace, threading.setprofile):
        switch_off(None)


_kept: list[object] = []
"""The parent's streams. If freed, they would write what they hold a second time."""
