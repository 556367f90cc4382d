"""A race of variants: screen all, drop the clearly slower, measure the rest afresh."""

from collections import defaultdict
from time import monotonic

from microbench.analysis.rounds import side_by_side
from microbench.engine.run import Run
from microbench.engine.session import Session
from microbench.engine.stopping import ENOUGH_PROCESSES, until_precise
from microbench.plan.planned import PlannedCase, live
from microbench.stats.screening import contenders

FEW = 6
"""So few variants of a job are all measured in full."""
MOST_FINALISTS = 16
"""Where more than these can't be told apart by screening, they differ too little to matter."""
_MOST_SCREENS = 4
"""A rough round costs a tenth of the final, so more than a few would save nothing."""
_SCREEN_SECONDS = 0.002
"""A few launches of a typical kernel, and about what the visit around them costs."""
_ONE_FINALIST_SECONDS = 1.0
"""Less than a single case gets, since finalists are only ranked against each other."""


class ScreenedRun(Run):
    """A run that drops slow variants early, unless the number of processes is given."""

    def measure(self, session: Session) -> None:
        plans = session.plans
        jobs: dict[object, list[PlannedCase]] = defaultdict(list)
        for plan in plans:
            if plan.case.status == "ok":
                jobs[plan.job_key, plan.cohort].append(plan)
        crowded = [group for group in jobs.values() if len(group) > FEW]
        if self.options.processes or not crowded:
            until_precise(session, plans, self.options)
            return
        start, options = monotonic(), self.options
        half_spent = start + (options.max_time or float("inf")) / 2
        for screen in range(1, _MOST_SCREENS + 1):
            groups = [[p for p in live(group) if not p.case.finalist] for group in crowded]
            last = screen == _MOST_SCREENS or monotonic() > half_spent
            _screen(session, [group for group in groups if group], screen, last)
        for plan in live(plans):
            plan.screening = False
        if options.max_time:
            options = options.updated(
                {"max_time": max(0.001, options.max_time + start - monotonic())}
            )
        until_precise(session, plans, options, _ONE_FINALIST_SECONDS, long_look=False)


def _screen(session: Session, groups: list[list[PlannedCase]], screen: int, last: bool) -> None:
    """Bring every case up to `screen` rough rounds, then drop some, or name the finalists."""
    behind = [plan for group in groups for plan in group if len(plan.case.processes) < screen]
    if behind:
        for plan in behind:
            plan.screening = True
        session.round(behind, _SCREEN_SECONDS, screen - 1, _MOST_SCREENS + ENOUGH_PROCESSES)
    # A case with no reading yet can't be judged, so it is left for the final.
    for group in filter(None, ([p for p in live(each) if p.case.by_process()] for each in groups)):
        # By each case's own count of rounds: after a resume, their numbers need not agree.
        times = side_by_side(dict(enumerate(p.case.by_round().values())) for p in group)
        # A shared CPU can be twice as slow for a while; a GPU's kernels vary by a few percent.
        on_gpu = (device := group[0].host.device) and device.kind == "gpu"
        order = contenders(times, FEW, 1.5 if on_gpu else 3.0)
        final = last or len(order) <= FEW
        kept = {group[index] for index in order[: MOST_FINALISTS if final else None]}
        for plan in group:
            case = plan.case
            if plan not in kept:
                case.stopped = "dropped"
                session.record(case)
            elif final:
                # The samples that picked a finalist are biased in its favour, so it starts again.
                case.finalist, case.processes = True, []
                session.record(case)
