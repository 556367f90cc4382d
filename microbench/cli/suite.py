"""`microbench suite`."""

from typing import Any

import click

import microbench
from microbench.cli.measuring import exit_status, measure_and_show, with_parameters
from microbench.plan.options import Options
from microbench.plan.words import options_in, output_parameters, parameters_of, suite_parameters


@with_parameters(*suite_parameters(), *parameters_of(Options), *output_parameters())
@click.command()
def suite(file: str, filters: tuple[str, ...], **values: Any) -> int:
    """Measure the benchmarks in a TOML file, interleaved.

    In place of a file, give the name of a suite that a plugin offers.
    """
    options = options_in(values)
    return exit_status(
        measure_and_show(lambda: microbench.run_suite(file, options, filters), values)
    )
