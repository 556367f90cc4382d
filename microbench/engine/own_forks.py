"""Measuring code that depends on this process's state: in forks of it, or failing that, in it."""

import io
import os
import subprocess
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from time import monotonic, sleep

from microbench.result.environment import system_file
from microbench.worker import channel
from microbench.worker.failures import explain
from microbench.worker.protocol import Failure, Measurement, Visit


class Child:
    """A keeper that is a fork of this process. It is waited for as a `Popen` is."""

    def __init__(self, descriptor: int, printed: int, own_end: int) -> None:
        from microbench.worker.inheritance import fork_keeper

        self.pid = fork_keeper(descriptor, printed, own_end)

    def wait(self, timeout: float = float("inf")) -> int | None:
        """Its exit status, unless some other code of this process has taken that."""
        deadline = monotonic() + timeout
        with suppress(ChildProcessError):
            while not (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
                if monotonic() > deadline:
                    raise subprocess.TimeoutExpired("a keeper", timeout)
                sleep(0.0005)
            return os.waitstatus_to_exitcode(ended[1])
        return None


def has_threads() -> bool:
    """Whether a fork of this process would lack some of its threads."""
    return len(list(Path("/proc/self/task").glob("*"))) > 1


def blocked_on_lock(pid: int) -> str | None:
    """If all of a process's threads wait for locks, text that changes as soon as one has run."""
    threads = list(Path(f"/proc/{pid}/task").glob("*"))
    waits = [system_file(f"{each}/wchan") or "" for each in threads]
    children = (system_file(f"{each}/children") for each in threads)
    if not (threads and all("futex" in each for each in waits)) or any(children):
        return None
    return str([system_file(f"{each}/schedstat") for each in threads])


def visit_here(request: Visit) -> tuple[Measurement | Failure, str]:
    """The answer to a visit that is made in this very process, and what it printed."""
    from microbench.worker.loading import load
    from microbench.worker.visit import visit

    with redirect_stdout(printed := io.StringIO()), redirect_stderr(printed):
        try:
            answer: Measurement | Failure = visit(request)
        except (Exception, SystemExit) as error:
            answer = explain(error, channel.phase)
        finally:
            load.cache_clear()  # It would keep the user's objects alive.
    return answer, printed.getvalue()
