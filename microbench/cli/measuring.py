"""What every measuring command does around its run: checks first, progress, then output."""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from microbench.cli.presenting import Presenter, refuse_overwriting
from microbench.plan.words import Values

if TYPE_CHECKING:
    from microbench.engine.workspace import Listener, Workspace
    from microbench.result.model import Result

_REDRAW_SECONDS = 0.1


def with_parameters(*shared: click.Parameter) -> Callable[[click.Command], click.Command]:
    """A decorator that adds shared parameters to a command."""

    def add(command: click.Command) -> click.Command:
        command.params += shared
        return command

    return add


def shared_workspace() -> "Workspace":
    """The one workspace of this command, opened on first use and closed when the command ends."""
    from microbench.engine.workspace import open_workspace

    root = click.get_current_context().find_root()
    if root.obj is None:
        root.obj = root.with_resource(open_workspace())
    workspace: Workspace = root.obj
    return workspace


def measure_and_show(call: "Callable[[], Result]", values: Values) -> "Result":
    """Call the Python API and show its result, also when it is interrupted or can't be saved."""
    from microbench.engine.run import Interrupted
    from microbench.engine.saving import Unfinished

    workspace = shared_workspace()
    workspace.command = shlex.join(["microbench", *sys.argv[1:]])
    presenter = Presenter(workspace.registry, values)
    refuse_overwriting(values.get("_plot"), [str(values.get("json"))])
    try:
        with _progress() as listener:
            workspace.progress = listener or workspace.progress
            result = call()
    except (Interrupted, Unfinished) as unfinished:
        presenter.present(unfinished.result)
        raise
    presenter.present(result)
    return result


def exit_status(result: "Result") -> int:
    """0, or 1 where a case went wrong or nothing was measured."""
    return 0 if result.ok else 1


@contextmanager
def _progress() -> "Iterator[Listener | None]":
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    from time import monotonic

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    # It is redrawn only between visits: a refreshing thread would disturb the timing.
    columns = "{task.description}", BarColumn(), TimeElapsedColumn()
    console, drawn = Console(stderr=True), 0.0
    with Progress(*columns, console=console, auto_refresh=False, transient=True) as bar:
        task = bar.add_task("Starting", total=None)

        def listen(title: str, share: float) -> None:
            nonlocal drawn
            if monotonic() - drawn > _REDRAW_SECONDS:
                bar.update(
                    task, description=title, completed=min(share, 0.99), total=1, refresh=True
                )
                drawn = monotonic()

        yield listen
