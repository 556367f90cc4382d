"""The `microbench` command: finds a subcommand or fixture, and turns errors into exit statuses."""

import io
import os
import pkgutil
import signal
import sys
from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

import click

from microbench.errors import InputError, MicrobenchError
from microbench.plan.words import CONTEXT

if TYPE_CHECKING:
    from microbench.plugins.hooks import Command

_COMMANDS = {
    "ab": "comparing:ab",
    "bisect": "comparing:bisect",
    "compare": "comparing:compare",
    "devices": "machine:devices",
    "doctor": "machine:doctor",
    "history": "results:history",
    "list": "listing:list_fixtures",
    "report": "results:report",
    "run": "fixtures:run",
    "show": "results:show",
    "suite": "suite:suite",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*_COMMANDS, *self._added])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name in _COMMANDS:
            command: click.Command = pkgutil.resolve_name(f"microbench.cli.{_COMMANDS[cmd_name]}")
            return command
        from microbench.cli.added import Added
        from microbench.cli.fixtures import by_name

        if cmd_name in self._added:
            return Added(cmd_name, self._added[cmd_name])
        return by_name(cmd_name, self.list_commands(ctx))

    @cached_property
    def _added(self) -> "dict[str, Command]":
        from microbench.plugins.registry import Registry

        return Registry().commands


@click.group(
    cls=_Commands,
    subcommand_metavar="FIXTURE|COMMAND [ARGS]...",
    context_settings=CONTEXT,
)
@click.version_option(package_name="microbench-cl", prog_name="microbench")
def cli() -> None:
    """Time Python code and work on devices, with intervals that come from fresh processes.

    \b
      microbench run bench.py --size 100     measure a fixture of your own
      microbench NAME                        measure an installed one; `list` names them all
      microbench NAME --help                 its parameters, and the runner's options
    """


def main() -> NoReturn:
    """Run the command line."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    for each in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(each) is not signal.SIG_IGN:  # As it is under nohup.
            signal.signal(each, signal.default_int_handler)
    for descriptor in range(3):  # A closed one would be handed out again, to a file or a socket.
        try:
            os.fstat(descriptor)
        except OSError:
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
    try:
        if sys.stdout is None:
            raise MicrobenchError("Standard output is closed. To discard it, write >/dev/null.")
        status = cli.main(prog_name="microbench", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except (click.Abort, KeyboardInterrupt):
        click.echo("Interrupted.", err=True)
        status = 130
    except MicrobenchError as error:
        click.echo(f"Error: {error}", err=True)
        status = 2 if isinstance(error, InputError) else 1
    except (OSError, MemoryError) as error:
        click.echo(f"Error: {str(error) or 'out of memory'}", err=True)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Python would retry a failed write at exit.
        status = 1
    sys.exit(status)
