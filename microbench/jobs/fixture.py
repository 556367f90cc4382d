"""The job of measuring one fixture over a grid of parameter values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

from microbench.errors import InputError, unknown
from microbench.fixture.parameters import Value, spell
from microbench.fixture.sources import digest
from microbench.jobs.base import Bench, Job, device_param
from microbench.plan.host import Host
from microbench.plan.options import OPTION_NAMES, Options, flag
from microbench.plan.planned import Planned
from microbench.plan.targets import locate
from microbench.plan.values import axes_of, grid, values_of
from microbench.result.files import check_writable
from microbench.result.model import Case, label
from microbench.worker.protocol import Description

RESERVED = OPTION_NAMES | {"help", "options"}


@dataclass
class FixtureJob(Job):
    """A fixture, with a value or several for any of its parameters."""

    fixture: object
    given: Mapping[str, Any] = field(default_factory=dict)
    options: Options = field(default_factory=Options)
    zipped: Sequence[Sequence[str]] = ()
    """Sets of parameters whose values advance together instead of making a grid."""
    benchmark: str = ""
    folder: Path | None = None
    """Where relative paths among the values start, if not in the working folder."""

    def describe(self, bench: Bench) -> Description:
        """The fixture's description, once its parameters' names are known to be usable."""
        registered, target = locate(self.fixture, bench.registry)
        name = registered or (target.name if isinstance(self.fixture, type) else str(self.fixture))
        description = bench.describe(name, target, self.options)
        for parameter in description.parameters.keys() & RESERVED:
            raise InputError(
                f"The parameter {parameter!r} of {name} has the name of the runner's option "
                f"{flag(parameter)}. Rename the parameter."
            )
        return description

    def plan(self, bench: Bench) -> list[Planned]:
        registered, target = locate(self.fixture, bench.registry)
        description = self.describe(bench)
        parameters, name = description.parameters, registered or description.name
        values = self._values(description)
        axes = axes_of(values, self.zipped)
        grid(axes)  # Refuses too large a grid before a device is opened.
        scope = target.file
        hosts = [Host.of(self.options, scope)]
        if description.needs_device:
            hosts = bench.hosts(self.options, scope)

        swept = [key for key in parameters if len(set(values[key])) > 1]
        shown = ("device", *(key for key in parameters if key in swept or key in self.given))
        variants = tuple(key for key in swept if parameters[key].variant)
        sizes = tuple(k for k in swept if parameters[k].kind == "int" and k not in variants)
        bench.sources |= _inputs(description, values, set(swept) - set(variants))
        if target.pickled:
            bench.settings.append({"class": sha256(target.pickled).hexdigest()})
        plans = []
        for host in hosts:
            for point in grid(axes):
                params = {key: point[key] for key in parameters} | device_param(host, hosts)
                case = Case(
                    fixture=name,
                    params=params,
                    name=label(
                        self.benchmark or name, {k: v for k, v in params.items() if k in shown}
                    ),
                    benchmark=self.benchmark,
                    device=host.device.title if host.device else None,
                    iteration_name=description.iteration_name,
                    ranked_on=description.ranked_on,
                    units=description.units,
                )
                plans.append(Planned(case, target, host, self.options, shown, sizes, variants))
        return plans

    def command(self, plan: Planned) -> list[str] | None:
        if not isinstance(self.fixture, str):
            return None
        words = [self.fixture] if self.fixture == plan.case.fixture else ["run", self.fixture]
        for name, value in plan.case.params.items():
            if name in plan.shown:
                words.append(f"{flag(name)}={spell(value)}".replace(",", "\\,"))
        return words

    def _values(self, description: Description) -> dict[str, list[Value]]:
        parameters = description.parameters
        for name in self.given.keys() - parameters.keys():
            if name in OPTION_NAMES:
                raise InputError(f"{name} is a setting of the runner: put it in the options.")
            raise unknown("parameter", name, parameters)
        values = {}
        for name, parameter in parameters.items():
            if name in self.given:
                values[name] = values_of(name, parameter, self.given[name], self.folder)
            elif parameter.default is ...:
                raise InputError(
                    f"{flag(name)} is required: {description.name}.{name} has no default. If it is "
                    "not meant as a parameter, remove its annotation."
                )
            else:
                values[name] = list(parameter.sweep or [parameter.default])
        return values


def _inputs(
    description: Description, values: dict[str, list[Value]], swept: set[str]
) -> dict[str, str]:
    """The hashes of the files that a job reads. Refuses an output that would lose data."""
    paths = {
        name: {Path(str(value)).resolve() for value in values[name] if value}
        for name, parameter in description.parameters.items()
        if parameter.kind == "path"
    }
    outputs = {name: paths.pop(name) for name in list(paths) if description.parameters[name].output}
    inputs = {Path(file).resolve() for file in description.files}
    inputs = inputs.union(*paths.values())
    for name, written in outputs.items():
        if written & inputs:
            raise InputError(f"{flag(name)} would overwrite an input of this run.")
        if written and swept - {name}:
            sweeps = ", ".join(map(flag, sorted(swept - {name})))
            raise InputError(
                f"Each value of {sweeps} would overwrite {flag(name)}; give one value."
            )
        for path in written:
            check_writable(path)
    return {str(path): digest(path) for path in sorted(inputs) if path.is_file()}
