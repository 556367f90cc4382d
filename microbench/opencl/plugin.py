"""What OpenCL adds to microbench. Every command imports this, so it only names things."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from microbench import Command, hookimpl

_KERNEL_SETTINGS = "microbench.opencl.kernel.spec:KernelSpec"
_KERNEL_HELP = """Time, verify and tune your own .cl files.

Several files, or a folder, are variants of one job. A .json file is a T1 job. Argument types come
from the compiler, and sizes are expressions over defines and arguments. --format winners and
--format header export the fastest configurations.

\b
  microbench kernel saxpy.cl --global n/W --local 64,128,256 -D W=1,2,4 \\
      --arg n=1048576 --arg a=2.0 --arg x=random:n --arg y=random:n
"""


@hookimpl
def microbench_backends() -> dict[str, str]:
    """The back end of OpenCLFixture."""
    return {"opencl": "microbench.opencl.backend:OpenCL"}


@hookimpl
def microbench_commands() -> dict[str, Command]:
    """This also gives the Python API `tune`."""
    return {
        "kernel": Command("microbench.opencl.kernel.run:tune", _KERNEL_HELP, _KERNEL_SETTINGS),
    }


@hookimpl
def microbench_exporters() -> dict[str, Callable[[Any], str]]:
    """The winners of kernel jobs, as JSON and as a C header."""
    return {"winners": partial(_export, "as_json"), "header": partial(_export, "as_header")}


def _export(function: str, result: Any) -> str:
    return str(resolve_name(f"microbench.opencl.kernel.winners:{function}")(result))


@hookimpl
def microbench_suite_entries() -> dict[str, str]:
    """A [benchmark.kernel] table."""
    return {"kernel": _KERNEL_SETTINGS}


@hookimpl
def microbench_suites() -> dict[str, Path]:
    """`microbench suite device`."""
    return {"device": Path(__file__).with_name("device.toml")}
