"""Microbenchmarks with honest intervals. docs/python.md describes these names.

They are imported on first use, so that workers and `--help` start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from microbench.analysis.loading import load as load
    from microbench.api import ab as ab
    from microbench.api import export as export
    from microbench.api import job as job
    from microbench.api import measure as measure
    from microbench.api import measure_dispatch as measure_dispatch
    from microbench.api import run_suite as run_suite
    from microbench.api import tune as tune
    from microbench.comparison.saved import compare as compare
    from microbench.errors import InputError as InputError
    from microbench.errors import MicrobenchError as MicrobenchError
    from microbench.fixture.base import Fixture as Fixture
    from microbench.fixture.parameters import param as param
    from microbench.output.plot import plot as plot
    from microbench.output.report.page import report as report
    from microbench.plan.options import Options as Options
    from microbench.plugins.hooks import hookimpl as hookimpl
    from microbench.result.files import save as save
    from microbench.result.model import Result as Result

_HOMES = {
    "analysis.loading": ("load",),
    "api": ("ab", "export", "job", "measure", "measure_dispatch", "run_suite", "tune"),
    "comparison.saved": ("compare",),
    "errors": ("InputError", "MicrobenchError"),
    "fixture.base": ("Fixture",),
    "fixture.parameters": ("param",),
    "output.plot": ("plot",),
    "output.report.page": ("report",),
    "plan.options": ("Options",),
    "plugins.hooks": ("hookimpl",),
    "result.files": ("save",),
    "result.model": ("Result",),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"microbench.{home}"), name)
    raise AttributeError(f"module 'microbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
