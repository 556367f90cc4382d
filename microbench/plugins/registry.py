"""What is installed. A plugin that breaks is reported by name and stops nothing else."""

import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from pathlib import Path
from typing import Any

from microbench.errors import InputError, MicrobenchError, unknown
from microbench.plugins.backend import Backend
from microbench.plugins.hooks import Command, Implementations, implementations

DISTRIBUTION = "microbench-cl"
CORE_COMMANDS = (
    "ab",
    "bisect",
    "compare",
    "devices",
    "doctor",
    "history",
    "list",
    "report",
    "run",
    "show",
    "suite",
)


@dataclass(frozen=True)
class _Plugin:
    reference: str
    """Where a worker finds it."""
    distribution: Distribution | None
    hooks: Implementations


class Registry:
    """The installed fixtures and plugins. Fixtures are not imported here."""

    def __init__(self) -> None:
        self.problems: list[str] = []
        """What has gone wrong so far, a sentence each."""
        self._entry_points = entry_points()
        self._plugins: dict[str, _Plugin] = {}
        for entry in self._group("microbench"):
            name = f"{entry.name} ({_source(entry)})"
            try:
                with redirect_stdout(sys.stderr):  # Results alone go to stdout.
                    hooks = implementations(entry.load())
                self._plugins[name] = _Plugin(_reference(entry), entry.dist, hooks)
            except (Exception, SystemExit) as error:
                self.problems.append(f"The plugin {name} did not load: {error!r}")

    @cached_property
    def fixtures(self) -> dict[str, str | type]:
        """Each fixture's class, or its "module:Class", by name."""
        entries = self._group("microbench.fixtures")
        offers = [(_source(entry), entry.name, _reference(entry)) for entry in entries]
        offers += self._offers("microbench_fixtures")
        return self._first_come("fixture", offers, [*CORE_COMMANDS, *self.commands])

    @cached_property
    def built_in_fixtures(self) -> set[str]:
        """The names of the fixtures that come with microbench."""
        entries = self._group("microbench.fixtures")
        return {entry.name for entry in entries if _source(entry) == DISTRIBUTION}

    @cached_property
    def commands(self) -> dict[str, Command]:
        """The commands that plugins add."""
        return self._first_come("command", self._offers("microbench_commands"), CORE_COMMANDS)

    @cached_property
    def backends(self) -> dict[str, str]:
        """Each back end's "module:Class" by name."""
        return self._first_come("back end", self._offers("microbench_backends"))

    @cached_property
    def adopters(self) -> tuple[tuple[str, str], ...]:
        """The library and the "module:Class" of each back end that can adopt plain fixtures."""
        found = []
        for reference in self.backends.values():
            try:
                found += [(library, reference)] if (library := resolve(reference).library) else []
            except MicrobenchError as error:
                self.problems.append(str(error))
        return tuple(found)

    def split_device(self, text: str) -> tuple[str | None, str]:
        """The back end that a part of `--device` names, as in "name:0", and the rest of it."""
        name, _, rest = text.strip().partition(":")
        return (name.lower(), rest) if name.lower() in self.backends else (None, text)

    @cached_property
    def suite_entries(self) -> dict[str, str]:
        """The "module:Class" of the settings of each kind of suite entry, by its key."""
        return self._first_come("kind of suite entry", self._offers("microbench_suite_entries"))

    @cached_property
    def suites(self) -> dict[str, Path]:
        """The suites that can be run by name."""
        return self._first_come("suite", self._offers("microbench_suites"))

    @cached_property
    def exporters(self) -> dict[str, Callable[[Any], str]]:
        """Each output format by name."""
        return self._first_come("format", self._offers("microbench_exporters"))

    @cached_property
    def strategies(self) -> dict[str, str | Callable[..., Any]]:
        """Each search strategy, or its "module:function", by name."""
        return self._first_come("search", self._offers("microbench_strategies"))

    def exporter(self, name: str) -> Callable[[Any], str]:
        """The function that writes a format."""
        if name not in self.exporters:
            raise unknown("format", name, self.exporters)
        return self.exporters[name]

    def strategy(self, name: str) -> Callable[..., Any]:
        """The function of a search strategy."""
        found = self.strategies[name]
        function: Callable[..., Any] = resolve(found) if isinstance(found, str) else found
        return function

    def backend(self, name: str) -> Backend:
        """The parent's instance of a back end."""
        if name not in self.backends:
            raise InputError(f"No installed plugin offers the back end {name!r}.")
        backend: Backend = resolve(self.backends[name])()
        return backend

    def environment(self) -> dict[str, Any]:
        """The active plugins with their versions, and the facts that they add to a result."""
        versions = {
            name: plugin.distribution.version if plugin.distribution else None
            for name, plugin in self._plugins.items()
        }
        facts = self._first_come("fact", self._offers("microbench_environment"))
        return facts | {"plugins": versions}

    def observers(self) -> dict[str, str]:
        """Where workers find each plugin that observes, by its name."""
        plugins = self._plugins.items()
        return {name: p.reference for name, p in plugins if "microbench_observe" in p.hooks}

    def _group(self, group: str) -> list[EntryPoint]:
        """In a fixed order, so the same package wins a name every time; built-ins come first."""
        entries = self._entry_points.select(group=group)
        return sorted(entries, key=lambda e: (_source(e) != DISTRIBUTION, _source(e), e.name))

    def _offers(self, hook: str) -> Iterator[tuple[str, str, Any]]:
        for source, plugin in self._plugins.items():
            try:
                offered = dict(plugin.hooks.get(hook, dict)() or {})
            except (Exception, SystemExit) as error:
                self.problems.append(f"The plugin {source} failed in {hook}: {error!r}")
            else:
                yield from ((source, name, value) for name, value in offered.items())

    def _first_come(
        self, kind: str, offers: Iterable[tuple[str, str, Any]], commands: Iterable[str] = ()
    ) -> dict[str, Any]:
        accepted, owners = {}, dict.fromkeys(commands, "a command")
        for source, name, value in offers:
            if name in owners:
                self.problems.append(
                    f"The {kind} {name!r} from {source} is ignored: {owners[name]} has that name."
                )
            else:
                owners[name], accepted[name] = source, value
        return accepted


def resolve(reference: str) -> Any:
    """What a plugin named as "module:name"."""
    try:
        return pkgutil.resolve_name(reference)
    except (Exception, SystemExit) as error:
        raise MicrobenchError(f"A plugin's {reference} did not load: {error!r}") from None


def _reference(entry: EntryPoint) -> str:
    return entry.value.partition("[")[0].strip()  # Less any extras.


def _source(entry: EntryPoint) -> str:
    return _name(entry.dist)


@lru_cache(maxsize=1024)
def _name(distribution: Distribution | None) -> str:
    """Cached, since each look-up parses the package's metadata."""
    return distribution.name if distribution else "an unknown package"
