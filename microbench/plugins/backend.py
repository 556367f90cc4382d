"""What a back end implements. docs/backends.md walks through one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from microbench.fixture.device import Device, DeviceFixture
from microbench.fixture.remarks import Clocks, Remarks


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


class NoDeviceWork(Exception):
    """`run` gave the device nothing to do, so it is to be timed as plain code."""


class ProcessWork:
    """All that this process starts on a back end's devices, through any library.

    It needs nothing from the fixture. Host time ranks, and gates judge device time as well.
    """

    device: Device
    """The one that is in use, or the first of several."""
    opens_early: bool = False
    """Later visits would find the same state if `open` were called before their fixture's setup."""

    def finisher(self) -> Callable[[], object]:
        """The quickest function that waits for it all. Its calls are timed."""
        raise NotImplementedError

    def evict(self) -> None:
        """Empty the devices' caches, for `--cold`."""
        raise NotImplementedError

    def recording(self) -> AbstractContextManager[object]:
        """Entered around the pass that takes device time. It may raise NoDeviceTime."""
        raise NoDeviceTime

    def mark(self, begins: bool) -> None:
        """In that pass, an iteration is about to begin, or has just been finished."""

    def read(self, count: int) -> Mapping[str, Sequence[float]]:
        """The "device" nanoseconds, and any other metrics, of the latest iterations.

        It may raise NoDeviceTime or NoDeviceWork.
        """
        raise NoDeviceTime


class Sensors:
    """A card's own readings."""

    def clocks(self) -> Clocks:
        """Its clocks now, and what holds them down."""
        raise NotImplementedError

    def joules(self) -> float:
        """Its counter of energy, which may move in steps."""
        raise NotImplementedError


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
    optional: ClassVar[bool] = False
    """Most machines have none of its devices, so that is worth no word."""
    library: ClassVar[str] = ""
    """The shared library of its driver. Any visit that loads this is offered to `adopt`."""
    dispatch_page: ClassVar[str] = ""
    """The "module:Class" of its part of `microbench dispatch`."""

    # These run in workers.

    def devices(self) -> list[Device]:
        """Every device, working or not, indexed from 0."""
        raise NotImplementedError

    def open(self, device: Device, scratch: Path) -> None:
        """Make a device ready for this process. All of a run's workers share `scratch`."""

    def probe(self, device: Device) -> float | None:
        """Prove that the open device works, or raise. Returns its `clock_ratio`."""
        raise NotImplementedError

    def attach(self, fixture: DeviceFixture, remarks: Remarks) -> DeviceWork | ProcessWork:
        """Give a new fixture what its base class promises, before its `setup`."""
        raise NotImplementedError

    def adopt(self, remarks: Remarks) -> ProcessWork | None:
        """The work of a fixture that knows nothing of this back end, if it has opened a device."""
        return None

    def sensors(self, device: Device) -> Sensors | None:
        """Those of a GPU, which may be another back end's. Asked only of one with a `library`."""
        return None

    # These run in the parent.

    def confined_to(self, device: Device) -> Mapping[str, str]:
        """The variables that make a device the one that any library in a worker will use."""
        return {}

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
