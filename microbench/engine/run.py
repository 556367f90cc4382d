"""The pipeline: jobs, cases, rounds, figures, file."""

import math
import random
import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, ClassVar

from microbench.analysis import sweeps
from microbench.analysis.figures import conclude
from microbench.engine import ceilings
from microbench.engine.earlier import EarlierRuns
from microbench.engine.extra_passes import save_profiles
from microbench.engine.facts import Invocation, environment, own_words
from microbench.engine.job import Job
from microbench.engine.resuming import carry_over, run_to_resume
from microbench.engine.saving import Unfinished, claimed, finish_saving, start_journal
from microbench.engine.scratch import check_room
from microbench.engine.screening import FEW, make_finalist, pick_finalists, races
from microbench.engine.session import Session
from microbench.engine.stopping import until_precise
from microbench.engine.workspace import Workspace, open_workspace
from microbench.errors import Incomparable, InputError, RunSpoiled
from microbench.output.wording import put_in_words
from microbench.plan.options import Options
from microbench.plan.planned import PlannedCase, live
from microbench.result.files import check_writable
from microbench.result.journal import journal_path
from microbench.result.model import Result

if TYPE_CHECKING:
    from microbench.engine.cluster.share import Share

_SEED_BITS = 31
"""A drawn seed suits every generator, and JavaScript reads it back exactly."""
_ONE_FINALIST_SECONDS = 1.0
"""Less than a single case gets, since finalists are only ranked against each other."""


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
    screens: ClassVar[bool] = False
    divisible: ClassVar[bool] = True
    """It concludes only from its `groups`, so a cluster may measure those apart. A subclass that
    has a `conclude` of its own must say so again."""

    def check(self, session: Session) -> None:
        """Refuse planned cases that don't suit this kind of run."""

    def groups(self, plans: list[PlannedCase]) -> Iterable[Iterable[PlannedCase]]:
        """The sets of cases that will be compared, ranked or fitted, and so must be alike."""
        return sweeps.groups(plans)

    def keep(self, session: Session, kept: Collection[PlannedCase]) -> None:
        """Drop all other planned cases. No group is split."""
        session.keep(kept)

    def measure(self, session: Session) -> None:
        """Run the rounds, after any searches and screening."""
        start, options = monotonic(), self.options
        screened = self.narrow(session, start + (options.max_time or math.inf) / 2)
        if not screened:
            until_precise(session, session.plans, options)
            return
        if options.max_time:
            options = options.updated(
                {"max_time": max(0.001, options.max_time + start - monotonic())}
            )
        look = not all(plan.warm_from_setup for plan in live(session.plans))
        until_precise(session, session.plans, options, _ONE_FINALIST_SECONDS, look)

    def narrow(self, session: Session, deadline: float) -> bool:
        """Search and screen. Returns whether that left only finalists of some job."""
        with session.workspace.pool.keeping_workers():
            return self._narrow(session, deadline)

    def _narrow(self, session: Session, deadline: float) -> bool:
        searches = session.searches
        for done, search in enumerate(searches):
            search.run(session, (deadline - monotonic()) / (len(searches) - done))
        searched = {plan for search in searches for plan in search.tried.values()}
        groups = []
        for group in races(session.plans):
            if self.options.processes or session.owners[group[0]].exhaustive:
                for plan in searched.intersection(live(group)):
                    make_finalist(session, plan)
            elif group[0] in searched or (self.screens and len(group) > FEW):
                groups.append(group)
        pick_finalists(session, groups, deadline)
        return bool(groups)

    def conclude(self, result: Result, plans: list[PlannedCase]) -> None:
        """Add what the cases show together."""
        result.fits = list(sweeps.fits(plans))
        result.rankings = list(sweeps.rankings(plans))


class ScreenedRun(Run):
    """A run that drops slow variants early in every job that has many, not only in a search."""

    screens = True


def execute(run: Run, call: Invocation, share: "Share | None" = None) -> Result:
    """Carry out a run. `call` is how Python asked for it, which a command line overrides.

    On a machine of a cluster, only a `share` of it is carried out.
    """
    if run.options.each_machine and not run.options.cluster:
        raise InputError("--each-machine needs --cluster ADDRESS.")
    with open_workspace() as workspace, claimed(run.options.json):
        if run.options.cluster:
            if not find_spec("distributed"):
                raise InputError("--cluster needs Dask: install microbench-cl[cluster].")
            from microbench.engine.cluster.client import execute_on_cluster

            return execute_on_cluster(run, workspace, call)
        return _execute(run, workspace, call, share)


