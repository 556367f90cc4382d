"""A round: a function from a request to outcomes.

Both are plain data, and it knows nothing of cases, results or the journal. So it could run on
another machine.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from microbench.engine.in_process import visit_here
from microbench.engine.pool import Pool
from microbench.engine.templates import Need
from microbench.engine.worker import Worker, first_to_answer
from microbench.worker.protocol import Call, Failure, Measurement, Visit


@dataclass(frozen=True, slots=True)
class Task:
    """One visit, and where it is to happen."""

    need: Need
    visit: Visit
    timeout: float
    shares: Hashable = None
    """Tasks with the same host, module and value here use one process. None has its own."""

    @property
    def company(self) -> Hashable:
        """Equal for the tasks that one process can serve."""
        return self.need.host, self.need.kind, self.need.may_fork, self.shares


@dataclass(frozen=True)
class Request:
    """Visits to make in this order, one at a time."""

    tasks: tuple[Task, ...]
    rounds_after: int = 0
    """How many rounds like it may follow. Their workers can start with this one's."""
    reuse_imports: bool = True
    """Whether an interpreter whose imports were slow may serve several rounds."""
    rough: bool = False
    """Its times need not be independent of the last round's, so shared processes can go on."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """What came of a task."""

    answer: Measurement | Failure
    output: str = ""
    """What the fixture printed."""
    in_company: Failure | None = None
    """How it failed after others in a shared process, before `answer` was got alone."""
    changed: Visit | None = None
    """A plain fork did not do for it. This is the request that did."""


def run_round(pool: Pool, request: Request) -> Iterator[Outcome]:
    """An outcome for each task, as it finishes."""
    left = Counter(task.company for task in request.tasks if task.shares is not None)
    firsts: dict[Hashable, Need] = {}
    for index, task in enumerate(request.tasks):
        if task.need.may_fork or not task.need.is_held:
            firsts.setdefault(index if task.shares is None else task.company, task.need)
    shared = {key: w for key in left if request.rough for w in pool.take_back(key)}
    needs = [need for key, need in firsts.items() if key not in shared]
    pool.begin_round(needs, request.rounds_after, request.reuse_imports)
    for task in request.tasks:
        key = task.company
        left[key] -= 1
        if left[key] > 0:
            task = replace(task, visit=replace(task.visit, last=False))
        outcome, worker = _visit(pool, task, shared.pop(key, None))
        if worker and left[key] > 0:
            shared[key] = worker
        elif worker and request.rough and task.shares is not None:
            pool.set_aside(key, worker)
        elif worker:
            pool.retire(worker)
        yield outcome
    pool.end_round()


def _visit(
    pool: Pool, task: Task, used: Worker | None, again: bool = False
) -> tuple[Outcome, Worker | None]:
    """The outcome, and the worker if it can go on."""
    if task.need.is_held and not task.need.may_fork:
        answer, output = visit_here(task.visit)
        return Outcome(answer, output), None
    if isinstance(worker := used or pool.take(task.need), Failure):
        return Outcome(replace(worker, reason=f"no worker could be started: {worker.reason}")), None
    worker.send(Call(task.visit.target.visitor, (task.visit,)), task.timeout)
    if task.shares is None:
        worker.dismiss()  # It then exits on answering, with no need to be woken again.
    answer = first_to_answer([worker]).answer
    outcome = Outcome(answer, f"{pool.import_output(worker)}\n{worker.output}".strip())
    spoiled = answer.slowed_by_fork if isinstance(answer, Measurement) else answer.lacked_threads
    if spoiled and task.need.may_fork:
        pool.retire(worker)
        copy = isinstance(answer, Measurement) and not task.visit.copy_pages
        visit = replace(task.visit, copy_pages=copy, may_fork=copy, last=True)
        outcome, fresh = _visit(
            pool, Task(replace(task.need, may_fork=copy), visit, task.timeout), None
        )
        if fresh:
            pool.retire(fresh)
        return replace(outcome, changed=outcome.changed or visit), None
    if worker.was_stopped and not again:  # One of its samples may hold the whole pause.
        pool.retire(worker)
        return _visit(pool, task, None, again=True)
    if worker.usable and not (isinstance(answer, Measurement) and answer.must_exit):
        return outcome, worker
    pool.retire(worker)
    if worker.usable:
        return outcome, None
    if not (worker.began or again):  # It died while it waited, which is not this case's doing.
        return _visit(pool, task, None, again=True)
    if pool.make_room():
        return _visit(pool, task, None, again)
    if used:  # An earlier case may have corrupted the process, so this one is tried alone.
        outcome, alone = _visit(pool, task, None)
        return replace(outcome, in_company=answer), alone
    return outcome, None
