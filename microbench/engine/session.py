"""A run under way: it asks for rounds, and writes their outcomes into the cases and the journal."""

import random
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from microbench.engine import alike, extra_passes
from microbench.engine.job import Job
from microbench.engine.outcomes import keep, keep_device
from microbench.engine.round import Outcome, Request, Task, run_round
from microbench.engine.templates import Need
from microbench.engine.watching import check_sources, check_surroundings
from microbench.engine.worker import START_SECONDS
from microbench.engine.workspace import Workspace
from microbench.errors import InputError
from microbench.fixture.parameters import Value
from microbench.plan.numbers import MAX_CASES
from microbench.plan.planned import PlannedCase, live
from microbench.result.journal import Journal
from microbench.result.model import Case, Process, Result
from microbench.worker.protocol import Call, Failure, Measurement, Visit

if TYPE_CHECKING:
    from microbench.engine.earlier import EarlierRuns
    from microbench.engine.searching import Search

_SLOW_NANOSECONDS = 0.25e9
"""For an iteration this long, detecting the warm-up again would double the visit."""
_ROUGH_SECONDS = 0.002
"""A few launches of a typical kernel, and about what the visit around them costs."""
_ROUGH_WITH_WARM_UP = 5
"""Work that has to warm up first gets so many times as long."""
_GOLDEN_RATIO = 0.618
"""Its multiples spread evenly between whole numbers."""


