"""Shares under way: sending them, following their journals, and moving those that are lost."""

import pickle
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic, sleep
from typing import Any

from distributed import Client, Queue

from microbench.engine.cluster import task
from microbench.engine.cluster.machines import Machine
from microbench.engine.cluster.measuring import Answer, Order
from microbench.errors import MicrobenchError
from microbench.result import journal
from microbench.result.files import decode, encode, write_output
from microbench.result.model import Result

_POLL_SECONDS, _STOP_SECONDS = 0.05, 12


@dataclass(eq=False)
class Assignment:
    """One share, and the machines that may measure it, the present one first."""

    order: Order
    machines: list[Machine]
    result: Result | None = None
    """Once it has finished."""
    future: Any = None
    worker: str = ""
    journal: Path | None = None
    """Of its latest try that has sent any."""
    sender: str = ""
    """The machine that that came from."""
    stranded: bool = False
    """All the machines that could measure it are lost."""

    def so_far(self) -> Result | None:
        """Its result, or what its journal holds."""
        if self.result or not self.journal:
            return self.result
        return _stamped(journal.replay(self.journal), self.sender)


@dataclass
class Dispatcher:
    """Dask does the scheduling and the transport. This only pins each share to a machine."""

    client: Client
    scratch: Path
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._queue = Queue(f"microbench-{uuid.uuid4().hex}", self.client)
        self._running: dict[str, Assignment] = {}
        """By the key of each task that has not said that it has ended."""
        self._written: dict[str, bytes] = {}

    def complete(self, assignments: Sequence[Assignment], on_news: Callable[[], None]) -> None:
        """Measure some shares. Whatever happens, none is still running afterwards."""
        try:
            for each in assignments:
                self._send(each, self.client.nthreads())
            while waiting := [each for each in assignments if not (each.result or each.stranded)]:
                sleep(_POLL_SECONDS)
                alive, news = self.client.nthreads(), self._receive()
                for each in waiting:
                    if each.future.status == "finished" and each.worker in alive:
                        self._finish(each)
                    elif each.future.status == "error" and each.worker in alive:
                        raise MicrobenchError(
                            f"{each.machines[0].name}: {each.future.exception()!r}"
                        )
                    elif each.worker not in alive or each.future.status == "cancelled":
                        self._move(each, alive)
                if news:
                    on_news()
        finally:
            self._stop(assignments)
        if lost := sorted({each.machines[0].name for each in assignments if each.stranded}):
            raise MicrobenchError(f"No other machine can go on for the lost {', '.join(lost)}.")

    def close(self) -> None:
        """Free what the scheduler holds for this run."""
        with suppress(OSError):
            self._queue.close()

    def _send(self, each: Assignment, alive: dict[str, int]) -> None:
        while not (workers := [w for w in each.machines[0].workers if w in alive]):
            if len(each.machines) == 1:
                each.stranded = True
                return
            del each.machines[0]
        each.worker, key = workers[0], each.machines[0].key
        order = self.client.scatter(pickle.dumps(each.order), workers=[each.worker], hash=False)
        each.future = self.client.submit(
            task.measure, order, key, self._queue.name, workers=[each.worker], pure=False
        )
        self._running[each.future.key] = each

    def _receive(self) -> bool:
        messages = self._queue.get(batch=True)
        for key, lines in messages:
            if lines is None:
                self._running.pop(key, None)
            elif each := self._running.get(key):
                each.journal, each.sender = (
                    self.scratch / f"{key}{journal.SUFFIX}",
                    each.machines[0].name,
                )
                with each.journal.open("ab") as file:
                    file.write(lines)
        return bool(messages)

    def _finish(self, each: Assignment) -> None:
        answer: Answer = pickle.loads(each.future.result())
        if answer.error:
            raise type(answer.error)(f"On {each.machines[0].name}: {answer.error}")
        for text in answer.outputs.keys() & each.order.bundle.texts:
            path, data = Path(text), answer.outputs[text]
            if self._written.setdefault(text, data) != data:
                path = path.with_name(f"{path.stem}.{each.machines[0].name}{path.suffix}")
                self.warnings.append(f"Several machines wrote {text}, so one's is {path}.")
            write_output(path, data)
        each.result = _stamped(decode(answer.result or b"", Result), each.machines[0].name)

    def _move(self, each: Assignment, alive: dict[str, int]) -> None:
        self._running.pop(each.future.key, None)
        each.future.cancel()
        lost = each.machines[0]
        lost.workers = [worker for worker in lost.workers if worker != each.worker]
        if measured := each.so_far():
            each.order = replace(each.order, earlier=encode(measured))
        self._send(each, alive)
        if not each.stranded:
            self.warnings.append(
                f"A worker of {lost.name} was lost, and {each.machines[0].name} went on."
            )

    def _stop(self, assignments: Sequence[Assignment]) -> None:
        with suppress(OSError, TimeoutError):
            self.client.cancel(
                [each.future for each in assignments if each.future and not each.result]
            )
            deadline, alive = monotonic() + _STOP_SECONDS, self.client.nthreads()
            while monotonic() < deadline and any(
                not each.result and each.worker in alive for each in self._running.values()
            ):
                sleep(_POLL_SECONDS)
                self._receive()


def _stamped(result: Result, machine: str) -> Result:
    for process in (process for case in result.cases for process in case.processes):
        process.machine = process.machine or machine
    return result
