"""The device that this worker has opened, through its back end."""

import pkgutil
from dataclasses import dataclass, replace
from pathlib import Path

from microbench.fixture.device import Device
from microbench.plugins.backend import Backend
from microbench.worker import channel


@dataclass(frozen=True)
class Opened:
    """A device, and the back end that opened it."""

    backend: Backend
    device: Device


opened: Opened | None = None


def list_devices(backend: str) -> list[Device]:
    """The devices of the back end that "module:Class" names."""
    instance: Backend = pkgutil.resolve_name(backend)()
    return instance.devices()


def open_device(backend: str, device: Device, scratch: Path) -> None:
    """Open a device for the visits that follow."""
    global opened
    channel.enter_phase("opening the device")
    opened = Opened(pkgutil.resolve_name(backend)(), device)
    opened.backend.open(device, scratch)


def probe(backend: str, device: Device, scratch: Path) -> Device:
    """Open a device and prove that it works. Returns it with the reading of its clock."""
    open_device(backend, device, scratch)
    assert opened
    channel.enter_phase("the probe")
    return replace(device, clock_ratio=opened.backend.probe(device))
