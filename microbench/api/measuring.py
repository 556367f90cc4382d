"""Measuring fixtures, suites and comparisons."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from microbench.analysis.verdicts import Criteria
from microbench.engine.facts import api_call
from microbench.engine.fixture_job import FixtureJob
from microbench.engine.job import Job
from microbench.engine.paired import LiveComparison
from microbench.engine.run import Run, execute
from microbench.engine.sides import side_jobs
from microbench.engine.suite import suite_jobs
from microbench.engine.workspace import open_workspace
from microbench.fixture.base import Fixture
from microbench.plan.options import Options
from microbench.plan.settings import several
from microbench.result.model import Result

File: TypeAlias = str | os.PathLike[str]
AnyOptions: TypeAlias = Options | Mapping[str, Any] | None


def measure(
    fixture_or_name: type[Fixture] | File, /, options: AnyOptions = None, **parameters: Any
) -> Result:
    """Measure a fixture: a class, a registered name or "file.py:Class".

    A list or range for a parameter sweeps it, and several make a grid. `options` holds the
    runner's settings. Bad input raises InputError; a case that goes wrong keeps its row.
    """
    only = job(fixture_or_name, options, **parameters)
    name = getattr(fixture_or_name, "__name__", fixture_or_name)
    return execute(Run([only], only.options), api_call("measure", name, **parameters))


def job(
    fixture_or_name: type[Fixture] | File, /, options: AnyOptions = None, **parameters: Any
) -> Job:
    """What `measure` would measure, as a side for `ab`."""
    return FixtureJob(fixture_or_name, parameters, Options.of(options))


def ab(
    *sides: str | type[Fixture] | Job,
    options: AnyOptions = None,
    threshold: str | float | None = None,
    on: str | None = None,
    gate: bool = False,
) -> Result:
    """Compare each later side with the first, live, in paired rounds.

    A side is the text of a measuring command, a fixture class, or a `job`. The verdicts are in
    `result.comparisons`; `result.passed` is a gate. With `gate`, options under which no
    verdict is possible are refused.
    """
    settings, criteria = Options.of(options), Criteria.of(threshold, on)
    with open_workspace() as workspace:
        run = LiveComparison(side_jobs(sides, settings, workspace), settings, criteria, gate)
        return execute(run, api_call("ab", *sides))


def run_suite(
    path: File, options: AnyOptions = None, filter: str | Sequence[str] | None = None
) -> Result:
    """Measure the benchmarks in a TOML file, or those whose names match `filter`."""
    with open_workspace() as workspace:
        run = Run(*suite_jobs(path, Options.of(options), several(filter or ()), workspace))
        return execute(run, api_call("run_suite", path))
