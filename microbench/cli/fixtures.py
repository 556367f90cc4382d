"""Commands made from a fixture's parameters: `microbench NAME` and `microbench run FILE:CLASS`."""

from typing import TYPE_CHECKING, Any

import click

from microbench.cli.measuring import carry_out, shared_bench
from microbench.cli.options import Values, output_options, runner_options, settings_in
from microbench.errors import unknown
from microbench.fixture.parameters import Parameter, spell
from microbench.plan.options import Options, flag
from microbench.plan.values import Typed

if TYPE_CHECKING:
    from microbench.jobs.fixture import FixtureJob

_PASS_ON = {"ignore_unknown_options": True, "allow_extra_args": True, "help_option_names": []}
_METAVARS = {"int": "N", "float": "X", "str": "TEXT", "path": "FILE", "shape": "NxN"}
_SWEEPS = (
    "Any parameter can be swept: 1,10,100 is a list, 1..8 and 0..100+20 are ranges, and 1..1k*10 "
    "multiplies. Several sweeps make a grid. 4k is 4000; 4Ki, 4KiB and 2^12 are 4096."
)


def by_name(name: str) -> click.Command:
    """The command that measures a registered fixture."""
    from microbench.plugins.registry import COMMANDS

    fixtures = shared_bench().registry.fixtures
    if name not in fixtures and ".py" not in name:
        from microbench.cli.presenting import warn

        warn(shared_bench().registry.problems)
        raise unknown("fixture or command", name, [*fixtures, *COMMANDS])

    @click.command(name, context_settings=_PASS_ON)
    @click.pass_context
    def command(context: click.Context) -> int:
        return _measure(name, context.args, name)

    return command


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("fixture", metavar="FILE.py[:CLASS]")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[OPTIONS]")
def run(fixture: str, arguments: tuple[str, ...]) -> int:
    """Measure a fixture that is not installed.

    Put --help after the file to see the fixture's parameters and the runner's options.
    """
    return _measure(fixture, list(arguments), f"run {fixture}")


def _measure(fixture: str, arguments: list[str], title: str) -> int:
    job, values = parse_fixture(fixture, arguments, title, Options())
    from microbench.runner.run import Run

    return 0 if carry_out(Run([job], job.options), values).ok else 1


def parse_fixture(
    fixture: str, arguments: list[str], title: str, base: Options
) -> tuple["FixtureJob", Values]:
    """The job that a command line asks for, and the values of all its options."""
    from microbench.jobs.fixture import FixtureJob

    # --python and --env decide where the fixture is inspected, so they are read first.
    early = click.Command(title, _PASS_ON, params=runner_options())
    with early.make_context(f"microbench {title}", list(arguments)) as context:
        job = FixtureJob(fixture, options=base.updated(settings_in(context.params)))
    description = job.describe(shared_bench())

    names = list(description.parameters)
    own = [_option(i, name, description.parameters[name]) for i, name in enumerate(names)]
    shown = [each for each in output_options() if each.opts[0] not in map(flag, names)]
    params = [*own, *runner_options(), *shown]
    command = click.Command(title, params=params, help=description.doc, epilog=_SWEEPS)
    root = click.get_current_context().find_root()
    with command.make_context(title, list(arguments), parent=root) as context:
        values = context.params
    typed = ((name, values[f"p{index}"]) for index, name in enumerate(names))
    job.given = {name: Typed(",".join(texts)) for name, texts in typed if texts}
    return job, values


def _option(index: int, name: str, parameter: Parameter) -> click.Option:
    extras: dict[str, Any] = {"metavar": _METAVARS.get(parameter.kind)}
    if parameter.kind == "bool":
        extras = {"is_flag": False, "flag_value": "true", "metavar": "[true|false]"}
    choices = f"One of {', '.join(map(spell, parameter.choices))}." if parameter.choices else ""
    defaults = parameter.sweep or (parameter.default,)
    default = "required" if defaults == (...,) else f"default: {','.join(map(spell, defaults))}"
    if parameter.choices:
        extras["metavar"] = "NAME"
        default = "default: all" if defaults == parameter.choices else default
    text = " ".join(filter(None, [parameter.help, choices, f"[{default}]"]))
    return click.Option([flag(name), f"p{index}"], multiple=True, help=text, **extras)
