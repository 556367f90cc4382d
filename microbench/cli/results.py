"""Commands that read saved results."""

from typing import Any

import click

import microbench
from microbench.cli.measuring import with_parameters
from microbench.cli.presenting import Presenter, emit, warn
from microbench.plan.words import output_parameters


@with_parameters(*output_parameters())
@click.command()
@click.argument("file", metavar="RESULT.json")
def show(file: str, **values: Any) -> None:
    """Show a saved result, or export it to another format."""
    from microbench.plugins.registry import Registry

    Presenter(Registry(), values).present(microbench.load(file))


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="RESULT.json...|FOLDER")
@click.option("-o", "--output", default="report.html", show_default=True, metavar="FILE")
def report(files: tuple[str, ...], output: str) -> None:
    """Write one offline HTML page from saved results, with their trends."""
    microbench.report(files, output)
    click.echo(f"Wrote {output}", err=True)


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="RESULT.json...|FOLDER")
@click.option(
    "--format", "name", default="table", metavar="table|markdown|json", help="[default: table]"
)
@click.option(
    "--fail-slower",
    is_flag=False,
    flag_value="2%",
    metavar="[PERCENT]",
    help="Exit 3 if a slowdown of more than this still stands. [default: 2%]",
)
def history(files: tuple[str, ...], name: str, fail_slower: str | None) -> int:
    """Find the steps and the slow drift in many results, by case and kind of machine."""
    from microbench.analysis.verdicts import share

    share("--fail-slower", fail_slower)
    found = microbench.history(files, fail_slower)
    emit(microbench.export(found, name))
    warn(found.warnings)
    return 3 if found.regressed and fail_slower is not None else 0
