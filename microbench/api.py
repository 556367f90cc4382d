"""The Python API."""

import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, TypeAlias

from microbench.commands.sides import side_jobs
from microbench.comparison.live import LiveComparison
from microbench.dispatch.run import Dispatch
from microbench.errors import InputError, unknown
from microbench.fixture.base import Fixture
from microbench.jobs.base import Job, workbench
from microbench.jobs.fixture import FixtureJob
from microbench.plan.options import Options
from microbench.plugins.registry import Registry
from microbench.result.model import Result
from microbench.runner.run import Run, execute
from microbench.suite.reading import read_suite
from microbench.tuning.run import Tune
from microbench.tuning.spec import File, KernelSpec

Settings: TypeAlias = Options | Mapping[str, Any] | None


def measure(
    fixture_or_name: type[Fixture] | File, /, options: Settings = None, **parameters: Any
) -> Result:
    """Measure a fixture: a class, a registered name or "file.py:Class".

    A list or range for a parameter sweeps it, and several make a grid. `options` holds the
    runner's settings. Bad input raises InputError; a case that goes wrong keeps its row.
    """
    settings = Options.of(options)
    name = getattr(fixture_or_name, "__name__", fixture_or_name)
    run = Run([FixtureJob(fixture_or_name, parameters, settings)], settings)
    return _carry_out(run, f"measure({name!r}{_keywords(parameters)})")


def tune(files: File | Sequence[File], /, options: Settings = None, **spec: Any) -> Result:
    """Time, verify and tune kernels. The keywords are the options of `microbench kernel`.

    Buffers can be numpy arrays, which are left as they were, and `reference` can be a function.
    """
    for name in spec.keys() - (known := {each.name for each in fields(KernelSpec)} - {"files"}):
        raise unknown("keyword", name, known)
    if "global_size" not in spec:
        raise InputError("tune needs global_size.")
    run = Tune(KernelSpec(files=files, **spec), Options.of(options))
    return _carry_out(run, f"tune({files!r}{_keywords(spec)})")


def job(
    fixture_or_name: type[Fixture] | File, /, options: Settings = None, **parameters: Any
) -> Job:
    """What `measure` would measure, as a side for `ab`."""
    return FixtureJob(fixture_or_name, parameters, Options.of(options))


def ab(
    *sides: str | type[Fixture] | Job,
    options: Settings = None,
    threshold: str | float | None = None,
) -> Result:
    """Compare each later side with the first, live, in paired rounds.

    A side is the text of a measuring command, a fixture class, or a `job`. The verdicts are in
    `result.comparisons`; `result.ok and not result.regressed` is a gate.
    """
    settings = Options.of(options)
    with workbench() as bench:
        run = LiveComparison(side_jobs(sides, settings, bench), settings, threshold)
        return execute(run, bench, f"microbench.ab({', '.join(map(reprlib.repr, sides))})")


def run_suite(path: File, options: Settings = None, filter: str | None = None) -> Result:
    """Measure the benchmarks in a TOML file, or those whose names match `filter`."""
    suite = read_suite(path, Options.of(options), [filter] if filter else [])
    return _carry_out(Run(suite.jobs, suite.options), f"run_suite({path!r})")


def measure_dispatch(options: Settings = None) -> Result:
    """Where a launch's time goes, as the rows of `result.breakdown`."""
    return _carry_out(Dispatch(Options.of(options)), "measure_dispatch()")


def export(result: Result, format: str = "table") -> str:
    """A result as text, in any format that `--format` takes."""
    return Registry().exporter(format)(result)


def _keywords(given: Mapping[str, Any]) -> str:
    return "".join(f", {key}={reprlib.repr(value)}" for key, value in given.items())


def _carry_out(run: Run, call: str) -> Result:
    with workbench() as bench:
        return execute(run, bench, f"microbench.{call}")
