"""The pipeline: jobs, cases, rounds, figures, file."""

import random
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from microbench.analysis import sweeps
from microbench.analysis.figures import conclude
from microbench.engine.earlier import EarlierRuns
from microbench.engine.facts import Invocation, environment, own_words
from microbench.engine.job import Job
from microbench.engine.resuming import carry_over, run_to_resume
from microbench.engine.saving import Unfinished, claimed, finish_saving, start_journal
from microbench.engine.session import Session
from microbench.engine.stopping import until_precise
from microbench.engine.workspace import Workspace, open_workspace
from microbench.errors import InputError, RunSpoiled
from microbench.output.wording import put_in_words
from microbench.plan.options import Options
from microbench.plan.planned import PlannedCase
from microbench.result.model import Result

_SEED_BITS = 31
"""A drawn seed suits every generator, and JavaScript reads it back exactly."""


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

    def check(self, session: Session) -> None:
        """Refuse planned cases that don't suit this kind of run."""

    def groups(self, plans: list[PlannedCase]) -> Iterable[Iterable[PlannedCase]]:
        """The sets of cases that will be compared, ranked or fitted, and so must be alike."""
        return sweeps.groups(plans)

    def measure(self, session: Session) -> None:
        """Run the rounds."""
        until_precise(session, session.plans, self.options)

    def conclude(self, result: Result, plans: list[PlannedCase]) -> None:
        """Add what the cases show together."""
        result.fits = list(sweeps.fits(plans))
        result.rankings = list(sweeps.rankings(plans))


def execute(run: Run, call: Invocation) -> Result:
    """Carry out a run. `call` is how Python asked for it, which a command line overrides."""
    with open_workspace() as workspace, claimed(run.options.json):
        return _execute(run, workspace, call)


def _execute(run: Run, workspace: Workspace, call: Invocation) -> Result:
    options, start = run.options, monotonic()
    resumed = run_to_resume(options)
    drawn = random.SystemRandom().getrandbits(_SEED_BITS)
    seeds = (options.seed, resumed and resumed.environment.get("seed"), drawn)
    workspace.seed = next(seed for seed in seeds if isinstance(seed, int))

    session = _plan(run, workspace)
    result, spoiled = session.result, None
    result.environment = environment(options, workspace, session.plans, call)
    session.earlier = EarlierRuns(session) if options.earlier_runs else None
    if resumed:
        carry_over(resumed, session)
    try:
        _prepare(run, session)
        if options.json:
            session.journal = start_journal(options.json, result, resumed=bool(resumed))
        run.measure(session)
    except KeyboardInterrupt:
        result.interrupted = True
    except RunSpoiled as error:
        result.interrupted, spoiled = True, error
    workspace.pool.retire_all()

    _conclude(run, session)
    result.warnings[:0] = [*workspace.registry.problems, *workspace.pool.warnings]
    result.environment["seconds"] = round(monotonic() - start, 3)
    if options.json and session.journal:
        finish_saving(options.json, result)
    if spoiled:
        raise Unfinished(str(spoiled), result)
    if result.interrupted:
        raise Interrupted(result)
    if session.bad_input and not any(case.processes for case in result.cases):
        raise InputError(session.bad_input)
    return result


def _prepare(run: Run, session: Session) -> None:
    for job in run.jobs:
        try:
            with job.named_in_errors():
                job.prepare(session, session.plans_of(job))
        except InputError:
            session.workspace.pool.check_room()
            raise


def _plan(run: Run, workspace: Workspace) -> Session:
    session = Session(workspace, run.jobs, run.groups)
    session.observers = workspace.registry.observers() if run.options.observers else {}
    for job in run.jobs:
        sources, workspace.sources, known = workspace.sources, {}, len(workspace.settings)
        with job.named_in_errors():
            session.enrol(job, job.plan(workspace))
        session.inputs[id(job)] = sorted(workspace.sources.values()), workspace.settings[known:]
        workspace.sources = sources | workspace.sources
    if run.options.json and str(Path(run.options.json).resolve()) in workspace.sources:
        raise InputError(f"--json {run.options.json} would overwrite an input of this run.")
    run.check(session)
    return session


def _conclude(run: Run, session: Session) -> None:
    result, plans = session.result, session.plans
    if session.earlier:
        session.earlier.recall([plan for plan in plans if plan.case.processes])
    for case in result.cases:
        if result.interrupted and case.status == "ok":
            case.stopped = case.stopped or "interrupted"
        conclude(case)
        result.environment["sources"] |= case.sources
    result.environment["builds"] = list(dict.fromkeys(b for c in result.cases for b in c.builds))
    if session.earlier and not result.interrupted:
        session.earlier.add(plans)
    for job in run.jobs:
        job.finish(session.plans_of(job))
    run.conclude(result, plans)
    for ranking in result.rankings:
        best = plans[ranking.cases[0]]
        if words := session.owners[best].command(best):
            ranking.command = shlex.join(
                ["microbench", *words, *own_words(best, session.workspace.secrets)]
            )
    put_in_words(result)
