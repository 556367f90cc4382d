"""What suites expect of pytest-benchmark and pytest-codspeed, apart from the fixture itself."""

import sys
from importlib.util import find_spec
from types import ModuleType, SimpleNamespace
from typing import Any

import pytest

from microbench.pytest.benchmark import BenchmarkFixture, FixtureAlreadyUsed

_SWITCHES = {
    "benchmark": "disable-gc skip disable enable only autosave save-data verbose quiet",
    "codspeed": "",
}
_VALUES = {
    "benchmark": "min-time max-time min-rounds precision confidence timer calibration-precision "
    "warmup-iterations save json cprofile cprofile-loops cprofile-top storage sort group-by "
    "columns name time-unit",
    "codspeed": "mode warmup-time max-time max-rounds",
}
_OPTIONAL_VALUES = "warmup", "compare", "cprofile-dump", "netrc", "histogram", "csv"
_HOOKS = (
    *("scale_unit", "generate_machine_info", "update_machine_info", "generate_commit_info"),
    *("update_commit_info", "group_stats", "generate_json", "update_json", "compare_machine_info"),
)
_MODULES = {
    "pytest_benchmark": ("fixture", "plugin", "logger"),
    "pytest_codspeed": ("plugin",),
}
_REPORTING = "json", "save", "autosave", "compare", "compare_fail", "histogram", "csv", "cprofile"


class _Options:
    """A plugin that accepts the options of another."""

    def __init__(self, owner: str) -> None:
        self._owner = owner

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        add = parser.getgroup(owner := self._owner).addoption
        for name in _SWITCHES[owner].split():
            add(f"--{owner}-{name}", action="store_true")
        for name in _VALUES[owner].split():
            add(f"--{owner}-{name}")
        if owner == "codspeed":
            add("--codspeed", action="store_true")
            return
        for name in _OPTIONAL_VALUES:
            add(f"--benchmark-{name}", nargs="?", const=True)
        add("--benchmark-compare-fail", nargs="+")


def fill_in(plugins: pytest.PytestPluginManager) -> None:
    """Stand in for each of the two plugins that is not loaded. It then never will be."""
    for owner in _SWITCHES:
        if not (plugins.get_plugin(owner) or plugins.get_plugin(f"pytest_{owner}.plugin")):
            plugins.unblock(owner)
            plugins.register(_Options(owner), owner)
            plugins.set_blocked(f"pytest_{owner}.plugin")
    _add_modules()


def _add_modules() -> None:
    """Suites import the fixture's class for their annotations."""
    for package, modules in _MODULES.items():
        if package not in sys.modules and not find_spec(package):
            for name in (package, *(f"{package}.{each}" for each in modules)):
                sys.modules[name] = module = ModuleType(name)
                vars(module).update(
                    BenchmarkFixture=BenchmarkFixture,
                    FixtureAlreadyUsed=FixtureAlreadyUsed,
                    PytestBenchmarkWarning=pytest.PytestWarning,
                )
                if name != package:
                    setattr(sys.modules[package], name.partition(".")[2], module)


def hook_specifications() -> Any:
    """pytest refuses a conftest.py with hooks that nobody declared. These are never called."""

    def specification(
        config: Any,
        benchmarks: Any,
        benchmarksession: Any,
        machine_info: Any,
        commit_info: Any,
        compared_benchmark: Any,
        group_by: Any,
        include_data: Any,
        output_json: Any,
        unit: Any,
        best: Any,
        worst: Any,
        sort: Any,
    ) -> None:
        """Takes the arguments of them all."""

    return SimpleNamespace(**{f"pytest_benchmark_{name}": specification for name in _HOOKS})


def without_effect(config: pytest.Config) -> list[str]:
    """The options that ask for a file or a verdict of pytest-benchmark's, and get none."""
    asked = (name for name in _REPORTING if config.getoption(f"benchmark_{name}", None))
    return [f"--benchmark-{name.replace('_', '-')}" for name in asked]
