"""The default stopping rule: go on until the precision is reached or the time is spent."""

from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

from microbench.engine.session import Session
from microbench.plan.options import Options
from microbench.plan.planned import PlannedCase, live
from microbench.stats.margin import MIN_PROCESSES
from microbench.stats.summary import median

ENOUGH_PROCESSES = 10
"""A precision stop before this many processes gives intervals that are too narrow."""

LOOKS = tuple(int(ENOUGH_PROCESSES * 1.5**step) for step in range(25))
"""The rounds after which to ask. Asking after each would stop on every lucky dip of the margin."""

ONE_CASE_SECONDS = 3.0
"""Fits ten processes of plain Python, with their start-up."""
_MOST_STRETCH = 10
"""A default budget that is overrun this many times settles for the fewest processes."""


@dataclass(frozen=True)
class Budget:
    """The time that the rounds of one run may take."""

    seconds: float
    strict: bool
    """A budget that the user gave is kept. The default one stretches to get an interval."""

    @classmethod
    def of(cls, max_time: float | None, cases: int, one: float) -> "Budget":
        """The user's budget, or the default for this many cases, given that for `one`."""
        return cls(max_time or one * cases**0.5, strict=max_time is not None)

    def visit_seconds(self, cases: int, longest: float = 0.1) -> float:
        """How long to sample each case in a round: short, since more processes tell more."""
        rounds = 3 * ENOUGH_PROCESSES  # Start-up and warm-up take about two thirds of a round.
        return min(longest, self.seconds / (rounds * cases))

    def spent(self, rounds: int, elapsed: float) -> bool:
        """Whether to stop after `rounds`, since another round would overrun."""
        if rounds == 0 or elapsed + elapsed / rounds <= self.seconds:
            return False
        slow = elapsed > _MOST_STRETCH * self.seconds
        return self.strict or rounds >= (MIN_PROCESSES if slow else ENOUGH_PROCESSES)


def reason_to_stop(rounds: int, out_of_time: bool, precise: Callable[[], bool]) -> str | None:
    """`precision`, `time`, or None to run another round."""
    if (rounds in LOOKS or (out_of_time and rounds >= ENOUGH_PROCESSES)) and precise():
        return "precision"
    return "time" if out_of_time else None


def until_precise(
    session: Session, plans: list[PlannedCase], options: Options, one: float = ONE_CASE_SECONDS
) -> None:
    """Run rounds of all the cases together, so that none is measured in kinder conditions."""
    count = max(1, len(live(plans)))
    budget = Budget.of(options.max_time, count, one)

    def verdict(rounds: int, out_of_time: bool) -> str | None:
        return reason_to_stop(rounds, out_of_time, lambda: all(map(precise, live(plans))))

    def precise(plan: PlannedCase) -> bool:
        reached = median(samples).precision if (samples := plan.case.by_process()) else None
        return reached is not None and reached <= options.precision

    repeat_rounds(session, plans, options.processes, budget, budget.visit_seconds(count), verdict)


def repeat_rounds(
    session: Session,
    plans: list[PlannedCase],
    processes: int | None,
    budget: Budget,
    seconds: float,
    verdict: Callable[[int, bool], str | None],
) -> None:
    """Run rounds until every case has `processes` or, without that, `verdict` gives a reason."""
    start, ran = monotonic(), 0
    while remaining := live(plans):
        done = min(len(plan.case.processes) for plan in remaining)
        # Rounds from before a resume count at the pace of those since.
        pace = (monotonic() - start) / ran if ran else 0
        if processes:
            reason = "count" if done >= processes else None
        else:
            reason = verdict(done, ran > 0 and budget.spent(done, pace * done))
        if reason:
            for plan in remaining:
                plan.case.stopped = reason
            return
        behind = [plan for plan in remaining if len(plan.case.processes) == done]
        fitting = int(budget.seconds / pace) if done >= ENOUGH_PROCESSES and pace else 0
        session.round(behind, seconds, done, processes or max(ENOUGH_PROCESSES, fitting, done + 1))
        ran += 1
