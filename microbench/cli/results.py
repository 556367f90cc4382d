"""Commands that read saved results."""

from typing import Any

import click

import microbench
from microbench.cli.measuring import with_parameters
from microbench.cli.presenting import Presenter, refuse_overwriting
from microbench.plan.words import output_parameters


@with_parameters(*output_parameters())
@click.command()
@click.argument("file", metavar="RESULT.json")
def show(file: str, **values: Any) -> None:
    """Show a saved result, or export it to another format."""
    from microbench.plugins.registry import Registry

    Presenter(Registry(), values).present(microbench.load(file))


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="RESULT.json...")
@click.option("-o", "--output", default="report.html", show_default=True, metavar="FILE")
def report(files: tuple[str, ...], output: str) -> None:
    """Write one offline HTML page from saved results."""
    refuse_overwriting(output, files)
    microbench.report({file: microbench.load(file) for file in files}, output)
    click.echo(f"Wrote {output}", err=True)
