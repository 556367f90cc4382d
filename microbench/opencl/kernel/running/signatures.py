"""Building a user's file, and reading its kernels' signatures from the driver."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyopencl as cl

from microbench.extension import enter_phase
from microbench.opencl.backend import compiles_at_launch
from microbench.opencl.build import Build
from microbench.opencl.current import opened
from microbench.opencl.kernel.launch import KernelParameter, Source

_SPACES = {
    cl.kernel_arg_address_qualifier.GLOBAL: "global",
    cl.kernel_arg_address_qualifier.CONSTANT: "constant",
    cl.kernel_arg_address_qualifier.LOCAL: "local",
}


def build_of(source: Source) -> Build:
    """How to build a source."""
    # Argument info is promised only for a build from source with this option.
    options = *source.options, "-cl-kernel-arg-info"
    # Asking PoCL for a binary makes it compile machine code that no launch will use.
    keep = not compiles_at_launch(opened().info)
    return Build(
        Path(source.file), dict(source.defines), [*map(Path, source.include)], options, keep
    )


def build(source: Source) -> dict[str, tuple[KernelParameter, ...]]:
    """Compile a source for this run's later workers. Returns its kernels' signatures by name."""
    enter_phase("build")
    program = build_of(source).compile()
    kernels = (cl.Kernel(program, name) for name in program.kernel_names.split(";") if name)
    return {
        kernel.function_name: tuple(_parameter(kernel, index) for index in range(kernel.num_args))
        for kernel in kernels
    }


def _parameter(kernel: cl.Kernel, index: int) -> KernelParameter:
    info = cl.kernel_arg_info
    query: Callable[..., Any] = kernel.get_arg_info
    type_name = query(index, info.TYPE_NAME).strip("\0 ")
    space = _SPACES.get(query(index, info.ADDRESS_QUALIFIER), "")
    const = query(index, info.TYPE_QUALIFIER) & cl.kernel_arg_type_qualifier.CONST
    name = query(index, info.NAME)
    return KernelParameter(name, type_name.rstrip("* "), space, bool(const) or space == "constant")