@dataclass
class Session:
    """Measures planned cases. More can be added at any time."""

    workspace: Workspace
    jobs: Sequence[Job]
    groups_of: Callable[[list[PlannedCase]], Iterable[Iterable[PlannedCase]]]
    """The sets of cases that will be compared, ranked or fitted."""
    result: Result = field(default_factory=lambda: Result(cases=[]))
    owners: dict[PlannedCase, Job] = field(default_factory=dict)
    """Every case, in the result's order, with its job."""
    partners: dict[PlannedCase, PlannedCase] = field(default_factory=dict)
    """Cases that are visited next to another, so that both meet the machine in the same state."""
    observers: dict[str, str] = field(default_factory=dict)
    memory: bool = False
    energy: bool = False
    check_modules: Callable[[PlannedCase, dict[str, str]], None] | None = None
    """Where set, it is told which modules each case's first visit imported, and from where."""
    reuse_imports: bool = True
    journal: Journal | None = None
    elsewhere: int = 0
    """How many of the run's cases other machines measure."""
    rounds: int = 0
    bad_input: str | None = None
    """The latest complaint that a fixture made about its input."""
    _by_job: dict[int, list[PlannedCase]] = field(default_factory=lambda: defaultdict(list))
    inputs: dict[int, object] = field(default_factory=dict)
    """The hashes and settings that each job depends on, by the job's id."""
    earlier: "EarlierRuns | None" = None
    stage: tuple[str, float] | None = None
    """Where set, progress shows this title and share in place of each step's own."""
    _seconds: float = 0
    _groups: list[list[PlannedCase]] | None = None

    @property
    def plans(self) -> list[PlannedCase]:
        """Every case so far."""
        return list(self.owners)

    @property
    def searches(self) -> list["Search"]:
        """Those of every job."""
        return [search for job in self.jobs for search in job.searches]

    def progress(self, title: str, share: float) -> None:
        """Tell the listener what is going on."""
        self.workspace.progress(*self.stage or (title, share))

    def plans_of(self, job: Job) -> list[PlannedCase]:
        """The cases of one job."""
        return list(self._by_job[id(job)])

    def inputs_of(self, plan: PlannedCase) -> object:
        """What a case depends on besides its parameters."""
        return self.inputs[id(self.owners[plan])]

    def group_of(self, plan: PlannedCase) -> list[PlannedCase]:
        """A case, and those that it is compared, ranked or fitted with."""
        return next((group for group in self._groups or () if plan in group), [plan])

    def enrol(self, job: Job, plans: list[PlannedCase]) -> None:
        """Make planned cases part of the run."""
        if len(self.owners) + len(plans) > MAX_CASES:
            raise InputError(f"The run has more than {MAX_CASES:,} cases, which is the limit.")
        for plan in plans:
            case, self.owners[plan] = plan.case, job
            if device := plan.host.device:
                case.driver = f"{device.platform} {device.driver}"
            case.side, case.threshold = job.side, job.threshold
            case.name = f"{job.side}: {case.name}" if job.side else case.name
            self.result.cases.append(case)
            self.record(case)
        self._by_job[id(job)] += plans
        self._groups = None

    def keep(self, kept: Collection[PlannedCase]) -> None:
        """Drop all other cases, before any is visited."""
        self.owners = {plan: job for plan, job in self.owners.items() if plan in kept}
        self.result.cases = [plan.case for plan in self.owners]
        for plans in self._by_job.values():
            plans[:] = [plan for plan in plans if plan in kept]

    def add(self, job: Job, points: Iterable[Mapping[str, Value]]) -> list[PlannedCase]:
        """A job's case at each of some parameter values, added and prepared unless it is there.

        So a resumed run that asks for the same points again gets them with their samples.
        """
        known = {repr(plan.case.params): plan for plan in self.plans_of(job)}
        before, number = len(known), [each is job for each in self.jobs].index(True)
        with job.named_in_errors():
            asked = (job.plan_case(self.workspace, point) for point in points)
            plans = [known.setdefault(repr(plan.case.params), plan) for plan in asked]
            new = list(known.values())[before:]
            for plan in new:
                plan.case.added_by = number
            self.enrol(job, new)
            job.prepare(self, new)
        return plans

    def round(
        self, plans: list[PlannedCase], seconds: float, done: int = 0, expected: int = 1
    ) -> None:
        """Visit each case for about `seconds`, as the round after `done` of about `expected`."""
        if self._groups is None:
            for group in self._find_groups():
                alike.agree_beforehand(group)
        plans, firsts = self._shuffled(plans), not all(plan.case.processes for plan in plans)
        visits, self._seconds = [self._visit(plan, seconds) for plan in plans], seconds
        for count, (plan, outcome) in enumerate(self._run(plans, visits, expected - done - 1), 1):
            if failure := keep(plan, outcome, self.rounds, self.workspace.secrets):
                self.fail(plan.case, failure)
            else:
                self.record(plan.case, plan.case.processes[-1])
            share = (done + count / len(plans)) / expected
            self.progress(f"Round {self.rounds + 1}", share)
        for group in self._find_groups() if firsts else ():  # A first visit may name its group.
            for plan in alike.agree(group, seconds):
                self.record(plan.case)
        extra_passes.after_round(
            self, [p for p in live(plans) if p.case.processes and not p.screening]
        )
        self.rounds += 1

    def rough_round(self, plans: list[PlannedCase]) -> None:
        """A short visit to each case, good only for telling the slow from the promising."""
        for plan in plans:
            plan.screening = True
        if plans:
            warm = all(plan.warm_from_setup for plan in plans)
            self.round(plans, _ROUGH_SECONDS * (1 if warm else _ROUGH_WITH_WARM_UP))
        for plan in plans:
            plan.screening = False

    def look(
        self, plans: list[PlannedCase], seconds: float
    ) -> Iterator[tuple[PlannedCase, Measurement | Failure]]:
        """Sample each case on the host's clock for a long time, and keep nothing."""
        visits = [
            replace(
                self._visit(plan, self._seconds),
                long_seconds=seconds,
                host_only=True,
                read_clocks=True,
            )
            for plan in plans
        ]
        for count, (plan, outcome) in enumerate(self._run(plans, visits, 0) if plans else (), 1):
            self.workspace.progress("Taking a long look", count / len(plans))
            yield plan, outcome.answer

    def revisit(
        self, plans: list[PlannedCase], changes: Callable[[PlannedCase], dict[str, Any]]
    ) -> Iterator[tuple[PlannedCase, Measurement]]:
        """Visit cases again with a changed request, and keep nothing. A failure ends a case."""
        plans = self._shuffled(plans)
        visits = [replace(self._visit(plan, self._seconds), **changes(plan)) for plan in plans]
        for plan, outcome in self._run(plans, visits, 0) if plans else ():
            if isinstance(outcome.answer, Failure):
                self.fail(plan.case, outcome.answer)
            else:
                yield plan, outcome.answer

    def trials(
        self, plans: list[PlannedCase], payloads: Iterable[Any], width: int = 1
    ) -> Iterator[tuple[PlannedCase, Failure | None]]:
        """Run cases of one host and target for one iteration, untimed, each with some payload."""
        once: dict[str, Any] = {"iterations": 1, "warmup": 0, "batch": 1}
        visits = (
            (plan, replace(self._visit(plan, 0), payload=payload, **once))
            for plan, payload in zip(plans, payloads, strict=True)
        )
        calls = [(plan, Call(plan.target.visitor, (visit,))) for plan, visit in visits]
        host, target, timeout = plans[0].host, plans[0].target, plans[0].options.timeout
        for plan, answer in self.workspace.call_each(host, target, calls, timeout, width):
            yield plan, answer if isinstance(answer, Failure) else None

    def fail(self, case: Case, failure: Failure) -> None:
        """End a case. It keeps its earlier samples, unless its answer was wrong."""
        if failure.status != "skipped":
            check_surroundings(self.workspace, case)
        case.status, case.reason = failure.status, self.workspace.secrets.text(failure.reason)
        if failure.bad_input:
            self.bad_input = case.reason
        if failure.status == "wrong":
            case.processes = []
        self.record(case)

    def record(self, case: Case, *new: Process) -> None:
        """Put a change to a case on the disk. `new` are its last processes, if they changed."""
        if self.journal:
            self.journal.record(case, list(new))

    def _find_groups(self) -> list[list[PlannedCase]]:
        self._groups = alike.merged(self.groups_of(self.plans))
        return self._groups

    def _shuffled(self, plans: list[PlannedCase]) -> list[PlannedCase]:
        """Partners stay together, as do cases of one import or process, which can then be ended."""
        draw = random.Random(f"{self.workspace.seed}/{self.rounds}").random
        places: dict[object, float] = defaultdict(draw)

        def place(plan: PlannedCase) -> tuple[float, ...]:
            leader = self.partners.get(plan, plan)
            origin = leader.host, leader.target.origin
            return places[origin], places[origin, leader.shares], places[leader], draw()

        return sorted(plans, key=place)

    def _run(
        self, plans: list[PlannedCase], visits: list[Visit], rounds_after: int
    ) -> Iterator[tuple[PlannedCase, Outcome]]:
        pairs = zip(plans, visits, strict=True)
        tasks = tuple(Task(_need(p), visit, p.options.timeout, p.shares) for p, visit in pairs)
        rough = all(plan.screening for plan in plans)
        request = Request(tasks, max(0, rounds_after), self.reuse_imports, rough)
        outcomes = run_round(self.workspace.pool, request)
        for plan, visit, outcome in zip(plans, visits, outcomes, strict=True):
            if changed := outcome.changed:
                plan.may_fork, plan.copy_pages = changed.may_fork, changed.copy_pages
            if isinstance(outcome.answer, Measurement):
                check_sources(self.workspace, plan.case, outcome.answer)
                keep_device(plan, visit, outcome.answer)
                if self.check_modules and outcome.answer.modules:
                    self.check_modules(plan, outcome.answer.modules)
            yield plan, outcome

    def _visit(self, plan: PlannedCase, seconds: float) -> Visit:
        case, options = plan.case, plan.options
        warmup = 0 if plan.screening and plan.warm_from_setup else options.warmup
        if warmup is None and case.processes:
            latest = case.processes[-1]
            if latest.warmup <= 2 and latest.samples["host"][0] > _SLOW_NANOSECONDS:
                warmup = 1
        batch = case.batch if case.processes else options.batch or plan.batch
        return Visit(
            target=plan.target,
            fixture=case.fixture,
            params=plan.params,
            payload=plan.payload,
            seed=self.workspace.seed,
            first=not case.processes,
            seconds=seconds,
            iterations=options.iterations,
            warmup=warmup,
            batch=batch or (None if plan.may_batch else 1),
            settle=case.settle,
            adopters=() if plan.off_device else self.workspace.registry.adopters,
            cold=options.cold,
            read_clocks=not (plan.screening or case.processes or case.clocks),
            memo=plan.memo,
            counted_calls=plan.counted_calls,
            copy_pages=plan.copy_pages,
            may_fork=plan.may_fork,
            list_modules=bool(self.check_modules) and not case.processes,
            # Of varying length, so that they do not all end at the same point between two pauses.
            long_seconds=case.long_visits * (1 + self.rounds * _GOLDEN_RATIO % 1 / 2),
        )


def _need(plan: PlannedCase) -> Need:
    in_driver = bool(plan.host.device) and plan.shares is not None
    timeout = max(plan.options.timeout, START_SECONDS)
    return Need(plan.host, plan.target, plan.may_fork, timeout, in_driver)
