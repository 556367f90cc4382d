"""Letting one process of each case run for long, to see what short visits can't.

Late compilation, throttling and rare pauses all need time to show. Where two long looks in a row
show the same, the case starts again, with visits that reach its steady state.
"""

from dataclasses import dataclass

import numpy as np

from microbench.engine.session import Session
from microbench.plan.planned import PlannedCase, live
from microbench.result.model import Case
from microbench.stats import steady
from microbench.stats.estimate import Estimate
from microbench.worker.protocol import Measurement

LOOK_SECONDS = 1.0
_ALL_LOOKS_SECONDS, _SHORTEST_LOOK = 4.0, 0.25
"""Up to four cases get a whole look, and up to sixteen a part. More would double a run."""
_SETTLING_ALLOWANCE, _LONGEST_SETTLING = 2, 1.5
"""A machine in a slow state takes up to twice as long to settle. The limit is in seconds."""
_NEGLIGIBLE_WAIT = 0.05
"""Of a look's time: half the share that pauses must take in order to count."""


@dataclass(frozen=True)
class _Finding:
    settled: float | None = None
    """The age, in seconds, at which the process reached another level."""
    slower: bool = False
    pause: float | None = None
    """The longest sample, where pauses showed that short visits had missed."""


def look_seconds(cases: int) -> float:
    """How long a look each of so many cases gets; 0 for none."""
    seconds = min(LOOK_SECONDS, _ALL_LOOKS_SECONDS / cases)
    return seconds if seconds >= _SHORTEST_LOOK else 0


def take_long_looks(session: Session, plans: list[PlannedCase], visit_seconds: float) -> None:
    """Look at each case that has only had short visits, and restart those that need it."""
    seconds = look_seconds(len(plans) + session.elsewhere)
    short = [p for p in plans if p.case.longest_look < seconds and not p.options.iterations]
    first = _findings(session, short, seconds, visit_seconds)
    second = _findings(session, list(first), seconds, visit_seconds)
    for plan, found in first.items():
        again, case = second.get(plan, _Finding()), plan.case
        settle = 0.0
        if found.settled and again.settled and found.slower == again.slower:
            settle = _SETTLING_ALLOWANCE * max(found.settled, again.settled)
            settle = min(settle, _LONGEST_SETTLING)
            case.early = Estimate(float(np.median([np.median(each) for each in case.by_process()])))
            case.warn("steady-state", early=case.early.value, unit=case.unit(case.ranked_on))
        pauses = bool(found.pause and again.pause)
        if found.pause:
            kind = "rare-pauses" if pauses else "one-pause"
            case.warn(kind, pause=found.pause, unit=case.unit(case.ranked_on))
        # Whatever it is compared with must be measured in the same way, and in the same rounds.
        for each in live(session.group_of(plan)) if settle or pauses else ():
            each.case.settle = max(each.case.settle, settle * (each.options.warmup is None))
            each.case.long_visits = max(each.case.long_visits, seconds * pauses)
    for plan in plans:
        if (plan.case.settle or plan.case.long_visits) and short:
            plan.case.processes = []
        session.record(plan.case)


def _findings(
    session: Session, plans: list[PlannedCase], seconds: float, visit_seconds: float
) -> dict[PlannedCase, _Finding]:
    found: dict[PlannedCase, _Finding] = {}
    for plan, answer in session.look(plans, seconds):
        if isinstance(answer, Measurement):
            plan.case.longest_look = max(plan.case.longest_look, answer.seconds)
            finding = _judge(plan.case, answer, visit_seconds, plan.options.warmup is None)
            found |= {plan: finding} if finding != _Finding() else {}
        elif answer.status == "wrong":
            session.fail(plan.case, answer)
        else:  # It may just have run out of prepared input.
            reason = session.workspace.secrets.text(answer.reason)
            plan.case.warn("long-look-failed", reason=reason.partition("\n")[0])
    return found


def _judge(case: Case, look: Measurement, visit_seconds: float, may_settle: bool) -> _Finding:
    metric = case.ranked_on if case.ranked_on in look.samples else "host"
    host, samples = np.array(look.samples["host"]), np.array(look.samples[metric])
    kept, visits = np.isfinite(samples), case.by_process(metric)
    if len(samples) != len(host) or not (kept.any() and visits and host.sum()):
        return _Finding()
    samples, ages = samples[kept], (host.cumsum() * look.seconds / host.sum())[kept]
    settled = steady.settling(samples, ages, visits, visit_seconds) if may_settle else None
    rest = samples[ages > (settled or 0)]
    # Waiting for a CPU is the machine's pause, and a pause on the host is no part of device time.
    own = min(look.contention[1:], default=0) < _NEGLIGIBLE_WAIT * look.seconds
    pauses = own and metric == case.ranked_on and steady.hidden_pauses(rest, visits)
    return _Finding(
        settled=settled,
        slower=bool(settled and samples[-1] > np.median(visits[0])),
        pause=float(rest.max()) * case.batch if pauses else None,
    )
