"""The back end. The parent imports this, so whatever needs pyopencl is imported where it runs."""

import os
import platform
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from microbench import InputError
from microbench.extension import Backend, Device, DeviceWork, Diagnosis, Probed, Remarks, no_match

POCL = "Portable Computing Language"


def compiles_at_launch(device: Device) -> bool:
    """PoCL makes machine code at the first launch of each local size, and caches it."""
    return device.platform == POCL


class OpenCL(Backend):
    """A device's `address` is its platform's index, and its own within that."""

    title = "OpenCL"
    packages = ("pyopencl",)
    variables = ("PYOPENCL_", "POCL_", "OCL_ICD_", "CL_CONFIG_", "CUDA_")
    dispatch_page = "microbench.opencl.dispatch:OpenCLPage"
    ceilings: ClassVar = {"bytes": ("bandwidth", {}), "operations": ("flops", {"type": "fp32"})}

    def devices(self) -> list[Device]:
        from microbench.opencl.discovery import describe_devices

        return describe_devices()

    def open(self, device: Device, scratch: Path) -> None:
        from microbench.opencl.current import open_device

        open_device(device, scratch)

    def probe(self, device: Device) -> float | None:
        from microbench.opencl.probe import probe

        return probe()

    def attach(self, fixture: Any, remarks: Remarks) -> DeviceWork:
        from microbench.opencl.work import Work

        return Work(fixture, remarks)

    def candidates(self, devices: list[Device], variables: Mapping[str, str]) -> list[Device]:
        if not (context := variables.get("PYOPENCL_CTX")):
            return devices
        of_platform, _, of_devices = context.partition(":")
        found = [
            each
            for each in devices
            if _names(of_platform, each.address[0], each.platform)
            and any(_names(one, each.address[1], each.name) for one in of_devices.split(","))
        ]
        if devices and not found:
            raise InputError(no_match(f"PYOPENCL_CTX={context}", devices))
        return found

    def is_named(self, device: Device, text: str) -> bool:
        return _names(text, device.index, device.title)

    def remedy(self) -> str:
        system = "install pocl-opencl-icd (Debian, Ubuntu) or pocl (Fedora, Arch, Homebrew)"
        if (sys.platform, platform.machine()) != ("linux", "x86_64"):
            return f"For a CPU device, {system}. For a GPU, install its vendor's OpenCL driver."
        if " " in sys.prefix:
            return (
                f"Intel's CPU runtime can't work in {sys.prefix}, as that path holds a space. "
                f"Install microbench-cl[cpu] in an environment elsewhere, or {system}."
            )
        return (
            f"For a CPU device, run: {sys.executable} -m pip install intel-opencl-rt "
            f"intel-cmplr-lib-rt\nOr {system}. For a GPU, install its vendor's OpenCL driver."
        )

    def diagnose(self, probed: list[Probed]) -> Iterator[Diagnosis]:
        vendors = Path(os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors"))
        for entry in sorted(vendors.glob("*.icd")):
            with suppress(OSError):
                library = Path(entry.read_text().strip())
                if library.is_absolute() and not library.exists():
                    fix = f"Reinstall that driver, or run: sudo rm {entry}"
                    yield Diagnosis("warning", f"{entry} names {library}, which is missing", fix)
        if shutil.which("nvidia-smi") and not any("NVIDIA" in p.device.platform for p in probed):
            yield Diagnosis(
                "warning",
                "nvidia-smi is installed, but NVIDIA's OpenCL driver is not registered",
                "echo libnvidia-opencl.so.1 | sudo tee /etc/OpenCL/vendors/nvidia.icd",
            )

    def fix_for(self, broken: Probed) -> str:
        if "unknown target CPU" in (broken.problem or ""):
            uninstall = "pip uninstall pocl-binary-distribution"
            return f"This PoCL predates the CPU: {uninstall}\n{self.remedy()}"
        if broken.device.platform == POCL and not shutil.which("ld"):
            return "PoCL needs a linker on PATH: sudo apt install binutils"
        return super().fix_for(broken)


def _names(wanted: str, index: int, name: str) -> bool:
    wanted = wanted.strip().lower().replace("pocl", POCL.lower())
    return int(wanted) == index if wanted.isdecimal() else wanted in name.lower()
