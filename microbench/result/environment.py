"""The facts that a rerun needs. Never the process environment or the host's name."""

import hashlib
import os
import platform
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

_CPU = "/sys/devices/system/cpu"


def system_file(path: str) -> str | None:
    """The text of a file under /proc or /sys, where the system has it."""
    try:
        return Path(path).read_text().strip()
    except OSError:
        return None


def usable_cpus() -> int:
    """How many CPUs this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def machine(packages: Iterable[str] = ()) -> dict[str, Any]:
    """The machine and the software, as they are now. `packages` are recorded too."""
    cpuinfo = system_file("/proc/cpuinfo") or ""
    model = re.search(r"^model name\s*: (.*)", cpuinfo, re.MULTILINE)
    boost = system_file(f"{_CPU}/cpufreq/boost")
    no_turbo = system_file(f"{_CPU}/intel_pstate/no_turbo")
    versions = {"python": platform.python_version()}
    for package in ("microbench-cl", "numpy", "scipy", *packages):
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    facts = {
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "cpu": model[1] if model else platform.machine(),
        "cpus": usable_cpus(),
        "virtual": " hypervisor" in cpuinfo,
        "governor": system_file(f"{_CPU}/cpu0/cpufreq/scaling_governor"),
        "turbo": boost == "1" or no_turbo == "0" if boost or no_turbo else None,
        "clocksource": system_file(
            "/sys/devices/system/clocksource/clocksource0/current_clocksource"
        ),
        "load": round(os.getloadavg()[0], 2),
        "versions": versions,
    }
    return facts | {"machine": fingerprint(facts)}


def fingerprint(facts: Mapping[str, Any]) -> str:
    """Equal for machines of one kind, such as a CI service's runners, and through their updates."""
    system = str(facts.get("system") or "?").split()
    kind = facts.get("cpu"), facts.get("cpus"), system[0], system[-1]
    return hashlib.sha256(ascii(kind).encode()).hexdigest()[:8]
