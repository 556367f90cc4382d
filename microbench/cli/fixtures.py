"""Commands made from a fixture's parameters: `microbench NAME` and `microbench run FILE:NAME`."""

import click

import microbench
from microbench.cli.measuring import exit_status, measure_and_show, shared_workspace
from microbench.cli.presenting import warn
from microbench.errors import unknown
from microbench.plan.options import Options
from microbench.plan.words import PASS_ON


def by_name(name: str, commands: list[str]) -> click.Command:
    """The command that measures a registered fixture, or one that is named with its place."""
    from microbench.plan.targets import split_file

    registry = shared_workspace().registry
    if name not in registry.fixtures and not split_file(name):
        warn(registry.problems)
        raise unknown("fixture or command", name, [*registry.fixtures, *commands])

    @click.command(name, context_settings=PASS_ON)
    @click.pass_context
    def command(context: click.Context) -> int:
        return _measure(name, context.args, name)

    return command


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("fixture", metavar="FILE.py[:NAME]|FOLDER")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[OPTIONS]")
def run(fixture: str, arguments: tuple[str, ...]) -> int:
    """Measure a function or a fixture, or all the fixtures of a file or folder.

    Put --help after the file to see the fixture's parameters and the runner's options.
    """
    return _measure(fixture, list(arguments), f"run {fixture}")


def _measure(fixture: str, arguments: list[str], title: str) -> int:
    from microbench.engine.fixture_words import parse_fixture

    job, values = parse_fixture(fixture, arguments, title, Options(), shared_workspace())
    result = measure_and_show(lambda: microbench.measure(fixture, job.options, **job.given), values)
    return exit_status(result)
