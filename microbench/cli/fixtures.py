"""Commands made from a fixture's parameters: `microbench NAME` and `microbench run FILE:CLASS`."""

import click

from microbench.cli.measuring import carry_out, shared_bench
from microbench.commands.options import PASS_ON
from microbench.errors import unknown
from microbench.plan.options import Options


def by_name(name: str) -> click.Command:
    """The command that measures a registered fixture."""
    from microbench.plugins.registry import COMMANDS

    fixtures = shared_bench().registry.fixtures
    if name not in fixtures and ".py" not in name:
        from microbench.cli.presenting import warn

        warn(shared_bench().registry.problems)
        raise unknown("fixture or command", name, [*fixtures, *COMMANDS])

    @click.command(name, context_settings=PASS_ON)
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
    from microbench.commands.fixture import parse_fixture
    from microbench.runner.run import Run

    job, values = parse_fixture(fixture, arguments, title, Options(), shared_bench())
    return 0 if carry_out(Run([job], job.options), values).ok else 1
