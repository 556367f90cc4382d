"""Supplies fresh workers, and makes sure that none is left behind."""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypeVar

from microbench.plan.host import Host
from microbench.result.environment import usable_cpus
from microbench.scheduler import lifeline
from microbench.scheduler.worker import Worker, first_to_answer
from microbench.worker.protocol import Call, Failure

K = TypeVar("K")
START_SECONDS = 60.0
WAVE = 5
"""The most workers that wait at once. Each holds a context, and so some of a device's memory."""


class Pool:
    """Starts workers several at a time, since opening a device takes longer than measuring it.

    All of them are ready, and asleep, before any is handed out to time something.
    """

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.scratch = Path(tempfile.mkdtemp(prefix="microbench-"))
        """A folder that the workers of this run share."""
        self._cleaner = lifeline.hold('rm -rf -- "$1"', str(self.scratch))
        self._waiting: dict[Host, list[Worker]] = defaultdict(list)
        self._alive: set[Worker] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.retire_all()
        finally:
            lifeline.let_go(self._cleaner)

    def retire_all(self) -> None:
        """End every worker, even if ending one is interrupted."""
        self._waiting.clear()
        with ExitStack() as stack:
            for worker in self._alive:
                worker.dismiss()
                stack.callback(self.retire, worker)

    def stock(self, hosts: list[Host], rounds: int) -> None:
        """Have a worker ready for each host, and start those of some further rounds with them."""
        wave = min(usable_cpus(), WAVE)
        each = min(wave, rounds, max(1, 2 * wave // max(1, len(hosts))))
        lacking = [host for host in hosts[: 2 * WAVE] if not self._waiting[host]]
        self._start([host for host in lacking for _ in range(each)])

    def take(self, host: Host) -> Worker:
        """A fresh worker. If it could not start, its `answer` is a Failure."""
        if not self._waiting[host]:
            self._start([host])
        return self._waiting[host].pop(0)

    def retire(self, worker: Worker) -> None:
        """End a worker that was taken."""
        worker.close()
        self._alive.discard(worker)

    def call(self, host: Host, call: Call, timeout: float) -> Any:
        """One call in a worker of its own."""
        return dict(self.map(host, [(0, call)], timeout, 1))[0]

    def map(
        self, host: Host, calls: Iterable[tuple[K, Call]], timeout: float, width: int
    ) -> Iterator[tuple[K, Any]]:
        """Spread untimed calls over `width` workers, and yield answers by key as they come."""
        pending = list(calls)[::-1]
        self._start([host] * (min(width, len(pending)) - len(self._waiting[host])))
        busy: dict[Worker, K] = {}
        idle: list[Worker] = []
        try:
            while pending or busy:
                while pending and len(busy) < width:
                    key, call = pending.pop()
                    worker = idle.pop() if idle else self.take(host)
                    if usable(worker):
                        busy[worker] = key
                        worker.send(call, timeout)
                    else:
                        self.retire(worker)
                        yield key, worker.answer
                if busy:
                    worker = first_to_answer(list(busy))
                    key = busy.pop(worker)
                    (idle.append if usable(worker) else self.retire)(worker)
                    yield key, worker.answer
        finally:
            for worker in (*busy, *idle):
                self.retire(worker)

    def _start(self, hosts: list[Host]) -> None:
        starting = []
        for host in hosts:
            worker = Worker(host)
            self._alive.add(worker)
            self._waiting[host].append(worker)
            path = None if host.python else [*_extra_path(host), *sys.path]
            settings = (path, host.cpus, host.niceness, host.device, str(self.scratch))
            worker.send(Call("microbench.worker.serve:configure", settings), START_SECONDS)
            starting.append(worker)
        while starting:
            starting.remove(worker := first_to_answer(starting))
            if isinstance(worker.answer, Failure):
                worker.answer = Failure(worker.answer.status, worker.answer.reason)
            else:
                self.warnings += [text for text in worker.answer if text not in self.warnings]


def usable(worker: Worker) -> bool:
    """Whether a worker can be trusted with another call."""
    return not isinstance(worker.answer, Failure) or worker.answer.harmless


def _extra_path(host: Host) -> list[str]:
    return [entry for entry in dict(host.env).get("PYTHONPATH", "").split(":") if entry]
