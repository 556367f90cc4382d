"""The Python API."""

import os
import reprlib
from collections.abc import Mapping
from typing import Any, TypeAlias

from microbench.dispatch.run import Dispatch
from microbench.fixture.base import Fixture
from microbench.jobs.base import workbench
from microbench.jobs.fixture import FixtureJob
from microbench.plan.options import Options
from microbench.plugins.registry import Registry
from microbench.result.model import Result
from microbench.runner.run import Run, execute

Settings: TypeAlias = Options | Mapping[str, Any] | None
File: TypeAlias = str | os.PathLike[str]


def measure(
    fixture_or_name: type[Fixture] | File, /, options: Settings = None, **parameters: Any
) -> Result:
    """Measure a fixture: a class, a registered name or "file.py:Class".

    A list or range for a parameter sweeps it, and several make a grid. `options` holds the
    runner's settings. Bad input raises InputError; a case that goes wrong keeps its row.
    """
    settings = Options.of(options)
    name = getattr(fixture_or_name, "__name__", fixture_or_name)
    given = "".join(f", {key}={reprlib.repr(value)}" for key, value in parameters.items())
    run = Run([FixtureJob(fixture_or_name, parameters, settings)], settings)
    return _carry_out(run, f"measure({name!r}{given})")


def measure_dispatch(options: Settings = None) -> Result:
    """Where a launch's time goes, as the rows of `result.breakdown`."""
    return _carry_out(Dispatch(Options.of(options)), "measure_dispatch()")


def export(result: Result, format: str = "table") -> str:
    """A result as text, in any format that `--format` takes."""
    return Registry().exporter(format)(result)


def _carry_out(run: Run, call: str) -> Result:
    with workbench() as bench:
        return execute(run, bench, f"microbench.{call}")
