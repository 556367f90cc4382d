"""A fork of this process, for code that depends on this process's state."""

import os
import subprocess
from contextlib import suppress
from time import monotonic, sleep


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
