"""Rounds: fresh workers visit the cases in a shuffled order, one thing at a time."""

import random
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from microbench.plan.host import Host
from microbench.plan.planned import Planned
from microbench.result.journal import Journal
from microbench.result.model import Case, Process
from microbench.scheduler.pool import Pool, usable
from microbench.scheduler.worker import Worker, last_lines
from microbench.worker.protocol import Call, Failure, Visit, Visited

Listener = Callable[[str, float], None]
"""Hears of progress between visits: what is going on, and the share of it that is done."""

_SLOW_NANOSECONDS = 0.25e9
_PRINTED = "It printed output, which ended: "


@dataclass
class Session:
    """Measures planned cases and writes what it learns into them."""

    pool: Pool
    seed: int
    observers: tuple[str, ...]
    listener: Listener
    journal: Journal | None = None
    rounds: int = 0
    bad_input: str | None = None
    """The latest complaint that a fixture made about its input."""

    def round(self, plans: list[Planned], seconds: float, done: int = 0, expected: int = 1) -> None:
        """Visit each case once, as the round after `done` of about `expected`."""
        shuffle = random.Random(f"{self.seed}/{self.rounds}").shuffle
        groups: dict[tuple[Host, Planned | None], list[Planned]] = defaultdict(list)
        for plan in plans:
            groups[plan.host, plan if plan.suspect else None].append(plan)
        order = list(groups.items())
        shuffle(order)
        visited = 0
        self.pool.stock(list(dict.fromkeys(host for (host, _), _ in order)), expected - done)
        for (host, _), group in order:
            shuffle(group)
            worker = None
            for plan in group:
                worker = worker or self.pool.take(host)
                if not self._visit(worker, plan, seconds):
                    worker = None
                visited += 1
                self.listener(f"Round {self.rounds + 1}", (done + visited / len(plans)) / expected)
            if worker:
                self.pool.retire(worker)
        self.rounds += 1

    def trial(self, plan: Planned, payload: Any) -> Call:
        """A call that runs a case for one iteration, with some payload."""
        once = replace(self._request(plan, 0), payload=payload, iterations=1, warmup=0, batch=1)
        return _call(replace(once, observers=()))

    def try_once(self, plan: Planned, payload: Any) -> Failure | None:
        """Run a `trial` in a fresh worker, and keep no samples."""
        answer = self.pool.call(plan.host, self.trial(plan, payload), plan.options.timeout)
        return answer if isinstance(answer, Failure) else None

    def fail(self, case: Case, failure: Failure) -> None:
        """End a case. It keeps its earlier samples, unless its answer was wrong."""
        case.status, case.reason = failure.status, failure.reason
        if failure.bad_input:
            self.bad_input = failure.reason
        if failure.status == "wrong":
            case.processes = []
        self.record(case)

    def record(self, case: Case, *new: Process) -> None:
        """Put a change to a case on the disk."""
        if self.journal:
            self.journal.record(case, list(new))

    def _visit(self, worker: Worker, plan: Planned, seconds: float) -> bool:
        """Visit a case. Returns whether the worker can go on; if not, it has been retired."""
        if usable(worker):
            worker.visits += 1
            worker.call(_call(self._request(plan, seconds)), plan.options.timeout)
        answer = worker.answer
        if isinstance(answer, Visited):
            self._keep(plan.case, answer, worker)
        elif answer.harmless or worker.visits <= 1:
            self.fail(plan.case, answer)
        if usable(worker):
            return True
        self.pool.retire(worker)
        if worker.visits > 1:
            self._confirm(plan, seconds, answer)
        return False

    def _confirm(self, plan: Planned, seconds: float, first: Failure) -> None:
        """An earlier case may have corrupted the worker, so try this alone before blaming it."""
        plan.suspect = True
        worker = self.pool.take(plan.host)
        if self._visit(worker, plan, seconds):
            self.pool.retire(worker)
        if plan.case.status == "ok":
            plan.case.warn(
                f"It went wrong once after other cases ({first.reason.splitlines()[0]}), but not "
                "alone. It has an intermittent fault, or another case corrupts the process."
            )

    def _request(self, plan: Planned, seconds: float) -> Visit:
        case, options = plan.case, plan.options
        warmup = 0 if plan.screening else options.warmup
        if warmup is None and case.processes:
            # Detection costs a second iteration, which for slow work is most of the visit.
            latest = case.processes[-1]
            if latest.warmup <= 2 and latest.samples["host"][0] > _SLOW_NANOSECONDS:
                warmup = 1
        return Visit(
            target=plan.target,
            fixture=case.fixture,
            params=case.params,
            payload=plan.payload,
            seed=self.seed,
            first=not case.processes,
            seconds=seconds,
            iterations=options.iterations,
            warmup=warmup,
            batch=case.batch if case.processes else options.batch,
            observers=self.observers,
        )

    def _keep(self, case: Case, visited: Visited, worker: Worker) -> None:
        process = Process({}, self.rounds, worker.pid, visited.warmup, observed=visited.observed)
        for metric, readings in visited.samples.items():
            samples = np.frombuffer(readings, dtype=np.float64)
            process.samples[metric] = samples[np.isfinite(samples)]
            if discarded := len(samples) - len(process.samples[metric]):
                process.discarded[metric] = discarded
        remarks = visited.remarks
        if not case.processes:
            case.batch, case.work = visited.batch, remarks.work
            case.notes = list(dict.fromkeys(case.notes + remarks.notes))
            case.attachments = remarks.attachments
            case.builds, case.sources = remarks.builds, remarks.sources
            if worker.output:
                case.warn(_PRINTED + last_lines(worker.output))
        if not case.processes and not len(process.samples.get(case.ranked_on, ())):
            case.ranked_on = "host"
        for warning in remarks.warnings:
            case.warn(warning)
        case.processes.append(process)
        self.record(case, process)


def _call(request: Visit) -> Call:
    return Call("microbench.worker.visit:visit", (request,))
