"""`microbench dispatch`."""

from typing import Any

import click

from microbench.cli.measuring import carry_out
from microbench.commands.options import also, output_options, runner_options, settings_in
from microbench.plan.options import Options


@also(runner_options, output_options)
@click.command()
def dispatch(**values: Any) -> int:
    """Show where each microsecond of a kernel launch goes.

    It answers whether to fuse kernels, batch them, or stay on the host.
    """
    from microbench.dispatch.run import Dispatch

    return 0 if carry_out(Dispatch(Options(**settings_in(values))), values).ok else 1
