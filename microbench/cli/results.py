"""Commands that read saved results."""

from typing import Any

import click

from microbench.cli.presenting import Presenter, refuse_overwriting
from microbench.commands.options import also, output_options


@also(output_options)
@click.command()
@click.argument("file", metavar="RESULT.json")
def show(file: str, **values: Any) -> None:
    """Show a saved result, or export it to another format."""
    from microbench.analysis.loading import load
    from microbench.plugins.registry import Registry

    Presenter(Registry(), values).present(load(file))


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="RESULT.json...")
@click.option("-o", "--output", default="report.html", show_default=True, metavar="FILE")
def report(files: tuple[str, ...], output: str) -> None:
    """Write one offline HTML page from saved results."""
    from microbench.analysis.loading import load
    from microbench.output.report.page import report

    refuse_overwriting(output, files)
    report({file: load(file) for file in files}, output)
    click.echo(f"Wrote {output}", err=True)
