"""The pytest plugin of a worker: it offers `benchmark`, and runs one test as one visit."""

from __future__ import annotations

import functools
import inspect
import json
import os
import time
from collections.abc import Generator
from typing import Any

import pytest

from microbench.pytest import stand_ins
from microbench.pytest.benchmark import BenchmarkFixture
from microbench.worker import channel, template
from microbench.worker.failures import LONGEST_REASON, explain
from microbench.worker.forks import Fork
from microbench.worker.protocol import Failure, Measurement, Visit

FIXTURE_NAMES = "benchmark", "codspeed_benchmark"
"""These are the names of the markers too."""
_SCOPES = {"class": pytest.Class, "module": pytest.Module, "package": pytest.Package}
_WORTH_SHARING = 0.25
"""Seconds. Where forking is unsafe, tests share a process only if its start cost more than this."""


class Runner:
    """A test's process is a fork made after its shared fixtures are set up, and before its own."""

    __name__ = "microbench-worker"

    def __init__(self) -> None:
        self.items: dict[str, pytest.Item] = {}
        self.errors: dict[pytest.Collector, pytest.CollectReport] = {}
        self._born = os.getpid(), time.monotonic()
        self._resources: object = None
        self._forkable: bool | None = None
        self._fork: Fork | None = None
        self._late: list[tuple[pytest.FixtureDef[Any], Any]] = []
        """Shared fixtures that a test's own process has set up, and so must tear down."""

    def visit(self, request: Visit) -> Measurement | Failure:
        """Run the test that a request's payload names."""
        if not (item := self.items.get(request.payload)):
            return Failure("failed", "pytest did not collect it again. Make its id stable.", True)
        if self._resources is None:
            self._resources = template.shared_resources()
            if self._born[0] != os.getpid():
                self._born = os.getpid(), time.monotonic()
        channel.enter_phase("the test")
        self._request, self._fork, self._answer = request, None, None
        self._benchmark, self._reports = BenchmarkFixture(item, request), list[pytest.TestReport]()
        self._must_exit = False
        try:
            # All that lies around the next item stays set up.
            item.ihook.pytest_runtest_protocol(item=item, nextitem=shared_scope(item)[0])
            while self._late:
                definition, asker = self._late.pop()
                definition.finish(asker)
            answer = self._answer or self._outcome(item)
        except BaseException as error:
            answer = explain(error, "the test")
        if self._fork and self._fork.is_child:
            self._fork.answer(answer)
        if request.last or self._must_exit or (isinstance(answer, Failure) and not answer.harmless):
            channel.enter_phase("teardown")
            item.session._setupstate.teardown_exact(None)
        return answer

    def _outcome(self, item: pytest.Item) -> Measurement | Failure:
        harmless = self._fork is not None or not self._benchmark.stats
        for report in sorted(self._reports, key=lambda each: not each.failed):
            if not report.passed:
                return Failure(
                    "failed" if report.failed else "skipped", reason_in(report), harmless
                )
        if not (measurement := self._benchmark.measurement):
            return Failure("skipped", "the test measured nothing with benchmark", harmless)
        remarks, measurement.must_exit = measurement.remarks, self._must_exit
        remarks.group = _group_of(self._benchmark, item.config.getoption("benchmark_group_by"))
        remarks.extra_info = json.loads(
            json.dumps(self._benchmark.extra_info, default=_plain, skipkeys=True)
        )
        if not (self._fork or self._must_exit):
            remarks.warn("tests-share-a-process")
        return measurement

    def pytest_addoption(self, pluginmanager: pytest.PytestPluginManager) -> None:
        stand_ins.fill_in(pluginmanager)
        pluginmanager.add_hookspecs(stand_ins.hook_specifications())

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None]:
        early_config.known_args_namespace.cov_source = []  # Coverage would slow all down.
        return (yield)

    def pytest_configure(self, config: pytest.Config) -> None:
        for name in FIXTURE_NAMES:
            config.addinivalue_line("markers", f"{name}: a benchmark")

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        channel.beat()
        report = yield
        self.errors |= {collector: report} if report.failed else {}
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any], request: Any) -> None:
        if fixturedef.scope != "function":
            self._forkable = None
            if self._fork:
                self._late.append((fixturedef, request))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Function) -> Generator[None]:
        """A test that has the marker, and not the fixture, is timed as a whole."""
        test = item.obj
        if any(name in item.fixturenames for name in FIXTURE_NAMES):
            return (yield)

        def timed(*args: Any, **kwargs: Any) -> None:
            self._benchmark.time(test, args, kwargs)

        async def awaited(*args: Any, **kwargs: Any) -> None:
            timed(*args, **kwargs)

        item.obj = functools.wraps(test)(awaited if inspect.iscoroutinefunction(test) else timed)
        try:
            return (yield)
        finally:
            item.obj = test

    @pytest.fixture(autouse=True)
    def _microbench_process(self) -> None:
        """As the first fixture of the narrowest scope, this runs right after the shared ones."""
        if self._forkable is None:
            self._forkable = self._request.may_fork and template.ready_to_fork(self._resources)
            self._start_cost = time.monotonic() - self._born[1]
        if not self._forkable:
            self._must_exit = self._start_cost < _WORTH_SHARING or not self._request.may_fork
            return
        self._fork = Fork()
        if not self._fork.is_child:
            self._answer = self._fork.wait()
            pytest.skip("its fork has run it")
        self._benchmark.resources = template.shared_resources()

    @pytest.fixture
    def benchmark(self) -> BenchmarkFixture:
        return self._benchmark

    @pytest.fixture
    def codspeed_benchmark(self) -> BenchmarkFixture:
        return self._benchmark


def shared_scope(item: Any) -> tuple[Any, set[str]]:
    """The narrowest node that a test's shared fixtures belong to, and those fixtures' names."""
    definitions = item._fixtureinfo.name2fixturedefs
    scopes = {name: each[-1].scope for name, each in definitions.items() if each}
    nodes = (item.getparent(kind) for scope, kind in _SCOPES.items() if scope in scopes.values())
    shared = {name for name, scope in scopes.items() if scope != "function"}
    return next(filter(None, nodes), item.session), shared


def reason_in(report: pytest.TestReport | pytest.CollectReport) -> str:
    """A line that says why a test did not pass, and then any traceback."""
    if hasattr(report, "wasxfail"):
        return f"it is expected to fail. {report.wasxfail}".strip()
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2].removeprefix("Skipped: ")
    text = report.longreprtext[-LONGEST_REASON:]
    errors = (line[1:] for line in text.splitlines() if line.startswith("E "))
    said = getattr(getattr(report.longrepr, "reprcrash", None), "message", "") or next(errors, text)
    headline = said.strip().partition("\n")[0][:300]
    return f"{headline}\n{text}" if text != headline else headline


def _group_of(benchmark: BenchmarkFixture, group_by: str | None) -> str:
    """Grouping by a test's own name would rank nothing, so its declared group then stands."""
    keys = {
        "group": benchmark.group,
        "func": benchmark.name.partition("[")[0],
        "fullfunc": benchmark.fullname.partition("[")[0],
        "param": benchmark.param,
    } | {f"param:{name}": f"{name}={value}" for name, value in (benchmark.params or {}).items()}
    asked = (group_by or "group").split(",")
    if "name" in asked or "fullname" in asked:
        asked = ["group"]
    return " ".join(str(keys[key]) for key in asked if keys.get(key))


def _plain(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)
