"""Choosing devices. A device counts as working only once its back end's probe has run on it."""

import os

from microbench.engine.pool import Pool
from microbench.engine.scratch import check_room
from microbench.engine.templates import Need
from microbench.engine.worker import Worker
from microbench.errors import InputError, NoDeviceError
from microbench.fixture.device import Device, no_match
from microbench.plan.host import Host, Interpreter
from microbench.plugins.backend import Backend, Probed
from microbench.plugins.registry import Registry
from microbench.worker.protocol import Call, Failure

_PREFERENCE = ("gpu", "accelerator", "cpu", "other")
_PLAIN = Need(Host(Interpreter()))


def survey(
    pool: Pool, registry: Registry, name: str, need: Need = _PLAIN, wanted: str = "all"
) -> list[Probed]:
    """Probe the devices that `wanted` names, best first: all, or else until one works."""
    backend, reference = registry.backend(name), registry.backends[name]
    workers: list[Worker] = []

    def ask(function: str, *arguments: object) -> object:
        if not (workers and workers[-1].usable):  # One worker does, as starting a driver is slow.
            if isinstance(worker := pool.take(need), Failure):
                return worker
            workers.append(worker)
        call = Call(f"microbench.worker.devices:{function}", (reference, *arguments))
        return workers[-1].call(call)

    try:
        if not isinstance(devices := ask("list_devices"), list):
            assert isinstance(devices, Failure)
            raise NoDeviceError(f"Listing the {backend.title} devices failed: {devices.reason}")
        if not wanted:
            devices = backend.candidates(devices, os.environ | dict(need.host.interpreter.env))
        probed: list[Probed] = []
        for device in _matching(backend, devices, wanted):
            match ask("probe", device, pool.scratch):
                case Failure(reason=reason):
                    check_room(pool.scratch)
                    probed.append(Probed(device, reason))
                case Device() as working:
                    probed.append(Probed(working, None))
                    if wanted != "all":
                        break
        return probed
    finally:
        for worker in workers:
            pool.retire(worker)


def choose(
    pool: Pool, registry: Registry, name: str, need: Need, device: str | int | None
) -> list[Device]:
    """The working devices for `--device`: the best match of each comma-separated part."""
    chosen: list[Device] = []
    for wanted in str("" if device is None else device).split(","):
        owner, rest = registry.split_device(wanted)
        probed = survey(pool, registry, name, need, rest if owner == name else wanted)
        if all(each.problem for each in probed):
            raise NoDeviceError(no_device(registry.backend(name), probed))
        pool.warnings |= dict.fromkeys(_broken(probed))
        chosen += [each.device for each in probed if not each.problem]
    return list({each.index: each for each in chosen}.values())


def no_device(backend: Backend, probed: list[Probed]) -> str:
    """The message for when none of the devices asked for works."""
    lines = [f"No working {backend.title} device.", *_broken(probed), backend.remedy()]
    return "\n".join(filter(None, lines))


def _broken(probed: list[Probed]) -> list[str]:
    return [f"{each.device.title} does not work: {each.cause}" for each in probed if each.problem]


def _matching(backend: Backend, devices: list[Device], wanted: str) -> list[Device]:
    text = wanted.strip().lower()

    def matches(device: Device) -> bool:
        if text in _PREFERENCE:
            return device.kind == text
        if text.isdecimal():
            return device.index == int(text)
        return text in ("", "all") or backend.is_named(device, text)

    if devices and not any(map(matches, devices)):
        raise InputError(no_match(f"--device {wanted}", devices))
    return sorted(filter(matches, devices), key=lambda each: _PREFERENCE.index(each.kind))
