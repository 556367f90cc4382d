"""What the runner needs of a job, and what it lends one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from microbench.devices.selection import choose
from microbench.errors import InputError
from microbench.plan.host import Host
from microbench.plan.options import Options
from microbench.plan.planned import Planned
from microbench.plugins.registry import Registry
from microbench.scheduler.inspection import description_call
from microbench.scheduler.pool import Pool
from microbench.scheduler.session import Session
from microbench.worker.device import Device
from microbench.worker.protocol import Description, Failure, Target


@dataclass
class Bench:
    """What the jobs of one run share while they plan."""

    pool: Pool
    registry: Registry
    seed: int = 0
    sources: dict[str, str] = field(default_factory=dict)
    """The hash of each file that the run depends on."""
    settings: list[Any] = field(default_factory=list)
    """Whatever defines the work but is not among the cases' parameters."""
    _descriptions: dict[tuple[Target, Host], Description] = field(default_factory=dict)
    _devices: dict[tuple[Host, object], list[Device]] = field(default_factory=dict)

    def describe(self, name: str, target: Target, options: Options) -> Description:
        """Inspect a fixture in a child process."""
        key = target, Host.of(options)
        if key not in self._descriptions:
            call = description_call(target)
            answer = self.pool.call(key[1], call, options.timeout)
            if isinstance(answer, Failure):
                raise InputError(f"Can't load {name}: {answer.reason}")
            self._descriptions[key] = answer
        return self._descriptions[key]

    def hosts(self, options: Options, scope: str | None = None) -> list[Host]:
        """A host for each working device that the options ask for."""
        key = Host.of(options), options.device
        if key not in self._devices:
            self._devices[key] = choose(self.pool, *key)
        return [replace(key[0], device=device, scope=scope) for device in self._devices[key]]


@contextmanager
def workbench() -> Iterator[Bench]:
    """A bench whose workers and scratch files are gone when the block ends."""
    with Pool() as pool:
        yield Bench(pool, Registry())


class Job:
    """One fixture's sweep, or one kernel's grid."""

    options: Options
    benchmark: str = ""
    """Its name in a suite."""
    side: str = ""
    suite_file: Path | None = None
    threshold: float | None = None

    def plan(self, bench: Bench) -> list[Planned]:
        """The cases, in declared order. Bad input is refused here, before anything is timed."""
        raise NotImplementedError

    def prepare(self, session: Session, plans: list[Planned]) -> None:
        """Untimed work that must be done before the rounds."""

    def finish(self, plans: list[Planned]) -> None:
        """Write into the cases what only the whole job shows."""

    def command(self, plan: Planned) -> list[str] | None:
        """The arguments of a command that measures one case again, if there can be one."""
        return None

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name this job in any complaint about input, where a run has several."""
        try:
            yield
        except InputError as error:
            owner = [self.side and f"Side {self.side}", self.benchmark, str(error)]
            raise InputError(": ".join(filter(None, owner))) from None


def device_param(host: Host, hosts: list[Host]) -> dict[str, int]:
    """The parameter that tells cases apart when a job runs on several devices."""
    return {"device": host.device.index} if host.device and len(hosts) > 1 else {}
