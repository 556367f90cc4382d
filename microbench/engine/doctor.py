"""What stands between this machine and trustworthy figures, and how to mend each thing."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from microbench.plugins.backend import Backend, Diagnosis, Probed
from microbench.result.environment import machine

_BUSY_PERCENT = 15
"""A desktop's idle chatter stays below this."""


def device_checks(backend: Backend, probed: list[Probed]) -> Iterator[Diagnosis]:
    """The drivers found, each device's probe, and each device's clock."""
    drivers = dict.fromkeys(f"{each.device.platform}, {each.device.driver}" for each in probed)
    yield from (Diagnosis("ok", f"Driver: {name}") for name in drivers)
    yield from backend.diagnose(probed)
    for each in probed:
        device, name = (
            each.device,
            f"{backend.title} device {each.device.index}, {each.device.name}",
        )
        if each.problem:
            text = f"{name}: the probe kernel failed: {each.cause}"
            yield Diagnosis("warning", text, backend.fix_for(each))
            continue
        yield Diagnosis("ok", f"{name}: built and ran the probe kernel")
        if device.clock_is_sound:
            yield Diagnosis("ok", f"{name}: its clock reads {device.clock_ratio:.3f} of the host's")
            continue
        reading = (
            f"reads {device.clock_ratio:.3g} of the host's" if device.clock_ratio else "is dead"
        )
        fix = "Update the driver. Until then, microbench reports host time alone for this device."
        yield Diagnosis("warning", f"{name}: its clock {reading}", fix)
    if all(each.problem for each in probed):
        yield Diagnosis("problem", f"No working {backend.title} device", backend.remedy())


def noise_checks() -> Iterator[Diagnosis]:
    """What makes timings wander."""
    facts = machine()
    busy = psutil.cpu_percent(0.2)
    if busy > _BUSY_PERCENT:
        yield Diagnosis(
            "warning", f"The CPUs are {busy:.0f}% busy", "Stop other work; `top` lists it."
        )
    else:
        yield Diagnosis("ok", f"The CPUs are {busy:.0f}% busy")
    if facts["governor"] not in (None, "performance"):
        fix = "sudo cpupower frequency-set -g performance"
        yield Diagnosis("warning", f"The CPU governor is {facts['governor']}", fix)
    if facts["turbo"]:
        intel = Path("/sys/devices/system/cpu/intel_pstate/no_turbo")
        value, file = (1, intel) if intel.exists() else (0, intel.parents[1] / "cpufreq/boost")
        yield Diagnosis("warning", "Turbo boost is on", f"echo {value} | sudo tee {file}")
    if facts["clocksource"] in ("hpet", "acpi_pm", "jiffies", "xen"):
        fix = "echo tsc | sudo tee /sys/devices/system/clocksource/clocksource0/current_clocksource"
        yield Diagnosis(
            "warning", f"The clock source, {facts['clocksource']}, is slow to read", fix
        )
    with suppress(OSError):  # psutil raises where the system lists no power supplies.
        if (battery := psutil.sensors_battery()) and battery.power_plugged is False:
            yield Diagnosis("warning", "Running on battery", "Plug the machine in.")
    if facts["virtual"]:
        fix = "Compare with `microbench ab`, which interleaves, not across separate runs."
        yield Diagnosis("warning", "This is a virtual machine, so its neighbours add noise", fix)
