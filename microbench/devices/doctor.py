"""What stands between this machine and trustworthy figures, and how to mend each thing."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from microbench.devices.selection import Probed, gist, remedy
from microbench.result.environment import machine, system_file


@dataclass(frozen=True)
class Check:
    """One finding."""

    level: Literal["ok", "warning", "problem"]
    text: str
    fix: str | None = None


def driver_checks(probed: list[Probed]) -> Iterator[Check]:
    """The drivers found, each device's probe, and each device's clock."""
    platforms = dict.fromkeys(f"{each.device.platform}, {each.device.driver}" for each in probed)
    yield from (Check("ok", f"Driver: {name}") for name in platforms)
    vendors = Path(os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors"))
    for entry in sorted(vendors.glob("*.icd")):
        library = Path(system_file(str(entry)) or "")
        if library.is_absolute() and not library.exists():
            fix = f"Reinstall that driver, or run: sudo rm {entry}"
            yield Check("warning", f"{entry} names {library}, which is missing", fix)
    if shutil.which("nvidia-smi") and not any("NVIDIA" in name for name in platforms):
        yield Check(
            "warning",
            "nvidia-smi is installed, but NVIDIA's OpenCL driver is not registered",
            "echo libnvidia-opencl.so.1 | sudo tee /etc/OpenCL/vendors/nvidia.icd",
        )
    for each in probed:
        yield from _device_checks(each)
    if all(each.problem for each in probed):
        yield Check("problem", "No working OpenCL device", remedy())


def _device_checks(probed: Probed) -> Iterator[Check]:
    device, problem = probed.device, probed.problem
    name = f"Device {device.index}, {device.name}"
    if problem:
        fix = f"Update or remove this driver. {remedy()}"
        if "unknown target CPU" in problem:
            fix = f"This PoCL predates the CPU: pip uninstall pocl-binary-distribution\n{remedy()}"
        elif "Portable" in device.platform and not shutil.which("ld"):
            fix = "PoCL needs a linker on PATH: sudo apt install binutils"
        yield Check("warning", f"{name}: the probe kernel failed: {gist(problem)}", fix)
        return
    yield Check("ok", f"{name}: built and ran the probe kernel")
    if device.clock_is_sound:
        yield Check("ok", f"{name}: its clock reads {device.clock_ratio:.3f} of the host's")
    else:
        reading = (
            f"reads {device.clock_ratio:.3g} of the host's" if device.clock_ratio else "is dead"
        )
        fix = "Update the driver. Until then, microbench reports host time alone for this device."
        yield Check("warning", f"{name}: its clock {reading}", fix)


def noise_checks() -> Iterator[Check]:
    """What makes timings wander."""
    facts = machine()
    busy = psutil.cpu_percent(0.2)
    if busy > 15:
        yield Check("warning", f"The CPUs are {busy:.0f}% busy", "Stop other work; `top` lists it.")
    else:
        yield Check("ok", f"The CPUs are {busy:.0f}% busy")
    if facts["governor"] not in (None, "performance"):
        fix = "sudo cpupower frequency-set -g performance"
        yield Check("warning", f"The CPU governor is {facts['governor']}", fix)
    if facts["turbo"]:
        intel = Path("/sys/devices/system/cpu/intel_pstate/no_turbo")
        value, file = (1, intel) if intel.exists() else (0, intel.parents[1] / "cpufreq/boost")
        yield Check("warning", "Turbo boost is on", f"echo {value} | sudo tee {file}")
    if facts["clocksource"] in ("hpet", "acpi_pm", "jiffies", "xen"):
        fix = "echo tsc | sudo tee /sys/devices/system/clocksource/clocksource0/current_clocksource"
        yield Check("warning", f"The clock source, {facts['clocksource']}, is slow to read", fix)
    if (battery := psutil.sensors_battery()) and not battery.power_plugged:
        yield Check("warning", "Running on battery", "Plug the machine in.")
    if facts["virtual"]:
        fix = "Compare with `microbench ab`, which interleaves, not across separate runs."
        yield Check("warning", "This is a virtual machine, so its neighbours add noise", fix)
