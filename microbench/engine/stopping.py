"""When to stop: at the precision, when time is up, or when more rounds would narrow nothing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from time import monotonic, sleep

from microbench.analysis.sweeps import has_loose_ties
from microbench.engine.long_look import look_seconds, take_long_looks
from microbench.engine.session import Session
from microbench.plan.options import Options
from microbench.plan.planned import PlannedCase, live
from microbench.stats.summary import MIN_PROCESSES, p50_precision

ENOUGH_PROCESSES = 10
"""A precision stop before this many processes gives intervals that are too narrow."""

CHECKS = tuple(int(ENOUGH_PROCESSES * 1.5**step) for step in range(25))
"""The rounds after which to ask. Asking after each would stop on every lucky dip of the margin."""

ONE_CASE_SECONDS = 1.2
"""Fits ten processes of plain Python, with their start-up. Intervals gain little from more."""
_MOST_STRETCH = 25
"""A default budget that is overrun this many times settles for the fewest processes."""
_WORTH_WAITING = 2 / 3
"""Short of reaching the precision, further rounds must narrow an interval to this share."""

Rule = Callable[[int, int], str | None]
"""Given the rounds done and the most that there is time for, a reason to stop or None."""


@dataclass(frozen=True)
class Budget:
    """The time that the rounds of one run may take."""

    seconds: float
    strict: bool
    """A budget that the user gave is kept. The default one stretches to get an interval."""

    @classmethod
    def of(cls, max_time: float | None, cases: int, one: float, part: float = 1) -> "Budget":
        """The user's budget, or the default for this many cases, given that for `one`.

        Where they are only a `part` of a run, they get that part of its default.
        """
        return cls(max_time or one * (cases * part) ** 0.5, strict=max_time is not None)

    def visit_seconds(self, cases: int, longest: float = 0.1) -> float:
        """How long to sample each case in a round: short, since more processes tell more."""
        rounds = 4 * ENOUGH_PROCESSES  # Start-up and warm-up take about three quarters of a round.
        return min(longest, self.seconds / (rounds * cases))

    def most_rounds(self, done: int, elapsed: float, pace: float) -> int:
        """How many rounds there will have been when time is up, at `pace` seconds each."""
        fitting = done + max(0, int((self.seconds - elapsed) / pace))
        slow = elapsed > _MOST_STRETCH * self.seconds
        return max(fitting, 1 if self.strict else MIN_PROCESSES if slow else ENOUGH_PROCESSES)


def reason_to_stop(
    rounds: int, most: int, target: float, precisions: Callable[[], Iterable[tuple[float, float]]]
) -> str | None:
    """`precision`, `time`, `drift`, or None. A case has a precision now, and at `most` rounds."""
    if rounds in CHECKS or rounds >= max(most, ENOUGH_PROCESSES):
        wide = [(now, then) for now, then in precisions() if now > target]
        if not wide:
            return "precision"
        if rounds < most and all(then > max(target, _WORTH_WAITING * now) for now, then in wide):
            return "drift"
    return "time" if rounds >= most else None


def until_precise(
    session: Session,
    plans: list[PlannedCase],
    options: Options,
    one: float = ONE_CASE_SECONDS,
    long_look: bool = True,
) -> None:
    """Run rounds of all the cases together, so that none is measured in kinder conditions."""
    count = max(1, len(live(plans)))
    budget = Budget.of(options.max_time, count, one, count / (count + session.elsewhere))

    def rule(rounds: int, most: int) -> str | None:
        def precisions() -> Iterable[tuple[float, float]]:
            if session.earlier:
                session.earlier.recall(live(plans))
            cases = (plan.case for plan in live(plans))
            return (p50_precision(each.by_process(), each.earlier, most) for each in cases)

        reason = reason_to_stop(rounds, most, options.precision, precisions)
        # Drift cancels in paired rounds, so more of them can still break a tie.
        return None if reason == "drift" and has_loose_ties(plans, options.precision) else reason

    repeat_rounds(session, plans, options, budget, budget.visit_seconds(count), rule, long_look)


def repeat_rounds(
    session: Session,
    plans: list[PlannedCase],
    options: Options,
    budget: Budget,
    seconds: float,
    rule: Rule,
    long_look: bool = True,
) -> None:
    """Run rounds until every case has `--processes` or, without that, `rule` gives a reason."""
    least, span = options.processes or ENOUGH_PROCESSES, options.span or 0
    start, timed, ran, elapsed = monotonic(), 0.0, 0, 0.0
    while remaining := live(plans):
        done = min(len(plan.case.processes) for plan in remaining)
        pace = timed / ran if ran else 0
        # Rounds from before a resume count at the pace of those since.
        spent = max(elapsed, pace * done)
        most = options.processes or (
            budget.most_rounds(done, spent, pace) if ran else max(least, done + 1)
        )
        if long_look and done >= (least + 1) // 2:  # Midway, it also spreads the rounds out.
            long_look, began = False, monotonic()
            cost = look_seconds(len(remaining) + session.elsewhere) * len(remaining)
            if options.processes or not budget.strict or spent + 2 * cost <= budget.seconds:
                take_long_looks(session, remaining, seconds)
                elapsed += (monotonic() - began) * budget.strict
                continue
        reason = ("count" if done >= most else None) if options.processes else rule(done, most)
        if reason and (options.processes or monotonic() - start >= span):
            for plan in remaining:
                plan.case.stopped = reason
            return
        share = 1 if reason else min(1, done / max(1, least - 1))
        sleep(max(0, start + share * span - monotonic()))
        began, expected = monotonic(), max(done + 1, least if done < least else most)
        session.round(
            [p for p in remaining if len(p.case.processes) == done], seconds, done, expected
        )
        took = monotonic() - began
        timed, ran, elapsed = timed + took, ran + 1, elapsed + took
