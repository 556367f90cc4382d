"""Every worker's main loop: answer calls until the parent hangs up."""

import atexit
import faulthandler
import gc
import os
import pickle
import pkgutil
import signal
import sys
from contextlib import suppress
from functools import cache
from typing import NoReturn

from microbench.worker import channel, family, sources
from microbench.worker.failures import explain
from microbench.worker.protocol import FORK

_resolve = cache(pkgutil.resolve_name)


def keep(descriptor: int) -> NoReturn:
    """Be the keeper. Whether the parent hangs up or is killed, no descendant outlives it."""
    # A crash, or the signal with which the parent ends a hung worker, prints where it happened.
    faulthandler.enable(all_threads=False)
    faulthandler.register(signal.SIGUSR2, all_threads=False, chain=True)
    family.adopt_orphans()
    # Imported once for all forks, and before the user's path can shadow what they import.
    for function in ("family:end", "template:prepare", "visit:visit"):
        _resolve(f"microbench.worker.{function}")
    sources.watch_imports()
    gc.collect()  # Not left for each fork to do again.
    _serve(descriptor)


def _serve(descriptor: int) -> NoReturn:
    channel.connect(descriptor)
    worker = os.getpid()
    try:
        while received := channel.receive():
            body, descriptors = received
            try:
                if (call := pickle.loads(body)) == FORK:
                    answer: object = _fork(*descriptors)
                else:
                    answer = _resolve(call.function)(*call.arguments)
            except BaseException as error:
                answer = explain(error, channel.phase)
            if os.getpid() != worker:  # A child that the fixture forked must not answer too.
                os._exit(0)
            _flush()
            channel.send(answer)
    finally:
        family.end_all()
        # Run the fixtures' exit handlers but not the drivers', which are slow and can crash.
        atexit._run_exitfuncs()
        os._exit(0)


def _fork(descriptor: int, output: int) -> int:
    """Start a worker that answers on one descriptor and prints to the other. Returns its pid."""
    try:
        if pid := family.fork():
            return pid
        os.dup2(output, 1)
        os.dup2(output, 2)
        own = os.dup(descriptor)
    finally:
        os.close(descriptor)
        os.close(output)
    _serve(own)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()


def configure(path: list[str] | None, cpus: tuple[int, ...], niceness: int | None) -> list[str]:
    """Apply a run's settings, which descendants inherit. Returns what the system refused."""
    if path is not None:
        sys.path[:] = path
    refusals = []
    if cpus:
        listed = ",".join(map(str, cpus))
        try:
            os.sched_setaffinity(0, cpus)
            if missing := set(cpus) - os.sched_getaffinity(0):
                refusals.append(f"--affinity {listed}: the system refused CPUs {sorted(missing)}.")
        except (OSError, AttributeError) as error:
            refusals.append(f"The system refused --affinity {listed} ({error}); ran unpinned.")
    if niceness is not None:
        try:
            os.setpriority(os.PRIO_PROCESS, 0, niceness)
        except OSError as error:
            refusals.append(f"The system refused --priority {niceness} ({error}); ran without it.")
    return refusals
