"""`microbench devices` and `microbench doctor`."""

import textwrap

import click

from microbench.cli.measuring import shared_bench
from microbench.cli.presenting import emit
from microbench.errors import NoDeviceError


@click.command()
def devices() -> None:
    """List the OpenCL devices, and whether each works."""
    from microbench.devices.selection import gist, no_device, survey
    from microbench.output.text import columns
    from microbench.plan.host import Host

    probed = survey(shared_bench().pool, Host())
    working = [each.device for each in probed if not each.problem]
    if not working:
        raise no_device(probed)
    rows = []
    for each in sorted(probed, key=lambda each: each.device.index):
        device = each.device
        state = "works, and is the best" if device is working[0] else "works"
        size = f"{device.compute_units} units, {device.memory / 2**30:.1f} GiB"
        driver = f"{device.platform}, {device.driver}"
        row = [str(device.index), device.kind, device.name, driver, size]
        rows.append([*row, f"broken: {gist(each.problem)}" if each.problem else state])
    emit(columns(rows, ["index", "kind", "device", "driver", "size", "state"]) + "\n")


@click.command()
def doctor() -> int:
    """Check drivers, clocks and noise, and say how to mend each."""
    from microbench.devices.doctor import Check, driver_checks, noise_checks
    from microbench.devices.selection import remedy, survey
    from microbench.plan.host import Host

    bench = shared_bench()
    try:
        checks = list(driver_checks(survey(bench.pool, Host())))
    except NoDeviceError as error:
        checks = [Check("problem", str(error), f"Remove the driver at fault. {remedy()}")]
    checks += noise_checks()
    bench.registry.fixtures  # noqa: B018 (reading them finds clashes of names)
    checks += [
        Check("warning", text, "Upgrade or uninstall it.") for text in bench.registry.problems
    ]
    for check in checks:
        emit(f"{check.level:8} {check.text}\n")
        if check.fix:
            emit(textwrap.indent(f"Fix: {check.fix}", " " * 9) + "\n")
    return int(any(check.level == "problem" for check in checks))
