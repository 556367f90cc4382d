"""Supplies fresh workers, and makes sure that none is left behind."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self, TypeVar

from microbench.engine.template_stock import TemplateStock
from microbench.engine.templates import Need, Template, equip
from microbench.engine.worker import Worker, first_to_answer
from microbench.result.environment import usable_cpus
from microbench.worker.protocol import Call, Failure

K = TypeVar("K")
_WAVE = 6
"""The most workers that start at once, each holding some of a device's memory. Two waves then
cover ten rounds and the long look."""


class Pool:
    """Starts workers several at a time, since opening a device takes longer than measuring it.

    All of them are ready, and asleep, before any is handed out to time something.
    """

    def __init__(self, scratch: Path) -> None:
        self.warnings: dict[str, None] = {}
        self.scratch, self._stock = scratch, TemplateStock(self.warnings)
        self._rounds_after = 0
        self._one_at_a_time = False
        self._expected: Sequence[Need] = ()
        self._pending: deque[Need] = deque()
        self._uses_left: Counter[object] = Counter()
        self._hopeless: dict[Need, Failure] = {}
        self._ready: dict[tuple[int, Need], list[Worker]] = defaultdict(list)
        self._workers: dict[Worker, Template] = {}
        self._spare: dict[object, list[Worker]] = defaultdict(list)
        """By host and kind: workers that have opened a device, and run nothing of a user's."""
        self._aside: dict[object, list[Worker]] | None = None

    @property
    def _round(self) -> int:
        return self._stock.round

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.retire_all()

    def begin_round(self, needs: Sequence[Need], rounds_after: int, reuse: bool) -> None:
        """Learn which workers will be taken, in order, and how many rounds like it may follow.

        With `reuse`, a template whose import was slow serves several rounds.
        """
        self._expected, self._pending = needs, deque(needs)
        self._uses_left = Counter(need.kind for need in needs)
        self._rounds_after, self._stock.reuse = rounds_after, reuse

    def end_round(self) -> None:
        """End whatever was started for this round and is still there."""
        self._retire_ready([key for key in self._ready if key[0] == self._round])
        self._stock.next_round()
        self._close_unused()
        self.begin_round((), 0, self._stock.reuse)
        self._hopeless = {}

    def take(self, need: Need) -> Worker | Failure:
        """A fresh worker. One that fails to start is replaced; the last try does not fork."""
        if expected := bool(self._pending) and self._pending[0] == need:
            self._uses_left[self._pending.popleft().kind] -= 1
        if need in self._hopeless:
            return self._hopeless[need]
        if need.in_driver and (spare := self._spare[need.host, need.kind]):
            return spare.pop()
        for attempt, asked in enumerate((need, need, replace(need, may_fork=False))):
            if not (ready := self._ready[self._round, asked]):
                ahead = self._ahead(need) if expected and not attempt else ()
                self._start([(self._round, asked), *ahead])
            if (worker := ready.pop(0)).usable:
                if asked != need:
                    self._avoid_forking(need)
                if expected and not self._uses_left[need.kind]:
                    self._stock.release(need)
                    self._close_unused()
                return worker
            failure: Failure = worker.answer
            self._stock.drop(need)
            self.retire(worker)
            self.make_room()
        self._hopeless[need] = failure
        return failure

    def make_room(self) -> bool:
        """End the waiting workers that hold a user's module, and start none early from now on.

        Each may have filled a device's memory with a copy of the data. True if there were any.
        """
        holding = [
            key
            for key, workers in self._ready.items()
            if key[1].target and any(not self._workers[each].is_whole for each in workers)
        ]
        self._retire_ready(holding)
        self._one_at_a_time |= bool(holding)
        return bool(holding)

    def import_output(self, worker: Worker) -> str:
        """What the fixture's import printed before this worker was forked."""
        return self._workers[worker].output

    def retire(self, worker: Worker) -> None:
        """End a worker that was taken."""
        worker.close()
        self._workers.pop(worker, None)
        self._close_unused()

    @contextmanager
    def keeping_workers(self) -> Iterator[None]:
        """Inside this block, workers that are set aside wait to be used again."""
        aside: dict[object, list[Worker]] = defaultdict(list)
        self._aside = aside
        yield
        self._aside = None
        workers = [worker for each in aside.values() for worker in each]
        for worker in workers:
            worker.dismiss()  # They all close their devices at once.
        for worker in workers:
            self.retire(worker)

    def set_aside(self, purpose: object, worker: Worker) -> None:
        """Keep a worker for the same purpose, inside `keeping_workers`; end it otherwise."""
        if self._aside is None:
            self.retire(worker)
        else:
            self._aside[purpose].append(worker)

    def take_back(self, purpose: object) -> list[Worker]:
        """The workers that were set aside for a purpose."""
        return (self._aside or {}).pop(purpose, [])

    def retire_all(self) -> None:
        """End every worker, even if ending one is interrupted."""
        self._aside = None
        with ExitStack() as stack:
            for template in self._stock.take_all():
                stack.callback(template.close)
            for worker in self._workers:
                stack.callback(worker.close)
                worker.dismiss()
            for collection in (self._ready, self._spare, self._workers):
                collection.clear()

    def ask_template(self, need: Need, call: Call) -> Any:
        """Import a fixture, and call something that changes nothing. Round 1 reuses the import."""
        (template,) = self._stock.provide([(self._round, need)], judge=False)
        answer = template.with_module().call(call, need.timeout)
        if not (template.imported and template.imported.forkable):
            self._avoid_forking(need)
        elif isinstance(answer, Failure) or self._stock.overfull:
            self._stock.drop(need)
        self._close_unused()
        return answer

    def map(
        self,
        need: Need,
        calls: Iterable[tuple[K, Call]],
        timeout: float,
        width: int,
        clean: bool = False,
    ) -> Iterator[tuple[K, Any]]:
        """Spread untimed calls over `width` workers, and yield answers by key as they come.

        After `clean` calls, the workers are still fit to time work that is done in their driver.
        """
        pending = list(calls)[::-1]
        purpose = need, frozenset(call.function for _, call in pending)
        idle = self._spare.pop((need.host, need.kind), []) if clean else self.take_back(purpose)
        extra = clean and not idle and width > 2  # To do the timing while the rest stay at hand.
        self._start([(self._round, need)] * (min(width, len(pending)) - len(idle) + extra))
        busy: dict[Worker, K] = {}
        try:
            while pending or busy:
                while pending and len(busy) < width:
                    key, call = pending.pop()
                    if isinstance(worker := idle.pop() if idle else self.take(need), Failure):
                        yield key, worker
                    else:
                        busy[worker] = key
                        worker.send(call, timeout)
                if busy:
                    worker = first_to_answer(list(busy))
                    key = busy.pop(worker)
                    (idle.append if worker.usable else self.retire)(worker)
                    yield key, worker.answer
        finally:
            for worker in (*idle, *busy, *self._ready.pop((self._round, need), ())):
                if worker in busy or not worker.usable:
                    self.retire(worker)
                elif clean:
                    self._spare[need.host, need.kind].append(worker)
                else:
                    self.set_aside(purpose, worker)

    def _ahead(self, now: Need) -> list[tuple[int, Need]]:
        """The next workers that are slow to start, to be started together with this one."""
        if self._one_at_a_time or self._is_quick(self._round, now):
            return []
        later = range(self._round + 1, self._round + 1 + min(self._rounds_after, _WAVE))
        upcoming = chain(
            ((self._round, need) for need in self._pending),
            ((number, need) for number in later for need in self._expected),
        )
        ready = Counter({key: len(workers) for key, workers in self._ready.items()})
        covered = {(self._round, now.kind)}

        def wanted(number: int, need: Need) -> bool:
            ready[number, need] -= 1
            template = self._stock.existing(number, need)
            shared = (number, need.kind) in covered and self._stock.forks(need)
            shared &= not need.host.device and (not template or template.is_whole)
            covered.add((number, need.kind))
            return ready[number, need] < 0 and not (shared or self._is_quick(number, need))

        wave = min(usable_cpus(), _WAVE)
        return list(islice((each for each in upcoming if wanted(*each)), wave - 1))

    def _is_quick(self, number: int, need: Need) -> bool:
        template = self._stock.existing(number, need) if self._stock.forks(need) else None
        return bool(template and template.is_whole) and not need.host.device

    def _start(self, wanted: list[tuple[int, Need]]) -> None:
        started = []
        for (number, need), template in zip(wanted, self._stock.provide(wanted), strict=True):
            self._workers[worker := template.fork()] = template
            self._ready[number, need].append(worker)
            started.append((worker, replace(need, may_fork=template.is_whole)))
        equip(started, self.scratch)

    def _avoid_forking(self, need: Need) -> None:
        self._retire_ready([key for key in self._ready if key[1].kind == need.kind])
        self._stock.avoid_forking(need)

    def _retire_ready(self, keys: list[tuple[int, Need]]) -> None:
        for key in keys:
            for worker in self._ready.pop(key):
                self.retire(worker)

    def _close_unused(self) -> None:
        self._stock.close_unused(self._workers.values())
