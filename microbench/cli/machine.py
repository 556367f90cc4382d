"""`microbench devices` and `microbench doctor`."""

import textwrap
from typing import TYPE_CHECKING

import click

from microbench.cli.measuring import shared_workspace
from microbench.cli.presenting import emit
from microbench.errors import NoDeviceError

if TYPE_CHECKING:
    from microbench.plugins.backend import Probed


@click.command()
def devices() -> None:
    """List each back end's devices, and whether each works."""
    from microbench.engine.devices import no_device
    from microbench.output.text import columns

    registry, rows, lacking = shared_workspace().registry, [], []
    for name in registry.backends:
        try:
            if not (probed := _survey(name)) and registry.backend(name).optional:
                continue
            if all(each.problem for each in probed):
                raise NoDeviceError(no_device(registry.backend(name), probed))
            rows += [[name, *row] for row in _rows(probed)]
        except NoDeviceError as error:
            lacking.append(str(error))
    if not rows:
        raise NoDeviceError("\n".join(lacking) or "No installed plugin offers a back end.")
    headers = ["back end", "index", "kind", "device", "driver", "size", "state"]
    first = int(len({row[0] for row in rows}) == 1)
    emit(columns([row[first:] for row in rows], headers[first:]) + "\n")
    for text in lacking:
        click.echo(text, err=True)


@click.command()
def doctor() -> int:
    """Check drivers, clocks and noise, and say how to mend each."""
    from microbench.engine.doctor import device_checks, noise_checks
    from microbench.plugins.backend import Diagnosis

    registry, checks = shared_workspace().registry, []
    for name in registry.backends:
        backend = registry.backend(name)
        try:
            if (probed := _survey(name)) or not backend.optional:
                checks += list(device_checks(backend, probed))
        except NoDeviceError as error:
            fix = f"Remove the driver at fault. {backend.remedy()}"
            checks.append(Diagnosis("problem", str(error), fix))
    checks += noise_checks()
    registry.fixtures  # noqa: B018 (reading them finds clashes of names)
    checks += [Diagnosis("warning", text, "Upgrade or uninstall it.") for text in registry.problems]
    for check in checks:
        emit(f"{check.level:8} {check.text}\n")
        if check.fix:
            emit(textwrap.indent(f"Fix: {check.fix}", " " * 9) + "\n")
    return int(any(check.level == "problem" for check in checks))


def _survey(backend: str) -> "list[Probed]":
    from microbench.engine.devices import survey

    workspace = shared_workspace()
    return survey(workspace.pool, workspace.registry, backend)


def _rows(probed: "list[Probed]") -> list[list[str]]:
    best, rows = next(each for each in probed if not each.problem), []
    for each in sorted(probed, key=lambda each: each.device.index):
        device, state = each.device, "works, and is the best" if each is best else "works"
        size = f"{device.compute_units} units, {device.memory / 2**30:.1f} GiB"
        row = [str(device.index), device.kind, device.name, f"{device.platform}, {device.driver}"]
        rows.append([*row, size, f"broken: {each.cause}" if each.problem else state])
    return rows
