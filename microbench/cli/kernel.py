"""`microbench kernel`."""

from typing import Any

import click

from microbench.cli.measuring import carry_out
from microbench.commands.kernel import kernel_options, spec_in
from microbench.commands.options import also, output_options, runner_options, settings_in
from microbench.plan.options import Options


@also(kernel_options, runner_options, output_options)
@click.command()
def kernel(**values: Any) -> int:
    """Time, verify and tune your own .cl files.

    Several files, or a folder, are variants of one job. Argument types come from the kernel's
    signature. Sizes are expressions over defines and arguments.

    \b
      microbench kernel saxpy.cl --global n/W --local 64,128,256 -D W=1,2,4 \\
          --arg n=1048576 --arg a=2.0 --arg x=random:n --arg y=random:n
    """
    from microbench.tuning.run import Tune

    return 0 if carry_out(Tune(spec_in(values), Options(**settings_in(values))), values).ok else 1
