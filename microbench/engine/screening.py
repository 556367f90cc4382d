"""A race of variants: screen all, drop the clearly slower, measure the rest afresh."""

from collections import defaultdict
from collections.abc import Iterable
from time import monotonic

from microbench.analysis.rounds import side_by_side
from microbench.engine.session import Session
from microbench.plan.planned import PlannedCase, live
from microbench.stats.screening import contenders

FEW = 6
"""So few variants of a job are all measured in full."""
MOST_FINALISTS = 16
"""Where more than these can't be told apart by screening, they differ too little to matter."""
_MOST_SCREENS = 4
"""A rough round costs a tenth of the final, so more than a few would save nothing."""


def races(plans: Iterable[PlannedCase]) -> list[list[PlannedCase]]:
    """The working variants of each job."""
    jobs: dict[object, list[PlannedCase]] = defaultdict(list)
    for plan in plans:
        if plan.case.status == "ok":
            jobs[plan.case.benchmark, plan.job_key, plan.cohort].append(plan)
    return list(jobs.values())


def pick_finalists(session: Session, groups: list[list[PlannedCase]], deadline: float) -> None:
    """Leave a few of each group live, with no samples. It hurries once the deadline has passed."""
    for screen in range(1, _MOST_SCREENS + 1):
        open_groups = [[p for p in live(group) if not p.case.finalist] for group in groups]
        last = screen == _MOST_SCREENS or monotonic() > deadline
        session.stage = "Screening", (screen - 1) / _MOST_SCREENS
        session.rough_round(
            [p for each in open_groups for p in each if len(p.case.processes) < screen]
        )
        session.stage = None
        for group in open_groups:
            # A case with no reading yet can't be judged, so it is left for the final.
            if judged := [plan for plan in live(group) if plan.case.by_process()]:
                _judge(session, judged, last)


def make_finalist(session: Session, plan: PlannedCase) -> None:
    """The samples that picked a finalist are biased in its favour, so it starts again."""
    if not plan.case.finalist:
        plan.case.finalist, plan.case.processes = True, []
        session.record(plan.case)


def _judge(session: Session, group: list[PlannedCase], last: bool) -> None:
    """Drop some, or name the finalists."""
    # By each case's own count of rounds: after a resume, their numbers need not agree.
    times = side_by_side(dict(enumerate(p.case.by_round().values())) for p in group)
    # A shared CPU can be twice as slow for a while; a GPU's kernels vary by a few percent.
    on_gpu = (device := group[0].host.device) and device.kind == "gpu"
    order = contenders(times, FEW, 1.5 if on_gpu else 3.0)
    final = last or len(order) <= FEW
    kept = {group[index] for index in order[: MOST_FINALISTS if final else None]}
    for plan in group:
        if plan not in kept:
            plan.case.stopped = "dropped"
            session.record(plan.case)
        elif final:
            make_finalist(session, plan)
