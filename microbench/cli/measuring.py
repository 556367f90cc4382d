"""What every measuring command does around its run: checks first, progress, then output."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from microbench.cli.presenting import Presenter, refuse_overwriting
from microbench.commands.options import Values

if TYPE_CHECKING:
    from microbench.jobs.base import Bench
    from microbench.result.model import Result
    from microbench.runner.run import Run
    from microbench.scheduler.session import Listener


def shared_bench() -> "Bench":
    """The one bench of this command, opened on first use and closed when the command ends."""
    from microbench.jobs.base import workbench

    root = click.get_current_context().find_root()
    if root.obj is None:
        root.obj = root.with_resource(workbench())
    bench: Bench = root.obj
    return bench


def carry_out(run: "Run", values: Values) -> "Result":
    """Execute a run and show its result, also when it is interrupted or can't be saved."""
    from microbench.runner.run import Interrupted, execute
    from microbench.runner.saving import SaveError

    bench = shared_bench()
    presenter = Presenter(bench.registry, values)
    refuse_overwriting(values.get("_plot"), [str(run.options.json)])
    try:
        with _progress() as listener:
            result = execute(run, bench, shlex.join(["microbench", *sys.argv[1:]]), listener)
    except (Interrupted, SaveError) as unfinished:
        presenter.present(unfinished.result)
        raise
    presenter.present(result)
    return result


@contextmanager
def _progress() -> "Iterator[Listener | None]":
    if not sys.stderr.isatty():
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
            if monotonic() - drawn > 0.1:
                bar.update(
                    task, description=title, completed=min(share, 0.99), total=1, refresh=True
                )
                drawn = monotonic()

        yield listen
