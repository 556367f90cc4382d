"""Showing a result: the chosen format on stdout, warnings on stderr, and a chart if asked for."""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from microbench.errors import InputError, MicrobenchError
from microbench.plan.words import Values

if TYPE_CHECKING:
    from microbench.plugins.registry import Registry
    from microbench.result.model import Result


class Presenter:
    """Made before any measuring, so that a bad format or path costs no run."""

    def __init__(self, registry: "Registry", values: Values) -> None:
        self._registry, self._format = registry, values.get("_format", "table")
        self._export = registry.exporter(self._format)
        self._plot = values.get("_plot")
        if self._plot:
            from microbench.output.plot import check_plot_path

            check_plot_path(self._plot)

    def present(self, result: "Result") -> None:
        """Show a result."""
        from microbench.output.sections import warnings

        try:
            text = "" + self._export(result)  # Anything but text fails here.
        except MicrobenchError:
            raise
        except Exception as error:
            raise MicrobenchError(f"The format {self._format!r} failed: {error!r}") from None
        emit(text)
        warn(list(dict.fromkeys(self._registry.problems + warnings(result))))
        if self._plot:
            from microbench.output.plot import plot

            plot(result, self._plot)


def refuse_overwriting(output: str | None, inputs: Sequence[str]) -> None:
    """Refuse an output file that is one of a command's inputs."""
    if output and os.path.realpath(output) in map(os.path.realpath, inputs):
        raise InputError(f"Writing {output} would overwrite another of this command's files.")


def emit(text: str) -> None:
    """Print to stdout. A reader that has gone, as `head` does, is no error."""
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def warn(texts: list[str]) -> None:
    """Print warnings to stderr."""
    for text in texts:
        from microbench.output.text import printable

        click.echo(f"Warning: {printable(text)}", err=True)
