"""Doing part of a visit in a further fork, which hands one object back."""

import faulthandler
import os
import pickle
import random
import resource
import signal
import warnings
from contextlib import suppress
from typing import Any, NoReturn

from microbench.worker import family
from microbench.worker.channel import flush_output


class Fork:
    """Returns twice, as `os.fork` does. The child must end in `answer`, and the parent `wait`."""

    def __init__(self) -> None:
        flush_output()
        reading, writing = os.pipe()
        state = random.getstate()
        with warnings.catch_warnings(action="ignore"):
            self._pid = family.fork()
        self.is_child = not self._pid
        os.close(reading if self.is_child else writing)
        self._pipe = os.fdopen(*((writing, "wb") if self.is_child else (reading, "rb")))
        random.setstate(state)  # A fork seeds it afresh.

    def answer(self, value: object) -> NoReturn:
        """In the child: hand over a value, and exit."""
        try:
            flush_output()
            pickle.dump(value, self._pipe)
            self._pipe.flush()
        finally:
            os._exit(0)

    def wait(self) -> Any:
        """The child's answer. If it died instead, this process ends in the same way."""
        # On a timeout, the parent asks where the worker is. The child is the one to say.
        faulthandler.unregister(signal.SIGUSR2)
        signal.signal(signal.SIGUSR2, lambda number, _: os.kill(self._pid, number))
        with self._pipe, suppress(EOFError, pickle.UnpicklingError):
            value = pickle.load(self._pipe)
            family.end(self._pid, orphans=False)
            signal.signal(signal.SIGUSR2, signal.SIG_DFL)
            family.tell_where_on_request()
            return value
        status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        if status < 0:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            with suppress(OSError):
                signal.signal(-status, signal.SIG_DFL)
            os.kill(os.getpid(), -status)
        os._exit(status)
