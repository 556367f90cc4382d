"""Microbenchmarks with honest intervals. docs/python.md describes these names.

They are imported on first use, so that workers and `--help` start quickly. The function behind each
command that a plugin adds is here too.

PYTEST_DONT_REWRITE: pytest would otherwise warn that it can't rewrite this package's asserts.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from microbench.api.following import history as history
    from microbench.api.following import report as report
    from microbench.api.measuring import ab as ab
    from microbench.api.measuring import bisect as bisect
    from microbench.api.measuring import job as job
    from microbench.api.measuring import measure as measure
    from microbench.api.measuring import run_suite as run_suite
    from microbench.api.results import compare as compare
    from microbench.api.results import export as export
    from microbench.api.results import load as load
    from microbench.api.searching import search as search
    from microbench.errors import InputError as InputError
    from microbench.errors import MicrobenchError as MicrobenchError
    from microbench.fixture.base import Fixture as Fixture
    from microbench.fixture.parameters import param as param
    from microbench.output.plot import plot as plot
    from microbench.plan.options import Options as Options
    from microbench.plugins.hooks import Command as Command
    from microbench.plugins.hooks import hookimpl as hookimpl
    from microbench.result.files import save as save
    from microbench.result.model import Result as Result
    from microbench.stats.summary import summarise as summarise

_HOMES = {
    "api.following": ("history", "report"),
    "api.measuring": ("ab", "bisect", "job", "measure", "run_suite"),
    "api.results": ("compare", "export", "load"),
    "api.searching": ("search",),
    "errors": ("InputError", "MicrobenchError"),
    "fixture.base": ("Fixture",),
    "fixture.parameters": ("param",),
    "output.plot": ("plot",),
    "plan.options": ("Options",),
    "plugins.hooks": ("Command", "hookimpl"),
    "result.files": ("save",),
    "result.model": ("Result",),
    "stats.summary": ("summarise",),
}


def load_ipython_extension(shell: object) -> None:
    """`%load_ext microbench` adds `%microbench` and `%%microbench`."""
    import_module("microbench.statements.magic").register(shell)


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"microbench.{home}"), name)
    if name == "__all__":
        return __dir__()
    if not name.startswith("_") and (reference := _added().get(name)):
        return import_module("microbench.plugins.registry").resolve(reference)
    raise AttributeError(f"module 'microbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*(name for names in _HOMES.values() for name in names), *_added()]


def _added() -> dict[str, str]:
    commands = import_module("microbench.plugins.registry").Registry().commands.values()
    return {each.function.partition(":")[2]: each.function for each in commands}
