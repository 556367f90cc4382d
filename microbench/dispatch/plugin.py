"""Offers `microbench dispatch`. Every command imports this, so it only names things."""

from microbench.plugins.hooks import Command, hookimpl

_HELP = """Show where each microsecond of a kernel launch goes.

It answers whether to fuse kernels, batch them, or stay on the host. Each back end has a page:
--device NAME picks one, and --device NAME:0,OTHER:0 measures two side by side.

\b
  microbench dispatch --duration 5us --launches 1000     the same for a kernel of yours
"""


@hookimpl
def microbench_commands() -> dict[str, Command]:
    """This also gives the Python API `measure_dispatch`."""
    function, settings = "run:measure_dispatch", "spec:DispatchSpec"
    return {"dispatch": Command(f"{__package__}.{function}", _HELP, f"{__package__}.{settings}")}
