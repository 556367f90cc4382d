"""The hooks of the entry-point group `microbench`. docs/hooks.md describes each.

Workers load observers under any interpreter, so this needs only the standard library.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from microbench.errors import unknown
from microbench.fixture.signatures import arguments_of

F = TypeVar("F", bound=Callable[..., Any])
Implementations: TypeAlias = dict[str, Callable[..., Any]]

HOOKS: dict[str, tuple[str, ...]] = {
    "microbench_backends": (),
    "microbench_commands": (),
    "microbench_environment": (),
    "microbench_exporters": (),
    "microbench_fixtures": (),
    "microbench_observe": ("fixture", "params", "device", "observed"),
    "microbench_strategies": (),
    "microbench_suite_entries": (),
    "microbench_suites": (),
}
"""Each hook, with the arguments that an implementation may take."""


@dataclass(frozen=True)
class Command:
    """A measuring command. Its code is named as "module:name", so that `--help` imports none."""

    function: str
    """Takes the settings and `options`, and returns a result. It joins the Python API too."""
    help: str
    settings: str | None = None
    """A subclass of Settings, whose fields are the command's own options."""


def hookimpl(function: F) -> F:
    """Mark a plugin's function as the implementation of the hook that it is named after."""
    vars(function)["microbench_impl"] = True
    return function


def implementations(plugin: object) -> Implementations:
    """A plugin's marked functions by hook. Raises on a name or an argument that no hook has."""
    members = inspect.getmembers(plugin, inspect.isroutine)
    found = {name: each for name, each in members if hasattr(each, "microbench_impl")}
    for name, function in found.items():
        if name not in HOOKS:
            raise unknown("hook", name, HOOKS)
        for argument in arguments_of(function).values():
            if argument.name not in HOOKS[name] and argument.default is argument.empty:
                raise unknown(f"argument of {name}", argument.name, HOOKS[name])
    return dict(found)


def call_with(function: Callable[..., Any], **offered: object) -> Any:
    """Call a function with those of the offered arguments that it names."""
    taken = arguments_of(function)
    return function(**{name: value for name, value in offered.items() if name in taken})
