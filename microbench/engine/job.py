"""A job: what one measuring command, or one benchmark of a suite, asks for."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from microbench.engine.workspace import Workspace
from microbench.errors import InputError
from microbench.fixture.parameters import Value
from microbench.plan.host import Host
from microbench.plan.options import Options
from microbench.plan.planned import PlannedCase

if TYPE_CHECKING:
    from microbench.engine.searching import Search
    from microbench.engine.session import Session


@dataclass(frozen=True)
class Definitions:
    """The user's files that a job has imported, by their whole paths."""

    entered: Collection[str] = ()
    """Those that hold what it calls."""
    imported: Collection[str] = ()
    broken: Collection[str] = ()
    """Those of the `entered` that failed to load."""
    names: Collection[str] = ()
    """Of its benchmarks."""


class Job:
    """Turns itself into planned cases: one fixture's sweep, or a plugin's kind of work."""

    options: Options
    benchmark: str = ""
    """Its name in a suite."""
    side: str = ""
    """Its letter in a comparison."""
    threshold: float | None = None
    exhaustive: bool = False
    """None of its variants is to be dropped early."""
    searches: Sequence["Search"] = ()
    """What `Grid.plan` has left to be searched."""

    def parts(self, workspace: Workspace) -> Sequence["Job"]:
        """The jobs to run in its place, where it names several things."""
        return [self]

    def definitions(self, workspace: Workspace) -> Definitions:
        """Where its code comes from, for comparisons between checkouts."""
        return Definitions()

    def plan(self, workspace: Workspace) -> list[PlannedCase]:
        """The cases, in declared order. Bad input is refused here, before anything is timed."""
        raise NotImplementedError

    def plan_case(self, workspace: Workspace, params: Mapping[str, Value]) -> PlannedCase:
        """One more case, after `plan`. It must accept the `params` of a case that it gave."""
        raise NotImplementedError

    def prepare(self, session: "Session", plans: list[PlannedCase]) -> None:
        """Untimed work that must be done before these cases are visited."""

    def finish(self, plans: list[PlannedCase]) -> None:
        """Write into the cases what only the whole job shows."""

    def ceilings(self) -> Mapping[str, Mapping[str, Value]]:
        """Where its work calls for other peaks than the back end's usual: parameters by work."""
        return {}

    def command(self, plan: PlannedCase) -> list[str] | None:
        """The arguments of a command that measures one case again, if there can be one."""
        return None

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """Name this job in any complaint about input, where a run has several."""
        try:
            yield
        except InputError as error:
            owner = [self.side and f"Side {self.side}", self.benchmark, str(error)]
            raise type(error)(": ".join(filter(None, owner))) from None


def device_param(host: Host, hosts: list[Host]) -> dict[str, int]:
    """The parameter that tells cases apart when a job runs on several devices."""
    return {"device": host.device.index} if host.device and len(hosts) > 1 else {}


def host_of(params: Mapping[str, Value], hosts: list[Host]) -> Host:
    """The host that a case's `device` parameter names, or else the first."""
    named = (host for host in hosts if host.device and host.device.index == params.get("device"))
    return next(named, hosts[0])
