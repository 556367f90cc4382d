"""Compiling a job's configurations, in parallel and before anything is timed."""

from collections.abc import Iterable

from microbench.errors import InputError, unknown
from microbench.plan.host import Host
from microbench.result.environment import usable_cpus
from microbench.scheduler.session import Session
from microbench.worker.launch import Formal, Source
from microbench.worker.protocol import Call, Failure

Kernels = dict[str, tuple[Formal, ...]]
_MOST_BUILDERS = 12
_BUILDS_WORTH_A_WORKER = 4


def build_all(
    session: Session, host: Host, sources: Iterable[Source], timeout: float
) -> Iterable[tuple[Source, Kernels | Failure]]:
    """Each source with its kernels' signatures, or why it has none, as the builds finish."""
    calls = [(s, Call("microbench.opencl.kernel.signatures:build", (s,))) for s in sources]
    worthwhile = max(2, len(calls) // _BUILDS_WORTH_A_WORKER)
    width = min(usable_cpus(), _MOST_BUILDERS, worthwhile)
    # A short --timeout is meant for kernels that hang, not for compilers.
    for done, built in enumerate(session.pool.map(host, calls, max(timeout, 60), width), start=1):
        session.listener("Building", done / len(calls))
        yield built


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
