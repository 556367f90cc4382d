"""The options that a fixture's parameters become."""

from pathlib import Path
from typing import Any

import click

from microbench.engine import finding
from microbench.engine.fixture_job import FixtureJob
from microbench.engine.workspace import Workspace
from microbench.fixture.parameters import Parameter, spell
from microbench.plan.options import OPTION_NAMES, Options
from microbench.plan.secrets import HIDDEN, is_secret
from microbench.plan.settings import flag
from microbench.plan.values import CommandLineText
from microbench.plan.words import (
    CONTEXT,
    PASS_ON,
    Values,
    keywords_in,
    output_parameters,
    parameters_of,
)

_EARLY = {"python", "env", "timeout", "affinity", "priority"}
_METAVARS = {"int": "N", "float": "X", "str": "TEXT", "path": "FILE", "shape": "NxN"}
_SWEEPS = (
    "Any parameter can be swept: 1,10,100 is a list, 1..8 and 0..100+20 are ranges, and 1..1k*10 "
    "multiplies. Several sweeps make a grid. 4k is 4000; 4Ki, 4KiB and 2^12 are 4096."
)


def parse_fixture(
    fixture: str,
    arguments: list[str],
    title: str,
    base: Options,
    workspace: Workspace,
    folder: Path | None = None,
) -> tuple[FixtureJob, Values]:
    """The job that a command line asks for, and the values of all its options."""
    # Some options decide where the fixture is inspected, so they are read first.
    early = click.Command(title, PASS_ON, params=parameters_of(Options, OPTION_NAMES - _EARLY))
    with early.make_context(f"microbench {title}", list(arguments)) as context:
        options = base.updated(keywords_in(context.params, Options))
    job = FixtureJob(fixture, options=options, folder=folder)
    parameters, doc = finding.outline(job, workspace)

    names = list(parameters)
    own = [_option(i, name, parameters[name]) for i, name in enumerate(names)]
    shown = [each for each in output_parameters() if each.opts[0] not in map(flag, names)]
    params = [*own, *parameters_of(Options, names), *shown]
    command = click.Command(title, params=params, help=doc, epilog=_SWEEPS)
    with command.make_context(f"microbench {title}", list(arguments), **CONTEXT) as context:
        values = context.params
    typed = ((name, values[f"p{index}"]) for index, name in enumerate(names))
    job.given = {name: CommandLineText(",".join(texts)) for name, texts in typed if texts}
    job.options = base.updated(keywords_in(values, Options))
    return job, values


def _option(index: int, name: str, parameter: Parameter) -> click.Option:
    extras: dict[str, Any] = {"metavar": _METAVARS.get(parameter.kind)}
    if parameter.kind == "bool":
        extras = {"is_flag": False, "flag_value": "true", "metavar": "[true|false]"}
    choices = f"One of {', '.join(map(spell, parameter.choices))}." if parameter.choices else ""
    defaults = parameter.sweep or (parameter.default,)
    default = "required" if defaults == (...,) else f"default: {','.join(map(spell, defaults))}"
    if is_secret(name, parameter, defaults) and defaults != (...,):
        default = f"default: {HIDDEN}"
    if parameter.choices:
        extras["metavar"] = "NAME"
        default = "default: all" if defaults == parameter.choices else default
    text = " ".join(filter(None, [parameter.help, choices, f"[{default}]"]))
    return click.Option([flag(name), f"p{index}"], multiple=True, help=text, **extras)