def seed_for(options: Options, resumed: Result | None) -> int:
    """The one given, or else that of the run that goes on, or else a fresh one."""
    drawn = random.SystemRandom().getrandbits(_SEED_BITS)
    seeds = (options.seed, resumed and resumed.environment.get("seed"), drawn)
    return next(seed for seed in seeds if isinstance(seed, int))


def _execute(run: Run, workspace: Workspace, call: Invocation, share: "Share | None") -> Result:
    options, start = run.options, monotonic()
    resumed = run_to_resume(options)
    workspace.seed = seed_for(options, resumed)

    session = _plan(run, workspace)
    result, spoiled = session.result, None
    result.environment = environment(options, session, call)
    if share:
        resumed = share.take(run, session)
    session.earlier = EarlierRuns(session) if options.earlier_runs else None
    if resumed:
        carry_over(resumed, session)
    try:
        with workspace.pool.keeping_workers():
            _prepare(session)
        if options.json:
            session.journal = start_journal(options.json, result, resumed=bool(resumed))
        if share and share.only_searches:
            run.narrow(session, monotonic() + (options.max_time or math.inf) / 2)
        elif session.plans or session.searches:  # A machine's share may be nothing.
            run.measure(session)
        if options.profile:
            save_profiles(session, options.profile)
    except KeyboardInterrupt:
        result.interrupted = True
    except RunSpoiled as error:
        result.interrupted, spoiled = True, error
    except (InputError, Incomparable) as error:  # A search prepares its cases as it goes.
        if isinstance(error, Incomparable) or not any(case.processes for case in result.cases):
            if options.json and session.journal:
                journal_path(options.json).unlink(missing_ok=True)
            raise
        result.interrupted, spoiled = True, RunSpoiled(str(error))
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


def _prepare(session: Session) -> None:
    for job in session.jobs:
        try:
            with job.named_in_errors():
                plans = session.plans_of(job)
                job.prepare(session, [plan for plan in plans if plan.case.stopped != "dropped"])
        except InputError:
            check_room(session.workspace.scratch)
            raise


def _plan(run: Run, workspace: Workspace) -> Session:
    jobs: list[Job] = []
    for job in run.jobs:
        with job.named_in_errors():
            jobs += job.parts(workspace)
    session = Session(
        workspace, jobs, run.groups, memory=run.options.memory, energy=run.options.energy
    )
    session.observers = workspace.registry.observers() if run.options.observers else {}
    for job in jobs:
        _enrol(session, job)
    for job in ceilings.jobs_for(session) if run.options.ceilings else ():
        jobs.append(job)
        _enrol(session, job)
    _check_outputs(run.options, workspace)
    run.check(session)
    return session


def _check_outputs(options: Options, workspace: Workspace) -> None:
    taken = set(workspace.sources)
    for name, path in (("--json", options.json), ("--profile", options.profile)):
        if path and (whole := str(Path(path).resolve())) in taken:
            raise InputError(f"{name} {path} would overwrite an input of this run.")
        taken |= {whole} if path else set()
    if options.profile:
        if Path(options.profile).suffix in (".py", ".toml"):  # Typed as if it were a switch.
            raise InputError(
                f"--profile {options.profile}: name a file to write, such as out.prof."
            )
        check_writable(options.profile)


def _enrol(session: Session, job: Job) -> None:
    workspace = session.workspace
    sources, workspace.sources, known = workspace.sources, {}, len(workspace.settings)
    with job.named_in_errors():
        session.enrol(job, job.plan(workspace))
    session.inputs[id(job)] = sorted(workspace.sources.values()), workspace.settings[known:]
    workspace.sources = sources | workspace.sources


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
    for job in session.jobs:
        job.finish(session.plans_of(job))
    run.conclude(result, plans)
    ceilings.add_to_cases(session)
    places = {plan: index for index, plan in enumerate(plans)}
    result.searches = [search.record(places) for search in session.searches if search.tried]
    for ranking in result.rankings:
        best = plans[ranking.cases[0]]
        if words := session.owners[best].command(best):
            ranking.command = shlex.join(
                ["microbench", *words, *own_words(best, session.workspace.secrets)]
            )
    put_in_words(result)
