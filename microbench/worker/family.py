"""Forking workers, and ending them together with all that they started."""

import atexit
import ctypes
import faulthandler
import os
import signal
import sys
import weakref
from contextlib import suppress
from typing import NoReturn

_PR_SET_CHILD_SUBREAPER = 36
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
_workers: set[int] = set()
"""The children that are workers. Any other child is a process that a fixture left behind."""


def adopt_orphans() -> None:
    """Have Linux make this process the parent of its orphaned descendants, however detached."""
    if _prctl:
        _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def tell_where_on_request() -> None:
    """Have the signal with which the parent ends a hung worker print its stack first."""
    faulthandler.register(signal.SIGUSR2, all_threads=False, chain=True)


def fork() -> int:
    """Like `os.fork`. The child leads a process group, and has no exit handlers yet."""
    if pid := os.fork():
        _workers.add(pid)
        return pid
    leave_parent()
    return 0


def leave_parent() -> None:
    """In a new fork: lead a process group, and drop the parent's children and exit handlers."""
    os.setpgid(0, 0)
    adopt_orphans()
    _workers.clear()
    # What an import made, such as a temporary folder, must last until its template exits.
    atexit._clear()
    if vars(weakref.finalize)["_registered_with_atexit"]:
        setattr(weakref.finalize, "_registered_with_atexit", False)  # noqa: B010
        for finaliser in list(vars(weakref.finalize)["_registry"]):
            finaliser.atexit = False


def end(pid: int, orphans: bool = True) -> int | None:
    """End a worker, and any `orphans` too. Returns its exit status, if that can be had."""
    status = _kill(pid)
    _workers.discard(pid)
    if orphans:
        end_orphans()
    return status


def exit_with_descendants() -> NoReturn:
    """End every descendant, and then this process with the rest of its group."""
    try:
        for pid in list(_workers):
            end(pid)
        end_orphans()
        os.killpg(os.getpid(), signal.SIGKILL)
    finally:
        os._exit(0)


def end_orphans() -> None:
    """End the children that are not workers. Their own children then fall to this process."""
    while orphans := children() - _workers:
        for pid in orphans:
            _kill(pid)


def children() -> set[int]:
    """The children of this process's main thread, which adopted orphans are among."""
    try:  # Plain `open` touches the fewest pages, each of which a fork has made costly.
        with open(f"/proc/self/task/{os.getpid()}/children", "rb", buffering=0) as file:  # noqa: PTH123
            return set(map(int, file.read().split()))
    except OSError:
        return set()


def _kill(pid: int) -> int | None:
    for kill in (os.killpg, os.kill):
        with suppress(OSError):
            kill(pid, signal.SIGKILL)
    try:
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    except ChildProcessError:  # The fixture's import chose to ignore SIGCHLD.
        return None
