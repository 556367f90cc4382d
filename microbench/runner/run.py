"""The pipeline: jobs, cases, rounds, figures, file."""

import random
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from microbench.analysis import sweeps
from microbench.analysis.figures import conclude
from microbench.errors import InputError
from microbench.fixture.sources import digest
from microbench.jobs.base import Bench, Job
from microbench.plan.numbers import MAX_CASES
from microbench.plan.options import Options
from microbench.plan.planned import Planned
from microbench.result.files import check_writable
from microbench.result.model import Result
from microbench.runner.facts import environment, own_options
from microbench.runner.resuming import carry_over, earlier_run
from microbench.runner.saving import finish_saving, start_journal
from microbench.scheduler.session import Listener, Session
from microbench.scheduler.stopping import until_precise


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a run. `result` holds what had been measured, and has been saved."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result = result


@dataclass
class Run:
    """Jobs that are measured together, interleaved. A subclass stops or concludes differently."""

    jobs: Sequence[Job]
    options: Options

    def check(self, plans: list[Planned]) -> None:
        """Refuse planned cases that don't suit this kind of run."""

    def measure(self, session: Session, plans: list[Planned]) -> None:
        """Run the rounds."""
        until_precise(session, plans, self.options)

    def conclude(self, result: Result, plans: list[Planned]) -> None:
        """Add what the cases show together."""
        result.fits = list(sweeps.fits(plans))
        result.rankings = list(sweeps.rankings(plans))


def execute(run: Run, bench: Bench, command: str, listener: Listener | None = None) -> Result:
    """Carry out a run. `command` is how the user asked for it."""
    options, start = run.options, monotonic()
    if options.json:
        check_writable(options.json)
    earlier = earlier_run(options.json) if options.json and options.resume else None
    seeds = (options.seed, earlier and earlier.environment.get("seed"), _random_seed())
    bench.seed = next(seed for seed in seeds if isinstance(seed, int))

    planned = _plan(run, bench)
    plans = [plan for _, own in planned for plan in own]
    run.check(plans)
    result = Result(cases=[plan.case for plan in plans])
    result.environment = environment(options, bench, plans, command)
    session = Session(bench.pool, bench.seed, bench.registry.observers(), listener or _ignore)
    if earlier:
        carry_over(earlier, result)
        session.rounds = max((p.round + 1 for c in result.cases for p in c.processes), default=0)

    try:
        for job, own in planned:
            with job.blamed():
                job.prepare(session, own)
        if options.json:
            session.journal = start_journal(options.json, result, resumed=bool(earlier))
        run.measure(session, plans)
    except KeyboardInterrupt:
        result.interrupted = True
    bench.pool.retire_all()

    _conclude(run, planned, result)
    result.warnings[:0] = bench.registry.problems + bench.pool.warnings
    result.environment["seconds"] = round(monotonic() - start, 3)
    if options.json and session.journal:
        finish_saving(options.json, result, replace=any(case.processes for case in result.cases))
    if result.interrupted:
        raise Interrupted(result)
    if session.bad_input and not any(case.processes for case in result.cases):
        raise InputError(session.bad_input)
    return result


def _plan(run: Run, bench: Bench) -> list[tuple[Job, list[Planned]]]:
    planned, total = [], 0
    for job in run.jobs:
        with job.blamed():
            planned.append((job, job.plan(bench)))
        if job.suite_file:
            bench.sources[str(job.suite_file)] = digest(job.suite_file)
        for plan in planned[-1][1]:
            plan.case.side, plan.case.threshold = job.side, job.threshold
            plan.case.name = f"{job.side}: {plan.case.name}" if job.side else plan.case.name
        if (total := total + len(planned[-1][1])) > MAX_CASES:
            raise InputError(f"The run has more than {MAX_CASES:,} cases, which is the limit.")
    if run.options.json and str(Path(run.options.json).resolve()) in bench.sources:
        raise InputError(f"--json {run.options.json} would overwrite an input of this run.")
    return planned


def _conclude(run: Run, planned: list[tuple[Job, list[Planned]]], result: Result) -> None:
    owners = [(job, plan) for job, own in planned for plan in own]
    for case in result.cases:
        if result.interrupted and case.status == "ok":
            case.stopped = case.stopped or "interrupted"
        conclude(case)
        result.environment["sources"] |= case.sources
    result.environment["builds"] = list(dict.fromkeys(b for c in result.cases for b in c.builds))
    for job, own in planned:
        job.finish(own)
    run.conclude(result, [plan for _, plan in owners])
    for ranking in result.rankings:
        job, plan = owners[ranking.cases[0]]
        if words := job.command(plan):
            ranking.command = shlex.join(["microbench", *words, *own_options(plan)])


def _random_seed() -> int:
    return random.SystemRandom().getrandbits(31)


def _ignore(title: str, share: float) -> None:
    pass
