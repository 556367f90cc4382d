"""`microbench suite`."""

from typing import Any

import click

from microbench.cli.measuring import carry_out
from microbench.commands.options import (
    also,
    output_options,
    runner_options,
    settings_in,
    suite_options,
)
from microbench.plan.options import Options


@also(suite_options, runner_options, output_options)
@click.command()
def suite(file: str, filters: tuple[str, ...], **values: Any) -> int:
    """Measure the benchmarks in a TOML file, interleaved.

    `microbench suite device` runs the built-in suite, which describes a device in about a minute.
    """
    from microbench.runner.run import Run
    from microbench.suite.reading import read_suite

    found = read_suite(file, Options(**settings_in(values)), filters)
    return 0 if carry_out(Run(found.jobs, found.options), values).ok else 1
