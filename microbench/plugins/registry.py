"""What is installed. A plugin that breaks is reported by name and stops nothing else."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from functools import cached_property, lru_cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from typing import Any

from microbench.errors import unknown
from microbench.plugins.hooks import Exporter, new_manager

DISTRIBUTION = "microbench-cl"
COMMANDS = frozenset(
    {"ab", "compare", "devices", "dispatch", "doctor", "kernel", "list", "report", "run", "show"}
    | {"suite"}
)
"""Names that a fixture can't take."""


class Registry:
    """The installed fixtures and plugins. Fixtures are not imported here."""

    def __init__(self) -> None:
        self.problems: list[str] = []
        """What has gone wrong so far, a sentence each."""
        self._entry_points = entry_points()
        self._manager = new_manager()
        self._references: dict[str, str] = {}
        for entry in self._group("microbench"):
            name = f"{entry.name} ({_source(entry)})"
            try:
                with redirect_stdout(sys.stderr):  # Results alone go to stdout.
                    self._manager.register(entry.load(), name)
                self._references[name] = _reference(entry)
            except (Exception, SystemExit) as error:
                if self._manager.has_plugin(name):
                    self._manager.unregister(name=name)
                self.problems.append(f"The plugin {name} did not load: {error!r}")

    @cached_property
    def fixtures(self) -> dict[str, str | type]:
        """Each fixture's class, or its "module:Class", by name."""
        entries = self._group("microbench.fixtures")
        offers = [(_source(entry), entry.name, _reference(entry)) for entry in entries]
        offers += self._offers("microbench_fixtures")
        return self._first_come("fixture", offers, dict.fromkeys(COMMANDS, "a command"))

    @cached_property
    def exporters(self) -> dict[str, Exporter]:
        """Each output format by name."""
        return self._first_come("format", self._offers("microbench_exporters"), {})

    def exporter(self, name: str) -> Exporter:
        """The function that writes a format."""
        if name not in self.exporters:
            raise unknown("format", name, self.exporters)
        return self.exporters[name]

    def environment(self) -> dict[str, Any]:
        """The facts that plugins add to a result."""
        return self._first_come("fact", self._offers("microbench_environment"), {})

    def observers(self) -> tuple[str, ...]:
        """The plugins that workers must load."""
        implementations = self._manager.hook.microbench_observe.get_hookimpls()
        return tuple(self._references[each.plugin_name] for each in implementations)

    def _group(self, group: str) -> list[EntryPoint]:
        """In a fixed order, so the same package wins a name every time; built-ins come first."""
        entries = self._entry_points.select(group=group)
        return sorted(entries, key=lambda e: (_source(e) != DISTRIBUTION, _source(e), e.name))

    def _offers(self, hook: str) -> Iterator[tuple[str, str, Any]]:
        for each in getattr(self._manager.hook, hook).get_hookimpls():
            try:
                offered = dict(each.function() or {})
            except (Exception, SystemExit) as error:
                self.problems.append(f"The plugin {each.plugin_name} failed in {hook}: {error!r}")
            else:
                yield from ((each.plugin_name, name, value) for name, value in offered.items())

    def _first_come(
        self, kind: str, offers: Iterable[tuple[str, str, Any]], owners: dict[str, str]
    ) -> dict[str, Any]:
        accepted = {}
        for source, name, value in offers:
            if name in owners:
                self.problems.append(
                    f"The {kind} {name!r} from {source} is ignored: {owners[name]} has that name."
                )
            else:
                owners[name], accepted[name] = source, value
        return accepted


def _reference(entry: EntryPoint) -> str:
    return entry.value.partition("[")[0].strip()  # Less any extras.


def _source(entry: EntryPoint) -> str:
    return _name(entry.dist)


@lru_cache(maxsize=1024)
def _name(distribution: Distribution | None) -> str:
    return distribution.name if distribution else "an unknown package"
