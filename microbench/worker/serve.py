"""Every worker's main loop: answer calls until the parent hangs up."""

import atexit
import faulthandler
import gc
import os
import pickle
import pkgutil
import sys
from functools import cache
from typing import NoReturn

from microbench.fixture.base import Fixture
from microbench.worker import channel, checkout, family, sources
from microbench.worker.failures import explain
from microbench.worker.protocol import FORK, Target, Visit
from microbench.worker.visit import visit

_resolve = cache(pkgutil.resolve_name)


def keep(descriptor: int, forked: bool = False) -> NoReturn:
    """Be the keeper. Whether the parent hangs up or is killed, no descendant outlives it."""
    faulthandler.enable(all_threads=False)  # So a crash prints where it happened.
    family.tell_where_on_request()
    family.adopt_orphans()
    # Imported once for all forks, and before the user's path can shadow what they import.
    for function in ("family:end", "template:prepare", "visit:visit"):
        _resolve(f"microbench.worker.{function}")
    sources.watch_imports()
    if not forked:  # The parent's garbage is the parent's to finalise.
        _rehearse()
        gc.collect()  # Not left for each fork to do again.
    _serve(descriptor)


class _Idle(Fixture):
    def run(self) -> None:
        pass


def _rehearse() -> None:
    """Fill the caches that a first visit fills, so that no fork has to. It saves a tenth of one."""
    request = Visit(Target("_Idle", __name__), "", {}, None, 0, True, 0, 1, 1, 1)
    channel.send(visit(pickle.loads(pickle.dumps(request))))
    channel.phase = "start-up"


def _serve(descriptor: int) -> NoReturn:
    channel.connect(descriptor)
    worker = os.getpid()
    try:
        while received := channel.receive():
            body, descriptors = received
            try:
                if (call := pickle.loads(body)).function == FORK:
                    answer: object = _fork(call.arguments, *descriptors)
                else:
                    answer = _resolve(call.function)(*call.arguments)
            except BaseException as error:
                answer = explain(error, channel.phase)
            if os.getpid() != worker:  # A child that the fixture forked must not answer too.
                os._exit(0)
            channel.flush_output()
            channel.send(answer)
    finally:
        # Run the fixtures' exit handlers but not the drivers', which are slow and can crash.
        atexit._run_exitfuncs()
        family.exit_with_descendants()


def _fork(exited: tuple[int, ...], descriptor: int, output: int) -> int:
    """Start a worker that answers on one descriptor and prints to the other. Returns its pid."""
    for pid in exited:
        family.end(pid)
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


def configure(path: list[str] | None, cpus: tuple[int, ...], niceness: int | None) -> list[str]:
    """Apply a run's settings, which descendants inherit. Returns what the system refused."""
    if path is not None:
        sys.path[:] = path
    checkout.enter()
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
