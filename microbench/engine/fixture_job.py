"""The job of measuring one fixture over a grid of parameter values."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from microbench.engine import finding
from microbench.engine.grid import Grid
from microbench.engine.job import Definitions, Job, device_param, host_of
from microbench.engine.workspace import Workspace
from microbench.errors import InputError, unknown
from microbench.fixture.parameters import Value, spell
from microbench.plan.host import Host
from microbench.plan.options import OPTION_NAMES, RESERVED_NAMES, Options
from microbench.plan.planned import PlannedCase
from microbench.plan.secrets import HIDDEN, is_secret
from microbench.plan.settings import flag
from microbench.plan.targets import locate
from microbench.plan.this_process import runtime_that_forks_lose
from microbench.plan.values import axes_of, values_of
from microbench.result.files import check_writable
from microbench.result.model import Case, label
from microbench.worker.digest import digest
from microbench.worker.protocol import Description
from microbench.worker.sources import is_installed

if TYPE_CHECKING:
    from microbench.engine.session import Session

_BY_VALUE = (
    "ran in fresh interpreters, which got its code and values, and the settings of decimal, of "
    "the collector and of numpy's errors. They have no other state of the calling process."
)


@dataclass
class FixtureJob(Job):
    """A fixture, with a value or several for any of its parameters."""

    fixture: object
    given: Mapping[str, Any] = field(default_factory=dict)
    options: Options = field(default_factory=Options)
    zipped: Sequence[Sequence[str]] = ()
    """Sets of parameters whose values advance together instead of making a grid."""
    folder: Path | None = None
    """Where relative paths start, if not in the working folder."""
    benchmark: str = ""

    def describe(self, workspace: Workspace) -> Description:
        """The fixture's description, once its parameters' names are known to be usable."""
        located = locate(self.fixture, workspace.registry, self.folder, self.options)
        self._registered, self._target = located
        self._token = workspace.share_with_forks(self.fixture) if self._target.held else None
        named = isinstance(self.fixture, str | os.PathLike)
        name = str(self.fixture) if named else self._target.name
        description = workspace.describe(name, self._target, self.options)
        for parameter in description.parameters.keys() & RESERVED_NAMES:
            if description.is_class:
                raise InputError(
                    f"The parameter {parameter!r} of {name} has the name of the runner's option "
                    f"{flag(parameter)}. Rename the parameter."
                )
        return description

    def hosts(self, workspace: Workspace) -> list[Host]:
        """Where it will run."""
        description = self._described(workspace)
        self._built_in = self._registered in workspace.registry.built_in_fixtures
        via = self._target if self._built_in else None
        return workspace.hosts(self.options, description.runs_on, via)

    def parts(self, workspace: Workspace) -> Sequence[Job]:
        return finding.parts(self, workspace)

    def definitions(self, workspace: Workspace) -> Definitions:
        description = self._described(workspace)
        file = self._target.file or description.file
        own = file and not (is_installed(file) or self._registered)
        entered = [str(Path(file).resolve())] if file and own else []
        return Definitions(
            entered, description.imported, names=[self.benchmark or description.name]
        )

    def plan(self, workspace: Workspace) -> list[PlannedCase]:
        self._description = description = self.describe(workspace)
        parameters, values = description.parameters, self._values(self.given)
        axes, self._known = axes_of(values, self.zipped), values
        swept = [key for key in parameters if len(set(values[key])) > 1]
        self._variants = tuple(key for key in swept if parameters[key].variant)
        if (
            swept
            and not (self._variants or self.benchmark)
            and self.options.budget not in (None, "all")
        ):
            raise InputError(
                "--budget searches variants, and none of the swept parameters is one. Declare "
                "them with param(variant=True)."
            )
        self._hosts = self.hosts(workspace)

        self._shown = tuple(key for key in parameters if key in swept or key in self.given)
        self._shown += ("device",) * bool(description.runs_on)
        self._sizes = tuple(
            k for k in swept if parameters[k].kind == "int" and not parameters[k].variant
        )
        code = workspace.predating(description.imported)
        if own := description.file and str(Path(description.file).resolve()):
            code[own] = code.get(own) or digest(Path(own))
        data = _inputs(description, values, set(swept) - set(self._variants), code)
        workspace.sources |= data | code
        workspace.data |= data.keys() - code.keys()
        self._secret = {n: v for n, v in values.items() if is_secret(n, parameters[n], v)}
        for name, hidden in self._secret.items():
            workspace.secrets.add_parameter(name, hidden)
        if self.options.python:
            workspace.settings.append({"python": description.python})
        if self._target.pickled:
            workspace.settings.append({"class": _hash(self._target.pickled)})
        if self._token or self._target.arguments:
            workspace.settings.append({"code": self._token or _hash(self._target.arguments)})
        lost = self._token and runtime_that_forks_lose()
        self._may_fork = not (description.needs_fresh_interpreter or lost)
        return Grid(axes, self._variants).plan(self, workspace, self._hosts, self._case)

    def plan_case(self, workspace: Workspace, params: Mapping[str, Value]) -> PlannedCase:
        """Parameters that are left out take their first value, and so does `device`."""
        point = {name: values[0] for name, values in self._known.items()}
        for name, value in params.items():
            known = self._known.get(name, [])
            if name in self._secret:  # A saved case holds only its placeholder.
                value = next((v for v in known if _placeholder(v, known) == value), value)
            if name != "device" or name in self._known:
                point[name] = (
                    value
                    if value in known
                    else self._values({**self.given, name: [value]})[name][0]
                )
        return self._case(host_of(params, self._hosts), point)

    def prepare(self, session: "Session", plans: list[PlannedCase]) -> None:
        text, notes = f"{self._description.name} {_BY_VALUE}", session.result.notes
        if self._target.pickled and not self._registered and text not in notes:
            notes.append(text)

    def command(self, plan: PlannedCase) -> list[str] | None:
        if not isinstance(self.fixture, str):
            return None
        words = [self.fixture] if self._registered else ["run", self.fixture]
        if self._target.file and self.folder:
            words[-1] = str(self.folder / self.fixture)
        for name, value in plan.case.params.items():
            if name in plan.shown:
                words.append(f"{flag(name)}={spell(value)}".replace(",", "\\,"))
        return words

    def _described(self, workspace: Workspace) -> Description:
        return getattr(self, "_description", None) or self.describe(workspace)

    def _case(self, host: Host, point: Mapping[str, Value]) -> PlannedCase:
        description = self._description
        name = self._registered or description.name
        params = {key: point[key] for key in description.parameters}
        secret = {key: params[key] for key in self._secret}
        params |= {key: _placeholder(value, self._secret[key]) for key, value in secret.items()}
        params |= device_param(host, self._hosts)
        case = Case(
            fixture=name,
            params=params,
            name=label(
                self.benchmark or name, {k: v for k, v in params.items() if k in self._shown}
            ),
            benchmark=self.benchmark,
            device=host.device.title if host.device else None,
            iteration_name=description.iteration_name,
            ranked_on=description.ranked_on,
            units=description.units,
        )
        # The sides of a comparison must not meet on the word of the code that is being judged.
        company = "" if self._built_in else (self.side, self._target.name)
        return PlannedCase(
            case,
            self._target,
            host,
            self.options,
            self._shown,
            self._sizes,
            self._variants,
            shares=company if description.shares_process else None,
            may_fork=self._may_fork,
            may_batch=description.may_batch,
            secret_params=secret,
        )

    def _values(self, given: Mapping[str, Any]) -> dict[str, list[Value]]:
        parameters = self._description.parameters
        for name in given.keys() - parameters.keys():
            if name in OPTION_NAMES:
                raise InputError(f"{name} is a setting of the runner: put it in the options.")
            raise unknown("parameter", name, parameters)
        values = {}
        for name, parameter in parameters.items():
            if name in given:
                values[name] = values_of(name, parameter, given[name], self.folder)
            elif parameter.default is ...:
                raise InputError(
                    f"{flag(name)} is required: {self._description.name}.{name} has no default."
                    + " If it is not meant as a parameter, remove its annotation."
                    * self._description.is_class
                )
            else:
                values[name] = list(parameter.sweep or [parameter.default])
        return values


def _hash(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()


def _placeholder(value: Value, values: list[Value]) -> Value:
    """What stands for a secret's value in a result. Having none is no secret."""
    if value in (None, ""):
        return value
    return HIDDEN if len(values) == 1 else f"{HIDDEN}-{values.index(value) + 1}"


def _inputs(
    description: Description, values: dict[str, list[Value]], swept: set[str], code: Iterable[str]
) -> dict[str, str]:
    """The hashes of the files that its parameters name. Refuses an output that would lose data."""
    paths = {
        name: {Path(str(value)).resolve() for value in values[name] if value}
        for name, parameter in description.parameters.items()
        if parameter.kind == "path"
    }
    outputs = {name: paths.pop(name) for name in list(paths) if description.parameters[name].output}
    inputs = {path for each in paths.values() for path in each}
    for name, written in outputs.items():
        if written & {*inputs, *map(Path, code)}:
            raise InputError(f"{flag(name)} would overwrite an input of this run.")
        if written and swept - {name}:
            sweeps = ", ".join(map(flag, sorted(swept - {name})))
            raise InputError(
                f"Each value of {sweeps} would overwrite {flag(name)}; give one value."
            )
        for path in written:
            check_writable(path)
    return {str(path): digest(path) for path in sorted(inputs) if path.is_file()}
