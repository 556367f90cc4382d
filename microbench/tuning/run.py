"""The search: screen every configuration, drop the clearly slower, and measure the rest afresh."""

from collections import defaultdict
from dataclasses import replace
from time import monotonic

from microbench.analysis.rounds import side_by_side
from microbench.plan.options import Options
from microbench.plan.planned import Planned, live
from microbench.runner.run import Run
from microbench.scheduler.session import Session
from microbench.scheduler.stopping import ENOUGH_PROCESSES, until_precise
from microbench.stats.screening import contenders
from microbench.tuning.job import KernelJob
from microbench.tuning.spec import KernelSpec

FEW = 6
"""So few variants of a job are all measured in full."""
MOST_FINALISTS = 16
_MOST_SCREENS = 4
_SCREEN_SECONDS = 0.002
_ONE_FINALIST_SECONDS = 1.0


class Tune(Run):
    """A kernel job."""

    def __init__(self, spec: KernelSpec, options: Options) -> None:
        super().__init__([KernelJob(spec, options)], options)
        self._screens = not (spec.exhaustive or options.processes)

    def measure(self, session: Session, plans: list[Planned]) -> None:
        jobs: dict[object, list[Planned]] = defaultdict(list)
        for plan in plans:
            if plan.case.status == "ok":
                jobs[plan.job_key, plan.cohort].append(plan)
        crowded = [group for group in jobs.values() if len(group) > FEW]
        if not (crowded and self._screens):
            until_precise(session, plans, self.options)
            return
        start, options = monotonic(), self.options
        half_spent = start + (options.max_time or float("inf")) / 2
        for screen in range(1, _MOST_SCREENS + 1):
            groups = [[p for p in live(group) if not p.case.finalist] for group in crowded]
            last = screen == _MOST_SCREENS or monotonic() > half_spent
            _screen(session, [group for group in groups if group], screen, last)
        if options.max_time:
            options = replace(options, max_time=max(0.001, options.max_time + start - monotonic()))
        until_precise(session, plans, options, _ONE_FINALIST_SECONDS)


def _screen(session: Session, groups: list[list[Planned]], screen: int, last: bool) -> None:
    """Bring every case up to `screen` rough rounds, then drop some, or name the finalists."""
    behind = [plan for group in groups for plan in group if len(plan.case.processes) < screen]
    if behind:
        for plan in behind:
            plan.screening = True
        session.round(behind, _SCREEN_SECONDS, screen - 1, _MOST_SCREENS + ENOUGH_PROCESSES)
    for group in filter(None, map(live, groups)):
        # By each case's own count of rounds: after a resume, their numbers need not agree.
        times = side_by_side(dict(enumerate(p.case.round_medians().values())) for p in group)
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
                case.finalist, case.processes, plan.screening = True, [], False
                session.record(case)
