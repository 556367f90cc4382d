"""The hooks of the entry-point group `microbench`. Implement one with `@microbench.hookimpl`."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeAlias

import pluggy

if TYPE_CHECKING:
    from microbench.result.model import Result

hookspec = pluggy.HookspecMarker("microbench")
hookimpl = pluggy.HookimplMarker("microbench")

Exporter: TypeAlias = Callable[["Result"], str]


class Hooks:
    """The specifications."""

    @hookspec
    def microbench_fixtures(self) -> Mapping[str, str | type] | None:
        """Fixtures by name, each a class or, to put off importing it, "module:Class"."""

    @hookspec
    def microbench_exporters(self) -> Mapping[str, Exporter] | None:
        """Functions from a result to text, by the name that `--format` takes."""

    @hookspec
    def microbench_environment(self) -> Mapping[str, Any] | None:
        """Facts to save in a result's environment. Called once, before measuring."""

    @hookspec
    def microbench_observe(
        self, fixture: str, params: Mapping[str, Any], observed: dict[str, float]
    ) -> AbstractContextManager[object] | None:
        """A context manager that the worker enters around a case's host samples, after warm-up.

        Numbers that it puts in `observed` are saved with that process.
        """


def new_manager() -> pluggy.PluginManager:
    """A manager that knows the hooks and has no plugins."""
    manager = pluggy.PluginManager("microbench")
    manager.add_hookspecs(Hooks)
    return manager
