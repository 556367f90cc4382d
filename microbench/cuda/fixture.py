"""The base class of fixtures that name CUDA as their device."""

import ctypes
from typing import Any, ClassVar

from microbench.cuda import driver
from microbench.extension import Device, DeviceFixture


class CUDAFixture(DeviceFixture):
    """A fixture for which `--device` picks a GPU. That is then device 0 for every library.

    `run` starts work through any library and on any stream. It need neither wait nor return it.
    """

    runs_on: ClassVar[str] = "cuda"
    ranked_on: ClassVar[str] = "host"
    """Set it to "device" to rank on the time in which kernels and copies ran."""

    device: Device

    def call_driver(self, function: str, *arguments: Any) -> None:
        """Call a function of the driver's C interface, and raise if it fails."""
        driver.call(function, *arguments)

    def from_driver(self, function: str, *arguments: Any) -> int:
        """The same for one that puts a handle in its first argument, which is left out here."""
        return driver.get(function, *arguments)

    def driver_address(self, function: str) -> int:
        """Where compiled code finds such a function."""
        return ctypes.cast(getattr(driver.library(), function), ctypes.c_void_p).value or 0

    def load_kernel(self, ptx: str, name: str) -> int:
        """The handle of a kernel in some PTX, which the driver compiles."""
        return driver.load_kernel(ptx, name)
