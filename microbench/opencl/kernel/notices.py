"""What a user should know about a configuration that has been built."""

from microbench.extension.commands import PlannedCase
from microbench.opencl.kernel.launch import Built
from microbench.opencl.kernel.launches import Launcher
from microbench.opencl.kernel.reading import unused

_MOST_WARNINGS = 3


def add(plan: PlannedCase, built: Built, launcher: Launcher) -> None:
    """Warn of defines that have no effect, of what the compiler said, and of reordered data."""
    case, source, in_sizes = plan.case, built.source, launcher.used_names
    code = "\n".join([launcher.code(source), *(str(value) for _, value in source.defines)])
    never = [name for name in unused(launcher.spec.defines, code) if name not in in_sizes]
    plan.inert = (*never, *(name for name in built.redefined if name not in in_sizes))
    causes = [f"-D {name} has no effect: the source never uses it." for name in never]
    causes += [f"-D {name} has no effect: the source defines it again." for name in built.redefined]
    if causes:
        case.warn(f"no-effect {' '.join([*never, *built.redefined])}", text=" ".join(causes))
    if built.warnings:
        more = len(built.warnings[_MOST_WARNINGS:])
        lines = [*built.warnings[:_MOST_WARNINGS], *[f"and {more} more"] * bool(more)]
        case.warn("compiler-warning", text=f"The compiler warned: {'; '.join(lines)}")
    if names := ", ".join(sorted(launcher.binder.reordered & plan.payload.data.keys())):
        case.warn(
            "fortran-order",
            text=f"{names} came in Fortran order, and was reordered: the kernel gets it row by "
            "row. If it expects columns, give the transpose.",
        )
