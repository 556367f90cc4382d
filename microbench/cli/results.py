"""Commands that read saved results."""

from typing import Any

import click

from microbench.cli.options import also, output_options
from microbench.cli.presenting import Presenter


@also(output_options)
@click.command()
@click.argument("file", metavar="RESULT.json")
def show(file: str, **values: Any) -> None:
    """Show a saved result, or export it to another format."""
    from microbench.analysis.loading import load
    from microbench.plugins.registry import Registry

    Presenter(Registry(), values).present(load(file))
