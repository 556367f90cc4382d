"""Compiling a job's configurations, in parallel and before anything is timed."""

from collections.abc import Iterable

from microbench import InputError
from microbench.extension import unknown
from microbench.extension.commands import (
    Call,
    Failure,
    Host,
    PlannedCase,
    Session,
    Target,
    usable_cpus,
)
from microbench.opencl.backend import compiles_at_launch
from microbench.opencl.kernel.launch import KernelParameter, Source

Kernels = dict[str, tuple[KernelParameter, ...]]
TARGET = Target("UserKernel", module="microbench.opencl.kernel.running.fixture")
_MOST_BUILDERS = 12
"""Each holds a context, and drivers gain little from more compilers at once."""
_BUILDS_WORTH_A_WORKER = 4
"""Opening a device takes about as long as this many small builds."""
_BUILD_SECONDS = 60
"""A short --timeout is meant for kernels that hang, not for compilers."""


def build_all(
    session: Session, host: Host, sources: Iterable[Source], timeout: float
) -> Iterable[tuple[Source, Kernels | Failure]]:
    """Each source with its kernels' signatures, or why it has none, as the builds finish."""
    calls = [(s, Call("microbench.opencl.kernel.running.signatures:build", (s,))) for s in sources]
    timeout, workspace = max(timeout, _BUILD_SECONDS), session.workspace
    answers = workspace.call_each(host, TARGET, calls, timeout, _width(len(calls)))
    for done, built in enumerate(answers, start=1):
        workspace.progress("Building", done / len(calls))
        yield built


def precompile(session: Session, host: Host, plans: list[PlannedCase]) -> None:
    """Launch each case once, in parallel, where the driver finishes compiling only then."""
    if not (host.device and compiles_at_launch(host.device) and plans):
        return
    # At most 8 bytes a value, and each buffer is there four times, counting its copies.
    largest = max(sum(32 * each.length for each in plan.payload.data.values()) for plan in plans)
    width = min(_width(len(plans)), host.device.memory // (largest + 1))
    if width < 2 or len(plans) < 2 * _BUILDS_WORTH_A_WORKER:
        return
    trials = session.trials(plans, [plan.payload for plan in plans], width)
    for done, (plan, failure) in enumerate(trials, start=1):
        session.workspace.progress("Compiling for each local size", done / len(plans))
        if failure and not failure.harmless:  # Another case may be at fault: judge this one alone.
            plan.shares = None


def _width(builds: int) -> int:
    return min(usable_cpus(), _MOST_BUILDERS, max(2, builds // _BUILDS_WORTH_A_WORKER))


def pick(kernels: Kernels, wanted: object, file: str) -> str:
    """The name of the kernel to run."""
    if wanted is not None:
        if wanted not in kernels:
            raise unknown(f"kernel in {file}", str(wanted), kernels)
        return str(wanted)
    if not kernels:
        raise InputError(f"{file} holds no kernel.")
    if len(kernels) > 1:
        raise InputError(f"{file} has several kernels; pick with --kernel: {', '.join(kernels)}.")
    return next(iter(kernels))
