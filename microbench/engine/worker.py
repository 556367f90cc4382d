"""The parent's handle on one worker process."""

import os
import pickle
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic, sleep
from typing import Any

from microbench.engine.lost_threads import blocked_on_lock, has_threads
from microbench.engine.own_forks import Child
from microbench.engine.post_mortem import exit_cause, post_mortem
from microbench.errors import InputError
from microbench.plan.host import Interpreter
from microbench.result.environment import system_file
from microbench.worker.protocol import BEAT_SECONDS, FORK, HEADER, Call, Failure, Progress, frame

START_SECONDS = 60.0
"""The timeout of the steps that are not the user's code, such as opening a device."""
_START = Path(__file__).parents[1] / "worker" / "start.py"
_KEPT_OUTPUT = 16_000
"""Bytes: enough for a stack dump, and for the lines before it."""
_READ_SIZE = 2**18
_STOPPED_SECONDS = 4 * BEAT_SECONDS
_EXIT_SECONDS = 1.0
"""How long a fixture's exit handlers, or a hung worker's stack dump, may take."""


class Worker:
    """A fresh interpreter, a fork of another worker, or, with no origin, a fork of this process.

    Once it has failed in a way that is not harmless, `answer` keeps that failure and further calls
    do nothing. So a series of steps needs one check, at its end.
    """

    def __init__(self, origin: "Interpreter | Worker | None") -> None:
        self.answer: Any = None
        self.pid = 0
        self.began = False
        """Whether it showed any progress in the latest call."""
        self.was_stopped = False
        """Whether the run was suspended during that call."""
        self._parent = origin if isinstance(origin, Worker) else None
        self._process: subprocess.Popen[bytes] | Child | None = None
        lost = self._parent._lost_threads if self._parent else not origin and has_threads()
        self._lost_threads: bool = lost
        self._idle_at: str | None = None
        self._exited: list[int] = []
        self._busy = self._hung_up = self._ended = False
        self._phase, self._timeout, self._silence, self._polled = "start-up", 0.0, 0.0, 0.0
        self._incoming, self._output = bytearray(), b""
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(True)
        self._printed, printed = os.pipe()
        os.set_blocking(self._printed, False)
        try:
            if isinstance(origin, Worker):
                self._fork(origin, theirs.fileno(), printed)
            elif origin:
                self._spawn(origin, theirs.fileno(), printed)
            else:
                self._process = Child(theirs.fileno(), printed, self._socket.fileno())
                self.pid = self._process.pid
        except BaseException:
            self._release()
            raise
        finally:
            theirs.close()
            os.close(printed)

    @property
    def usable(self) -> bool:
        """Whether it can be trusted with another call."""
        return not isinstance(self.answer, Failure) or self.answer.harmless

    @property
    def output(self) -> str:
        """The end of what it printed during the latest call."""
        return self._output.decode(errors="replace").strip()

    def call(self, call: Call, timeout: float = START_SECONDS) -> Any:
        """The answer to a call, or a Failure. `timeout` is the longest wait for progress."""
        self.send(call, timeout)
        return first_to_answer([self]).answer

    def send(self, call: Call, timeout: float, descriptors: Sequence[int] = ()) -> None:
        """Start a call. `first_to_answer` waits for it."""
        if not self.usable:
            return
        self._busy, self.began, self.was_stopped, self._output = True, False, False, b""
        self._timeout, self._silence, self._polled = timeout, 0.0, monotonic()
        with suppress(ConnectionError):  # If the worker has died, waiting for the answer says how.
            if descriptors:
                socket.send_fds(self._socket, [frame(call)], descriptors)
            else:
                self._socket.sendall(frame(call))

    def dismiss(self) -> None:
        """Tell the worker to exit, which it does after the fixtures' exit handlers."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        """End the worker and all that it started, and wait until it is gone."""
        if self._socket.fileno() < 0:
            return
        try:
            self.dismiss()
            polite = not (self._busy or self._ended)
            exited = polite and _poller([self._socket.fileno()]).poll(1000 * _EXIT_SECONDS)
            if exited and self._parent:  # It took its descendants with it; reaping it can wait.
                self._parent._exited.append(self.pid)
                self._ended = True
        finally:
            try:
                self._end()
            finally:
                self._release()

    def _spawn(self, interpreter: Interpreter, descriptor: int, printed: int) -> None:
        python = interpreter.python or sys.executable
        try:
            self._process = subprocess.Popen(
                [python, "-P", _START, str(descriptor)],
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                pass_fds=[descriptor],
                process_group=0,  # Ctrl-C goes to the parent alone.
                env=os.environ | dict(interpreter.env),
            )
        except (OSError, ValueError) as error:
            raise InputError(f"Can't start a worker with {python}: {error}") from None
        self.pid = self._process.pid

    def _fork(self, parent: "Worker", descriptor: int, printed: int) -> None:
        parent.send(Call(FORK, tuple(parent._exited)), START_SECONDS, [descriptor, printed])
        parent._exited.clear()
        if isinstance(answer := first_to_answer([parent]).answer, Failure):
            self.answer, self._ended = Failure(answer.status, answer.reason), True
        else:
            self.pid = answer

    def _end(self) -> int | None:
        """Kill it with its descendants. Returns its exit status, if that can be had."""
        if self._ended:
            return None
        self._ended = True
        if self._process:
            self.dismiss()  # Killed at once, a keeper could not end its descendants.
            with suppress(subprocess.TimeoutExpired):
                return self._process.wait(_EXIT_SECONDS if self._busy else START_SECONDS)
            os.killpg(self.pid, signal.SIGKILL)
            return self._process.wait()
        self._signal(signal.SIGKILL)
        if not self._parent or self._parent._busy:  # Ctrl-C caught it in a call.
            return None
        status = self._parent.call(Call("microbench.worker.family:end", (self.pid,)))
        return status if isinstance(status, int) else None

    def _release(self) -> None:
        self._socket.close()
        os.close(self._printed)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(self.pid, number)

    def _poll(self) -> bool:
        """Take in what has arrived. True once `answer` holds the call's outcome."""
        if not self._busy:
            return True
        now = monotonic()
        waited, self._polled = now - self._polled, now
        # A longer gap means that this process was stopped, and most likely the worker with it.
        self.was_stopped |= waited > _STOPPED_SECONDS
        self._silence += min(waited, 2 * BEAT_SECONDS)
        # The socket does not close while a child of the dead worker holds it.
        dead = self._silence >= BEAT_SECONDS and self._is_zombie()
        if self._receive():
            self._busy = False
        elif self._hung_up or dead:
            self._give_up(Failure("crashed", exit_cause(self._end())))
        elif self._lost_threads and waited >= BEAT_SECONDS and self._stays_blocked():
            self._end()
            self._busy = False
            self.answer = Failure("failed", "it waited for a lost thread", lacked_threads=True)
        elif self._silence > self._timeout + BEAT_SECONDS:
            self._ask_where()
            self._end()
            self._give_up(
                Failure("timeout", f"no progress for {self._timeout:g} s (see --timeout)")
            )
        return not self._busy

    def _receive(self) -> bool:
        """Read what is there. True if that completed the answer."""
        try:
            data = self._socket.recv(_READ_SIZE, socket.MSG_DONTWAIT)
            self._incoming += data
            self._hung_up = not data
        except BlockingIOError:
            pass
        except ConnectionError:
            self._hung_up = True
        self._read_output()
        while len(self._incoming) >= HEADER.size:
            end = HEADER.size + HEADER.unpack_from(self._incoming)[0]
            if len(self._incoming) < end:
                break
            message = pickle.loads(self._incoming[HEADER.size : end])
            del self._incoming[:end]
            if not isinstance(message, Progress):
                self.answer = message
                return True
            self._phase, self._silence, self.began = message.phase, 0.0, True
        return False

    def _give_up(self, failure: Failure) -> None:
        self._read_output()
        self.answer = Failure(failure.status, post_mortem(failure.reason, self._phase, self.output))
        self._busy = False

    def _stays_blocked(self) -> bool:
        before, self._idle_at = self._idle_at, blocked_on_lock(self.pid)
        return before is not None and before == self._idle_at

    def _is_zombie(self) -> bool:
        status = system_file(f"/proc/{self.pid}/stat") or ""
        return status.rpartition(") ")[2].startswith("Z")

    def _read_output(self) -> None:
        with suppress(BlockingIOError):
            self._output = (self._output + os.read(self._printed, _READ_SIZE))[-_KEPT_OUTPUT:]

    def _ask_where(self) -> None:
        """Have faulthandler print the worker's stack, after which the signal ends it."""
        self._signal(signal.SIGUSR2)
        deadline = monotonic() + _EXIT_SECONDS
        while not self._is_zombie() and monotonic() < deadline:
            self._read_output()  # It can't print where it is into a full pipe.
            sleep(0.005)


def first_to_answer(workers: Sequence[Worker]) -> Worker:
    """Sleep until one of these workers answers, dies or misses its deadline."""
    poller = _poller(each for w in workers for each in (w._socket.fileno(), w._printed))
    while True:
        for worker in workers:
            if worker._poll():
                return worker
        poller.poll(1000 * BEAT_SECONDS)


def call_all(calls: Sequence[tuple[Worker, Call]], timeout: float = START_SECONDS) -> None:
    """Have several workers each answer a call, at the same time. Any failure spoils its worker."""
    for worker, call in calls:
        worker.send(call, timeout)
    waiting = [worker for worker, _ in calls]
    while waiting:
        waiting.remove(worker := first_to_answer(waiting))
        if isinstance(failure := worker.answer, Failure):
            worker.answer = Failure(failure.status, failure.reason)


def _poller(descriptors: Iterable[int]) -> "select.poll":
    poller = select.poll()
    for descriptor in descriptors:
        poller.register(descriptor, select.POLLIN)
    return poller
