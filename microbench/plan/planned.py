"""A case together with what the engine needs in order to measure it."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from microbench.fixture.parameters import Value
from microbench.plan.host import Host
from microbench.plan.options import Options
from microbench.result.model import Case
from microbench.worker.protocol import Target


@dataclass(eq=False, slots=True)
class PlannedCase:
    """One case of a run."""

    case: Case
    target: Target
    host: Host
    options: Options
    shown: tuple[str, ...] = ()
    """The parameters that the case's name spells out."""
    sizes: tuple[str, ...] = ()
    """Swept parameters to fit a line against."""
    variants: tuple[str, ...] = ()
    """Parameters that change how the job is done, not the job."""
    payload: Any = None
    """Where given, the fixture gets this as its attribute `payload`, in place of parameters."""
    shares: Hashable = None
    """Cases with the same host, module and value here are visited in one process. None is alone."""
    may_fork: bool = True
    off_device: bool = False
    """Its process uses a device, but what is timed does not."""
    copy_pages: bool = False
    may_batch: bool = False
    batch: int | None = None
    """Iterations in a sample, once that has been settled."""
    secret_params: dict[str, Value] = field(default_factory=dict)
    """The true values of the parameters that the case's own `params` hide."""
    together: Hashable = None
    """Cases with the same value here may turn out to be ranked, so a cluster does not part them."""
    cohort: int = 0
    """Variants whose outputs could not be checked against each other are ranked apart."""
    screening: bool = False
    """Only a rough time is wanted for now."""
    warm_from_setup: bool = False
    """Its setup runs the work once, which is all the warm-up that a rough time needs."""
    file: str = ""
    """The one that defines it, where its target does not say."""
    counted_calls: bool | None = None
    memo: Any = None
    """What its first visit left for the others."""
    inert: tuple[str, ...] = ()
    """Those of the variants that are known to change nothing."""

    @property
    def params(self) -> dict[str, Value]:
        """As the fixture gets them."""
        return self.case.params | self.secret_params

    @property
    def job_key(self) -> tuple[tuple[str, Value], ...]:
        """Equal for cases that do the same job."""
        return tuple(item for item in self.case.params.items() if item[0] not in self.variants)


def live(plans: Iterable[PlannedCase]) -> list[PlannedCase]:
    """The cases that further rounds should visit."""
    return [plan for plan in plans if plan.case.status == "ok" and not plan.case.stopped]
