"""Compiling a job's configurations, in parallel and before anything is timed."""

from collections.abc import Iterable

from microbench.errors import InputError, unknown
from microbench.plan.host import Host
from microbench.plan.planned import Planned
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
    width = _width(len(calls))
    # A short --timeout is meant for kernels that hang, not for compilers.
    for done, built in enumerate(session.pool.map(host, calls, max(timeout, 60), width), start=1):
        session.listener("Building", done / len(calls))
        yield built


def rehearse(session: Session, host: Host, plans: list[Planned]) -> None:
    """Launch each case once, in parallel, where the driver finishes compiling only then."""
    if not (host.device and host.device.compiles_at_launch and plans):
        return
    largest = max(sum(8 * each.length for each in plan.payload.data.values()) for plan in plans)
    width = min(_width(len(plans)), host.device.memory // (4 * largest + 1))
    if width < 2 or len(plans) < 2 * _BUILDS_WORTH_A_WORKER:
        return
    calls = [(plan, session.trial(plan, plan.payload)) for plan in plans]
    answers = session.pool.map(host, calls, plans[0].options.timeout, width)
    for done, (plan, answer) in enumerate(answers, start=1):
        session.listener("Compiling for each local size", done / len(plans))
        # Another case may be to blame, so this one is judged later, in a worker of its own.
        plan.suspect = isinstance(answer, Failure) and not answer.harmless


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
