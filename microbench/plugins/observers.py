"""Running plugins' observers in a worker."""

import pkgutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import pluggy

from microbench.plugins.hooks import new_manager


@contextmanager
def observing(
    plugins: tuple[str, ...], fixture: str, params: Mapping[str, Any], observed: dict[str, float]
) -> Iterator[None]:
    """Enter the observer of each plugin, named as its entry point names it."""
    hook = _manager(plugins).hook.microbench_observe
    with ExitStack() as stack:
        for observer in hook(fixture=fixture, params=params, observed=observed):
            stack.enter_context(observer)
        yield


@cache
def _manager(plugins: tuple[str, ...]) -> pluggy.PluginManager:
    manager = new_manager()
    for name in plugins:
        manager.register(pkgutil.resolve_name(name))
    return manager
