"""A case together with what the scheduler needs in order to measure it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from microbench.fixture.parameters import Value
from microbench.plan.host import Host
from microbench.plan.options import Options
from microbench.result.model import Case
from microbench.worker.protocol import Target


@dataclass(eq=False, slots=True)
class Planned:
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
    cohort: int = 0
    """Variants whose outputs could not be checked against each other are ranked apart."""
    screening: bool = False
    """Only a rough time is wanted, so it gets no warm-up beyond what its setup does."""
    suspect: bool = False
    """It once went wrong after other cases but not alone, so it now gets workers of its own."""

    @property
    def job_key(self) -> tuple[tuple[str, Value], ...]:
        """Equal for cases that do the same job."""
        return tuple(item for item in self.case.params.items() if item[0] not in self.variants)


def live(plans: Iterable[Planned]) -> list[Planned]:
    """The cases that further rounds should visit."""
    return [plan for plan in plans if plan.case.status == "ok" and not plan.case.stopped]
