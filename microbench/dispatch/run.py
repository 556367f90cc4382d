"""The cases behind the dispatch breakdown, measured interleaved."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from microbench.dispatch import advice, own_case
from microbench.dispatch.page import DispatchPage
from microbench.dispatch.rows import BREAK_EVEN_SHARES, Rows, break_even
from microbench.dispatch.spec import DispatchSpec
from microbench.engine.facts import api_call
from microbench.engine.fixture_job import FixtureJob
from microbench.engine.job import Job
from microbench.engine.run import Run, execute
from microbench.engine.session import Session
from microbench.engine.stopping import until_precise
from microbench.engine.workspace import Workspace, open_workspace
from microbench.errors import InputError, NoDeviceError
from microbench.plan.options import Options
from microbench.plan.planned import PlannedCase
from microbench.plugins.registry import Registry, resolve
from microbench.result.conclusions import Finding
from microbench.result.model import Case, Result

_SPINS = {"duration": [0.25, 1, 4, 16, 64, 256], "launches": [100, 100, 100, 60, 30, 12]}
"""Microseconds that span the break-even points of known drivers, in chains of up to 3 ms."""
_ONE_CASE_SECONDS = 1.0
"""Less than a lone case gets: the rows are differences within rounds, in which drift cancels."""


def measure_dispatch(options: Options | Mapping[str, Any] | None = None, **keywords: Any) -> Result:
    """Where a launch's time goes, as the rows of `result.breakdown`.

    With `duration` and `launches`, it also says what overhead a chain of such kernels pays.
    """
    spec, settings = DispatchSpec.from_keywords(keywords), Options.of(options)
    if spec.duration is None and "launches" in spec.given():
        raise InputError("--launches needs --duration: how long each of those kernels runs.")
    with open_workspace() as workspace:
        choices, first = list(_choices(workspace.registry, settings)), None
        for devices in choices:
            try:
                run = Dispatch(spec, settings, devices, workspace)
                return execute(run, api_call("measure_dispatch", **keywords))
            except NoDeviceError as error:
                first = first or error
        raise first or NoDeviceError("No installed back end has a dispatch page.")


def _page_of(registry: Registry, backend: str) -> DispatchPage | None:
    reference = registry.backend(backend).dispatch_page
    return resolve(reference)() if reference else None


def _choices(registry: Registry, options: Options) -> Iterator[dict[str, str | None]]:
    """What to try in turn: each a `--device` by back end."""
    pages = {name: page for name in registry.backends if (page := _page_of(registry, name))}
    parts = str(options.device).split(",") if options.device is not None else []
    owners = [registry.split_device(part)[0] for part in parts]
    for owner in set(owners) - {None, *pages}:
        raise InputError(f"The back end {owner} has no dispatch page.")
    for default in sorted(pages, key=lambda name: not pages[name].is_default):
        asked: dict[str, list[str]] = defaultdict(list)
        for owner, part in zip(owners, parts, strict=True):
            asked[owner or default].append(part)
        yield {name: ",".join(each) for name, each in asked.items()} or {default: None}
        if any(owners):
            return


class Dispatch(Run):
    """A short set of launch variants, and a ladder of kernel durations for two ways of calling."""

    def __init__(
        self,
        spec: DispatchSpec,
        options: Options,
        devices: Mapping[str, str | None],
        workspace: Workspace,
    ) -> None:
        self._spec, self._lacking = spec, dict[str, str]()
        self._pages: dict[str, DispatchPage] = {}
        """By the start of their cases' names, which is empty where there is one page."""
        jobs: list[Job] = []
        for backend, device in devices.items():
            start = f"{workspace.registry.backend(backend).title} " * (len(devices) > 1)
            page = self._pages[start] = _page_of(workspace.registry, backend) or DispatchPage()
            for job in self._jobs(page, options.updated({"device": device}), workspace):
                job.benchmark = start + job.benchmark
                jobs.append(job)
        super().__init__(jobs, options)

    def measure(self, session: Session) -> None:
        until_precise(session, session.plans, self.options, _ONE_CASE_SECONDS, long_look=False)

    def conclude(self, result: Result, plans: list[PlannedCase]) -> None:
        for start, page in self._pages.items():
            by_device: dict[object, list[tuple[str, Case]]] = defaultdict(list)
            for case in (case for case in result.cases if case.benchmark.startswith(start)):
                by_device[case.device_index].append((case.benchmark.removeprefix(start), case))
            for device, cases in by_device.items():
                title = (start + f"Device {device}" * (device is not None)).strip()
                prefix = f"{title}: " * bool(title)
                rows = self._findings(page, cases)
                notes = [
                    *advice.in_general(rows, page),
                    *advice.for_own_case(rows, self._spec, page),
                ]
                result.notes += [prefix + text for text in notes]
                for row in rows:
                    row.name = prefix + row.name
                result.breakdown += rows

    def _jobs(self, page: DispatchPage, options: Options, workspace: Workspace) -> Iterator[Job]:
        for name, given in page.launches.items():
            yield (job := FixtureJob(page.launch_fixture, given, options, benchmark=name))
        job.hosts(workspace)  # Where no device works, that is known before any slow import.
        spins = {f"spin-{call}": _SPINS | {"call": call} for call in page.callers}
        for name, given in (spins | own_case.spins(self._spec, page)).items():
            yield FixtureJob(page.spin_fixture, given, options, [list(_SPINS)], benchmark=name)
        for name, (fixture, given) in page.libraries.items():
            try:
                (job := FixtureJob(fixture, given, options, benchmark=name)).describe(workspace)
            except InputError as error:
                self._lacking[name] = str(error).splitlines()[0].rpartition(": ")[2]
            else:
                yield job

    def _findings(self, page: DispatchPage, cases: list[tuple[str, Case]]) -> list[Finding]:
        named = {n: Case(fixture=n, params={}, reason=why) for n, why in self._lacking.items()}
        named |= cases
        ladders = {
            call: [case for name, case in cases if name == f"spin-{call}" and case.measured]
            for call in page.callers
        }
        break_evens = (
            break_even(ladders[call], share, call, caller)
            for call, caller in page.callers.items()
            for share in BREAK_EVEN_SHARES
        )
        own = own_case.findings(named, self._spec, page)
        return [*page.findings(Rows(named)), *break_evens, *own]
