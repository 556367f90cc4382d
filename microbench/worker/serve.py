"""The worker's main loop: answer calls until the parent closes the pipe."""

import atexit
import faulthandler
import os
import pickle
import pkgutil
import signal
import sys
from contextlib import suppress

from microbench.worker import channel
from microbench.worker.failures import explain
from microbench.worker.protocol import HEADER


def serve(requests: int, replies: int) -> None:
    """Answer calls, then end the process."""
    for descriptor in (requests, replies):
        os.set_inheritable(descriptor, False)
    channel.connect(replies)
    # A crash, or the signal with which the parent ends a hung worker, prints where it happened.
    faulthandler.enable(all_threads=False)
    faulthandler.register(signal.SIGUSR2, all_threads=False, chain=True)
    worker = os.getpid()
    with os.fdopen(requests, "rb") as pipe:
        while header := pipe.read(HEADER.size):
            try:
                call = pickle.loads(pipe.read(*HEADER.unpack(header)))
                answer = pkgutil.resolve_name(call.function)(*call.arguments)
            except BaseException as error:
                answer = explain(error, channel.phase)
            if os.getpid() != worker:  # A child that the fixture forked must not answer too.
                os._exit(0)
            _flush()
            channel.send(answer)
    # Run the fixtures' exit handlers but not the drivers', which are slow and can crash.
    atexit._run_exitfuncs()
    os._exit(0)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()


def configure(
    path: list[str] | None,
    cpus: tuple[int, ...],
    niceness: int | None,
    device: object,
    scratch: str,
) -> list[str]:
    """Apply the run's settings, then open its device. Returns what the system refused."""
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
    if device is not None:  # Last, so that the driver's threads inherit the settings.
        pkgutil.resolve_name("microbench.opencl.current:open_device")(device, scratch)
    return refusals
