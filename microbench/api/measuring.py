"""Measuring fixtures, suites and comparisons."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from microbench.analysis.verdicts import Criteria
from microbench.engine.base_revision import AgainstBase
from microbench.engine.bisection import find_culprit
from microbench.engine.facts import api_call
from microbench.engine.fixture_job import FixtureJob
from microbench.engine.job import Job
from microbench.engine.paired import LiveComparison
from microbench.engine.revisions import Revisions
from microbench.engine.run import Run, execute
from microbench.engine.saving import claimed, finish_saving
from microbench.engine.sides import side_jobs
from microbench.engine.suite import suite_jobs
from microbench.engine.workspace import open_workspace
from microbench.errors import InputError
from microbench.fixture.base import Fixture
from microbench.plan.options import Options
from microbench.plan.settings import several
from microbench.result.model import Result

File: TypeAlias = str | os.PathLike[str]
Work: TypeAlias = type[Fixture] | Callable[..., Any] | File
AnyOptions: TypeAlias = Options | Mapping[str, Any] | None


def measure(fixture_or_name: Work, /, options: AnyOptions = None, **parameters: Any) -> Result:
    """Measure a function, a class, a registered name, "file.py:name" or a folder.

    A list or range for a parameter sweeps it, and several make a grid. `options` holds the
    runner's settings. Bad input raises InputError; a case that goes wrong keeps its row.
    """
    only = job(fixture_or_name, options, **parameters)
    return execute(Run([only], only.options), api_call("measure", fixture_or_name, **parameters))


def job(fixture_or_name: Work, /, options: AnyOptions = None, **parameters: Any) -> Job:
    """What `measure` would measure, as a side for `ab`."""
    return FixtureJob(fixture_or_name, parameters, Options.of(options))


def ab(
    *sides: Work | Job,
    options: AnyOptions = None,
    threshold: str | float | None = None,
    on: str | None = None,
    gate: bool = False,
    base: str | None = None,
    build: str | None = None,
) -> Result:
    """Compare each later side with the first, live, in paired rounds.

    A side is the text of a measuring command, a function, a fixture class, or a `job`. The verdicts
    are in `result.comparisons`; `result.passed` is a gate. With `gate`, options under which no
    verdict is possible are refused. With `base`, one command is run on that git revision and on
    the working tree, after the shell command `build`, if any, has been run on a copy of each.
    """
    settings, criteria = Options.of(options), Criteria.of(threshold, on)
    if base is not None and not (len(sides) == 1 and isinstance(sides[0], str)):
        raise InputError("With --base, give one command, in quotes. Both trees run it.")
    if build is not None and base is None:
        raise InputError("--build is for the two trees of --base.")
    with open_workspace() as workspace:
        if base is None:
            run = LiveComparison(side_jobs(sides, settings, workspace), settings, criteria, gate)
        else:
            revisions = Revisions(str(sides[0]), build, settings, workspace)
            run = AgainstBase(revisions, base, None, settings, criteria, gate)
        trees = {name: text for name, text in (("base", base), ("build", build)) if text}
        return execute(run, api_call("ab", *sides, **trees))


def bisect(
    commits: str,
    command: str,
    options: AnyOptions = None,
    threshold: str | float | None = None,
    on: str | None = None,
    build: str | None = None,
) -> Result:
    """Find the commit in a range, "GOOD..BAD", that made a case of a measuring command slower.

    The result compares it with the commit before. `result.environment["bisect"]` names it.
    """
    settings, criteria = Options.of(options), Criteria.of(threshold, on)
    if settings.resume:
        raise InputError("bisect can't be resumed. Give it a narrower range instead.")
    each = Options(**{name: value for name, value in settings.given().items() if name != "json"})
    with open_workspace() as workspace, claimed(settings.json):
        revisions, call = (
            Revisions(command, build, each, workspace),
            api_call("bisect", commits, command),
        )
        result = find_culprit(revisions, commits, each, criteria, call)
        if settings.json:
            finish_saving(settings.json, result)
        return result


def run_suite(
    path: File, options: AnyOptions = None, filter: str | Sequence[str] | None = None
) -> Result:
    """Measure the benchmarks in a TOML file, or those whose names match `filter`."""
    with open_workspace() as workspace:
        run = Run(*suite_jobs(path, Options.of(options), several(filter or ()), workspace))
        return execute(run, api_call("run_suite", path))
