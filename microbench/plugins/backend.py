"""What a back end implements. docs/backends.md walks through one."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from microbench.fixture.device import Device, DeviceFixture
from microbench.fixture.remarks import Remarks


@dataclass(frozen=True)
class Probed:
    """A device, and why it does not work, if it does not."""

    device: Device
    problem: str | None

    @property
    def cause(self) -> str:
        """The problem in one line: a compiler's first error, or else its first line."""
        first, *rest = (self.problem or "").split("\n")
        return next((line.strip() for line in rest if "error:" in line), first)


@dataclass(frozen=True)
class Diagnosis:
    """One line of `microbench doctor`."""

    level: Literal["ok", "warning", "problem"]
    text: str
    fix: str | None = None


class NoDeviceTime(Exception):
    """This fixture's work can't be timed on the device. A message becomes a warning."""


class DeviceWork:
    """The work of one fixture on the open device, during one visit.

    `returned` is always what the latest `run` returned. Only `finish` is timed.
    """

    def finish(self, returned: Any) -> None:
        """Wait for all that `run` started."""
        raise NotImplementedError

    def drain(self) -> None:
        """Wait until the device is idle. Called before every iteration, and after the last."""
        raise NotImplementedError

    def check(self, returned: Any) -> None:
        """Raise if the work failed without `finish` noticing. Called after every iteration."""

    def evict(self) -> None:
        """Empty the device's caches, for `--cold`."""
        raise NotImplementedError

    def profiling(self, returned: Any) -> AbstractContextManager[object]:
        """Entered around the pass that takes device time. It may raise NoDeviceTime."""
        return nullcontext()

    def device_time(self, returned: Any, host: int) -> float:
        """The nanoseconds that an iteration took on the device, given those on the host.

        NaN marks a reading that can't be true.
        """
        raise NoDeviceTime

    def device_parts(self, returned: Any, host: int) -> Mapping[str, float]:
        """The nanoseconds of an iteration's named parts, which become metrics."""
        return {}


class Backend:
    """A family of devices. Its module is imported in the parent, so it must not load a driver."""

    title: ClassVar[str]
    """Its name in messages."""
    packages: ClassVar[tuple[str, ...]] = ()
    """Distributions whose versions a result should record."""
    variables: ClassVar[tuple[str, ...]] = ()
    """The starts of the names of variables that steer its drivers, and are harmless to save."""
    ceilings: ClassVar[Mapping[str, tuple[str, Mapping[str, Any]]]] = {}
    """For `--ceilings`: by kind of work, a fixture and the parameters that reach its peak rate."""

    # These run in workers.

    def devices(self) -> list[Device]:
        """Every device, working or not, indexed from 0."""
        raise NotImplementedError

    def open(self, device: Device, scratch: Path) -> None:
        """Make a device ready for this process. All of a run's workers share `scratch`."""

    def probe(self, device: Device) -> float | None:
        """Prove that the open device works, or raise. Returns its `clock_ratio`."""
        raise NotImplementedError

    def attach(self, fixture: DeviceFixture, remarks: Remarks) -> DeviceWork:
        """Give a new fixture what its base class promises, before its `setup`."""
        raise NotImplementedError

    # These run in the parent.

    def candidates(self, devices: list[Device], variables: Mapping[str, str]) -> list[Device]:
        """The devices to choose from when there is no `--device`, given the workers' variables."""
        return devices

    def is_named(self, device: Device, text: str) -> bool:
        """Whether some lower-case text from `--device` names a device."""
        return text in device.title.lower()

    def remedy(self) -> str:
        """What to install where no device works."""
        return ""

    def diagnose(self, probed: list[Probed]) -> Iterable[Diagnosis]:
        """What `doctor` should say of the drivers, besides its lines on each probe and clock."""
        return ()

    def fix_for(self, broken: Probed) -> str:
        """What `doctor` should advise for a device whose probe failed."""
        return f"Update or remove this driver. {self.remedy()}"
