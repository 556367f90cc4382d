"""Choosing devices. A device counts as working only once a probe kernel has run on it."""

import os
import platform
import sys
from dataclasses import dataclass, replace

from microbench.errors import InputError, NoDeviceError
from microbench.plan.host import Host
from microbench.scheduler.pool import START_SECONDS, Pool, usable
from microbench.worker.device import Device
from microbench.worker.protocol import Call, Failure

_PREFERENCE = ("gpu", "accelerator", "cpu", "other")
_LIST = Call("microbench.opencl.discovery:describe_devices")


@dataclass(frozen=True)
class Probed:
    """A device, and why it does not work, if it does not."""

    device: Device
    problem: str | None


def survey(pool: Pool, host: Host, wanted: str = "all", enough: int | None = None) -> list[Probed]:
    """Probe the devices that `wanted` names, best first, until `enough` of them work."""
    worker = pool.take(host)
    try:
        devices = worker.call(_LIST, START_SECONDS) if usable(worker) else worker.answer
        if isinstance(devices, Failure):
            raise NoDeviceError(f"Listing the OpenCL devices failed: {devices.reason}")
        probed: list[Probed] = []
        for device in _matching(devices, wanted, host):
            if not usable(worker):
                pool.retire(worker)
                worker = pool.take(host)
            call = Call("microbench.opencl.probe:probe", (device, str(pool.scratch)))
            answer = worker.call(call, START_SECONDS)
            failed = isinstance(answer, Failure)
            probed.append(Probed(device, answer.reason) if failed else Probed(answer, None))
            if sum(each.problem is None for each in probed) == enough:
                break
        return probed
    finally:
        pool.retire(worker)


def choose(pool: Pool, host: Host, device: str | int | None) -> list[Device]:
    """The working devices for `--device`: the best match of each comma-separated part."""
    chosen: list[Device] = []
    for wanted in str("" if device is None else device).split(","):
        probed = survey(pool, replace(host, scope=None), wanted, None if wanted == "all" else 1)
        if all(each.problem for each in probed):
            raise no_device(probed)
        pool.warnings += [text for text in _broken(probed) if text not in pool.warnings]
        chosen += [each.device for each in probed if not each.problem]
    return list({each.index: each for each in chosen}.values())


def no_device(probed: list[Probed]) -> NoDeviceError:
    """The error for when none of the devices asked for works."""
    return NoDeviceError("\n".join(["No working OpenCL device.", *_broken(probed), remedy()]))


def _broken(probed: list[Probed]) -> list[str]:
    return [f"{p.device.title} does not work: {gist(p.problem)}" for p in probed if p.problem]


def _matching(devices: list[Device], wanted: str, host: Host) -> list[Device]:
    context = dict(host.env).get("PYOPENCL_CTX", os.environ.get("PYOPENCL_CTX"))
    asked = f"--device {wanted}"
    if not wanted and context:
        asked, (of_platform, _, of_device) = f"PYOPENCL_CTX={context}", context.partition(":")
        found = [
            each
            for each in devices
            if _names(of_platform, each.platform_index, each.platform)
            and any(_names(one, each.index_in_platform, each.name) for one in of_device.split(","))
        ]
    elif wanted.lower() in _PREFERENCE:
        found = [each for each in devices if each.kind == wanted.lower()]
    else:
        found = [e for e in devices if wanted == "all" or _names(wanted, e.index, e.title)]
    if devices and not found:
        listed = "".join(f"\n  {each.index}: {each.title}, {each.kind}" for each in devices)
        raise InputError(f"{asked} matches no device. The devices are:{listed}")
    return sorted(found, key=lambda each: _PREFERENCE.index(each.kind))


def _names(wanted: str, index: int, name: str) -> bool:
    wanted = wanted.strip().lower().replace("pocl", "portable computing language")
    return int(wanted) == index if wanted.isdecimal() else wanted in name.lower()


def gist(problem: str) -> str:
    """The line of a failure that says the most."""
    lines = problem.splitlines()
    return next((line.strip() for line in lines[1:] if "error:" in line), lines[0])


def remedy() -> str:
    """The command that gives this machine a working driver."""
    system = "install pocl-opencl-icd (Debian, Ubuntu) or pocl (Fedora, Arch, Homebrew)"
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        return f"For a CPU device, {system}. For a GPU, install its vendor's OpenCL driver."
    if " " in sys.prefix:
        return (
            f"Intel's CPU runtime can't work in {sys.prefix}, as that path holds a space. Install "
            f"microbench-cl[cpu] in an environment elsewhere, or {system}."
        )
    return (
        f"For a CPU device, run: {sys.executable} -m pip install intel-opencl-rt intel-cmplr-lib-rt"
        f"\nOr {system}. For a GPU, install its vendor's OpenCL driver."
    )
