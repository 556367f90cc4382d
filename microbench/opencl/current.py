"""The device that this worker was started for."""

from dataclasses import dataclass
from pathlib import Path

import pyopencl as cl

from microbench.errors import MicrobenchError
from microbench.opencl.discovery import devices_by_platform
from microbench.worker.device import Device


@dataclass(frozen=True)
class Opened:
    """A device with the context that all of a worker's cases share."""

    info: Device
    device: cl.Device
    context: cl.Context
    scratch: Path


_opened: Opened | None = None


def open_device(info: Device, scratch: str) -> Opened:
    """Make a device the current one."""
    global _opened
    device = devices_by_platform()[info.platform_index][info.index_in_platform]
    if device.name.strip() != info.name:
        raise MicrobenchError(f"Device {info.index} is no longer {info.name}, but {device.name}.")
    _opened = Opened(info, device, cl.Context([device]), Path(scratch))
    return _opened


def opened() -> Opened:
    """The current device."""
    if _opened is None:
        raise MicrobenchError("An OpenCL fixture gets its device from the runner: use measure().")
    return _opened
