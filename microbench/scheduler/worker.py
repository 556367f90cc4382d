"""The parent's handle on one worker process."""

import os
import pickle
import re
import selectors
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic, sleep
from typing import Any

from microbench.errors import InputError
from microbench.plan.host import Host
from microbench.scheduler import lifeline
from microbench.worker.failures import is_ours
from microbench.worker.protocol import (
    BEAT_SECONDS,
    HEADER,
    WORKER_MARK,
    Call,
    Failure,
    Progress,
    frame,
)

_START = Path(__file__).parents[1] / "worker" / "start.py"
_KEPT_OUTPUT = 16_000
_FRAME = re.compile(r'^ +File "(.*)", line (\d+) in (.*)$', re.MULTILINE)
_DUMP = re.compile(r"Fatal Python error:|Stack \(most recent call first\)")


class Worker:
    """A fresh interpreter, in a process group of its own that ends when the parent does."""

    def __init__(self, host: Host) -> None:
        self.answer: Any = None
        self.visits = 0
        self._busy = False
        self._phase, self._timeout, self._deadline = "start-up", 0.0, 0.0
        self._incoming, self._output = bytearray(), b""
        mark = os.urandom(8).hex()
        self._group = lifeline.hold(lifeline.END_WORKER, f"{WORKER_MARK}={mark}")
        requests, self._requests = os.pipe()
        self._replies, replies = os.pipe()
        self._printed, printed = os.pipe()
        python = host.python or sys.executable
        try:
            self._process = subprocess.Popen(
                [python, "-P", _START, str(requests), str(replies)],
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                pass_fds=(requests, replies),
                process_group=self._group.pid,
                # pyopencl's cache misses edits to headers; microbench keeps binaries itself.
                env={**os.environ, "PYOPENCL_NO_CACHE": "1", **dict(host.env), WORKER_MARK: mark},
            )
        except (OSError, ValueError) as error:
            self._release()
            raise InputError(f"Can't start a worker with {python}: {error}") from None
        finally:
            for descriptor in (requests, replies, printed):
                os.close(descriptor)
        os.set_blocking(self._replies, False)
        os.set_blocking(self._printed, False)

    @property
    def pid(self) -> int:
        """The worker's process id."""
        return self._process.pid

    @property
    def output(self) -> str:
        """The end of what it printed during the latest call."""
        return self._output.decode(errors="replace").strip()

    def call(self, call: Call, timeout: float) -> Any:
        """The answer to a call, or a Failure. `timeout` is the longest wait for progress."""
        self.send(call, timeout)
        return first_to_answer([self]).answer

    def send(self, call: Call, timeout: float) -> None:
        """Start a call. `first_to_answer` waits for it."""
        self._busy, self._timeout, self._output = True, timeout, b""
        self._extend_deadline()
        # If the worker has died, waiting for the answer says how.
        with suppress(BrokenPipeError), open(self._requests, "wb", closefd=False) as pipe:
            pipe.write(frame(call))

    def dismiss(self) -> None:
        """Tell the worker to exit, which it does after the fixtures' exit handlers."""
        if self._requests >= 0:
            os.close(self._requests)
            self._requests = -1

    def close(self) -> None:
        """End the worker and all that it started, and wait until it is gone."""
        if self._group.returncode is not None:
            return
        try:
            self.dismiss()
            if not self._busy:
                with selectors.PollSelector() as selector:
                    selector.register(self._replies, selectors.EVENT_READ)
                    selector.select(1)
        finally:
            self._process.kill()
            self._release()
            self._process.wait()

    def _release(self) -> None:
        lifeline.let_go(self._group)
        for descriptor in (self._requests, self._replies, self._printed):
            if descriptor >= 0:
                os.close(descriptor)

    def _extend_deadline(self) -> None:
        self._deadline = monotonic() + self._timeout + BEAT_SECONDS

    def _poll(self) -> bool:
        """Take in what has arrived. True once `answer` holds the call's outcome."""
        ended = self._process.poll() is not None
        self._incoming += _available(self._replies)
        self._read_output()
        while len(self._incoming) >= HEADER.size:
            end = HEADER.size + HEADER.unpack_from(self._incoming)[0]
            if len(self._incoming) < end:
                break
            message = pickle.loads(self._incoming[HEADER.size : end])
            del self._incoming[:end]
            if not isinstance(message, Progress):
                self.answer, self._busy = message, False
                return True
            self._phase = message.phase
            self._extend_deadline()
        if ended:
            self.answer = Failure("crashed", self._post_mortem(_cause(self._process.returncode)))
        elif monotonic() > self._deadline:
            self._ask_where()
            cause = f"no progress for {self._timeout:g} s (see --timeout)"
            self.answer = Failure("timeout", self._post_mortem(cause))
        else:
            return False
        return True

    def _read_output(self) -> None:
        self._output = (self._output + _available(self._printed))[-_KEPT_OUTPUT:]

    def _ask_where(self) -> None:
        self._process.send_signal(signal.SIGUSR2)
        deadline = monotonic() + 0.5
        while self._process.poll() is None and monotonic() < deadline:
            self._read_output()  # It can't print where it is into a full pipe.
            sleep(0.005)
        self._read_output()

    def _post_mortem(self, cause: str) -> str:
        printed, *dump = _DUMP.split(self.output)
        frames = [frame for frame in _FRAME.findall("".join(dump)) if not is_ours(frame[0])]
        phase = self._phase
        if phase == "run" and frames and frames[-1][2] in ("reset", "metrics"):
            phase = frames[-1][2]
        lines = [f"{cause} in {phase}"]
        lines += [f'  File "{file}", line {line}, in {name}' for file, line, name in frames[9::-1]]
        if printed.strip():
            lines.append(f"Its last output: {last_lines(printed)}")
        return "\n".join(lines)


def first_to_answer(workers: Sequence[Worker]) -> Worker:
    """Sleep until one of these busy workers answers, dies or misses its deadline."""
    with selectors.PollSelector() as selector:
        for worker in workers:
            selector.register(worker._replies, selectors.EVENT_READ)
            selector.register(worker._printed, selectors.EVENT_READ)
        while True:
            for worker in workers:
                if worker._poll():
                    return worker
            # Not for ever: a dead worker's children can hold its pipes open.
            selector.select(BEAT_SECONDS)


def last_lines(text: str) -> str:
    """The end of some output, short enough for a message."""
    return "\n".join(text.strip().splitlines()[-5:])[-500:]


def _available(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, 1 << 20)
    except BlockingIOError:
        return b""


def _cause(status: int) -> str:
    if status >= 0:
        return f"the worker exited with status {status}"
    name = next((each.name for each in signal.Signals if each == -status), f"signal {-status}")
    hint = "from outside, or out of memory" if name == "SIGKILL" else signal.strsignal(-status)
    return f"the worker was killed by {name} ({hint})"
