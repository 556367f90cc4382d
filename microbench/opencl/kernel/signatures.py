"""Building a user's file, and reading its kernels' signatures from the driver."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyopencl as cl

from microbench.opencl.build import Recipe
from microbench.opencl.current import opened
from microbench.worker import channel
from microbench.worker.launch import Formal, Source

_SPACES = {
    cl.kernel_arg_address_qualifier.GLOBAL: "global",
    cl.kernel_arg_address_qualifier.CONSTANT: "constant",
    cl.kernel_arg_address_qualifier.LOCAL: "local",
}


def recipe(source: Source) -> Recipe:
    """How to build a source."""
    # Argument info is promised only for a build from source with this option.
    options = *source.options, "-cl-kernel-arg-info"
    # Asking PoCL for a binary makes it compile machine code that no launch will use.
    keep = not opened().info.compiles_at_launch
    return Recipe(
        Path(source.file), dict(source.defines), [*map(Path, source.include)], options, keep
    )


def build(source: Source) -> dict[str, tuple[Formal, ...]]:
    """Compile a source for this run's later workers. Returns its kernels' signatures by name."""
    channel.enter("build")
    program = recipe(source).compile()
    kernels = (cl.Kernel(program, name) for name in program.kernel_names.split(";") if name)
    return {
        kernel.function_name: tuple(_formal(kernel, index) for index in range(kernel.num_args))
        for kernel in kernels
    }


def _formal(kernel: cl.Kernel, index: int) -> Formal:
    info = cl.kernel_arg_info
    query: Callable[..., Any] = kernel.get_arg_info
    type_name = query(index, info.TYPE_NAME).strip("\0 ")
    space = _SPACES.get(query(index, info.ADDRESS_QUALIFIER), "")
    const = query(index, info.TYPE_QUALIFIER) & cl.kernel_arg_type_qualifier.CONST
    name = query(index, info.NAME)
    return Formal(name, type_name.rstrip("* "), space, bool(const) or space == "constant")
