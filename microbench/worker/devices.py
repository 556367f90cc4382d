"""The device that this worker has opened, through its back end."""

import ctypes
import os
import pkgutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from microbench.fixture.device import Device
from microbench.fixture.remarks import Remarks
from microbench.plugins.backend import Backend, ProcessWork, Sensors
from microbench.worker import channel


@dataclass(frozen=True)
class Opened:
    """A device, and the back end that opened it."""

    backend: Backend
    device: Device
    reference: str


@dataclass(frozen=True)
class Adopted:
    """A back end's "module:Class", and its hold on all that this process gives its devices."""

    backend: str
    work: ProcessWork


opened: Opened | None = None


def list_devices(backend: str) -> list[Device]:
    """The devices of the back end that "module:Class" names."""
    instance: Backend = pkgutil.resolve_name(backend)()
    return instance.devices()


def open_device(backend: str, device: Device, scratch: Path) -> None:
    """Open a device for the visits that follow."""
    global opened
    channel.enter_phase("opening the device")
    opened = Opened(pkgutil.resolve_name(backend)(), device, backend)
    opened.backend.open(device, scratch)


def probe(backend: str, device: Device, scratch: Path) -> Device:
    """Open a device and prove that it works. Returns it with the reading of its clock."""
    open_device(backend, device, scratch)
    assert opened
    channel.enter_phase("the probe")
    return replace(device, clock_ratio=opened.backend.probe(device))


def adopt(adopters: Iterable[tuple[str, str]], remarks: Remarks) -> Adopted | None:
    """The work of the first back end whose device this process has started to use."""
    for library, reference in adopters:
        try:
            ctypes.CDLL(library, os.RTLD_NOLOAD)
        except OSError:
            continue
        if work := pkgutil.resolve_name(reference)().adopt(remarks):
            return Adopted(reference, work)
    return None


def sensors_of(device: Device | None, adopters: Iterable[tuple[str, str]]) -> Sensors | None:
    """A GPU's sensors, from whichever back end knows the card."""
    if not (device and device.kind == "gpu"):
        return None
    offers = (pkgutil.resolve_name(reference)().sensors(device) for _, reference in adopters)
    return next(filter(None, offers), None)
