"""Compiling a job's configurations, in parallel and before they are timed."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from microbench.extension.commands import (
    Call,
    Failure,
    Host,
    PlannedCase,
    Session,
    Target,
    Workspace,
    usable_cpus,
)
from microbench.opencl.backend import compiles_at_launch
from microbench.opencl.kernel.launch import Built, Source

TARGET = Target("UserKernel", module="microbench.opencl.kernel.running.fixture")
_MOST_BUILDERS = 12
"""Each holds a context, and drivers gain little from more compilers at once."""
_BUILDS_WORTH_A_WORKER = 4
"""Opening a device takes about as long as this many small builds."""
_BUILD_SECONDS = 60
"""A short --timeout is meant for kernels that hang, not for compilers."""


@dataclass
class Builder:
    """Builds each source once for each device."""

    workspace: Workspace
    timeout: float
    searching: bool = False
    """More batches will follow, so each build of a batch is worth a worker."""
    _done: dict[tuple[Host, Source], Built | Failure] = field(default_factory=dict)

    def build(
        self, host: Host, sources: Collection[Source], progress: Callable[[str, float], None]
    ) -> Iterator[Built | Failure]:
        """What became of each source, in order."""
        function = "microbench.opencl.kernel.running.signatures:build"
        new = (each for each in dict.fromkeys(sources) if (host, each) not in self._done)
        calls = [(source, Call(function, (source,))) for source in new]
        timeout, width = max(self.timeout, _BUILD_SECONDS), self._width(len(calls))
        answers = (
            self.workspace.call_each(host, TARGET, calls, timeout, width, clean=True)
            if calls
            else ()
        )
        for done, (source, built) in enumerate(answers, start=1):
            progress("Building", done / len(calls))
            self._done[host, source] = built
        return (self._done[host, source] for source in sources)

    def precompile(self, session: Session, host: Host, plans: list[PlannedCase]) -> None:
        """Launch each case once, in parallel, where the driver finishes compiling only then."""
        if not (host.device and compiles_at_launch(host.device) and plans):
            return
        # Each buffer is there four times, counting its copies. One more worker does the timing.
        largest = max(sum(4 * each.bytes for each in plan.payload.data.values()) for plan in plans)
        width = min(self._width(len(plans)), host.device.memory // (largest + 1) - 1)
        if width < 2 or (len(plans) < 2 * _BUILDS_WORTH_A_WORKER and not self.searching):
            return
        trials = session.trials(plans, [plan.payload for plan in plans], width)
        for done, (plan, failure) in enumerate(trials, start=1):
            session.progress("Compiling for each local size", done / len(plans))
            if failure and not failure.harmless:  # Another may be at fault: judge this one alone.
                plan.shares = None

    def _width(self, builds: int) -> int:
        worthwhile = builds if self.searching else max(2, builds // _BUILDS_WORTH_A_WORKER)
        return min(usable_cpus(), _MOST_BUILDERS, worthwhile)
