"""The device that this worker was started for."""

import sqlite3
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import pyopencl as cl

from microbench import MicrobenchError
from microbench.extension import Device
from microbench.opencl.discovery import devices_by_platform


@dataclass(frozen=True)
class Opened:
    """A device with the context that all of a worker's cases share."""

    info: Device
    device: cl.Device
    context: cl.Context
    scratch: Path


_opened: Opened | None = None


def open_device(info: Device, scratch: Path) -> None:
    """Make a device the current one."""
    global _opened
    device = devices_by_platform()[info.address[0]][info.address[1]]
    if device.name.strip() != info.name:
        raise MicrobenchError(f"Device {info.index} is no longer {info.name}, but {device.name}.")
    try:
        import_module("pyopencl.invoker")
    except (OSError, sqlite3.Error):  # It opens a cache, which a read-only home can't have.
        vars(cl)["_PYOPENCL_NO_CACHE"] = True
    _opened = Opened(info, device, cl.Context([device]), scratch)


def opened() -> Opened:
    """The current device."""
    if _opened is None:
        raise MicrobenchError("An OpenCL fixture gets its device from the runner: use measure().")
    return _opened
