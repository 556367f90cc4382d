"""A search under way: it adds a batch of cases, times them roughly, and asks for the next."""

import math
from dataclasses import dataclass, field
from time import monotonic
from typing import TYPE_CHECKING

import numpy as np

from microbench.plan.budget import SearchBudget
from microbench.plan.host import Host
from microbench.plan.numbers import MAX_CASES
from microbench.plan.planned import PlannedCase, live
from microbench.result.conclusions import Searched
from microbench.result.model import label
from microbench.tuning.space import Configuration, Point, SearchSpace
from microbench.tuning.strategies import next_batch

if TYPE_CHECKING:
    from microbench.engine.job import Job
    from microbench.engine.session import Session


@dataclass(eq=False)
class Search:
    """The variants of one job on one device."""

    job: "Job"
    host: Host
    fixed: Configuration
    """The parameters that are the same in all of its cases."""
    space: SearchSpace
    budget: SearchBudget
    strategy: str
    tried: dict[Point, PlannedCase] = field(default_factory=dict)
    seed_offset: int = 0
    """Makes it differ from the same search on other machines."""
    own_seconds: float = 0
    """Spent on choosing."""

    def owns(self, params: Configuration) -> bool:
        """Whether a case that was added to its job is one of its own."""
        return all(repr(params.get(name, each)) == repr(each) for name, each in self.fixed.items())

    def adopt(self, plans: list[PlannedCase]) -> None:
        """Take over its own from among the job's cases of an earlier run."""
        places = [{repr(dict(step)): at for at, step in enumerate(a)} for a in self.space.axes]
        for plan in plans:
            params = plan.params
            if self.owns(params) and plan.case.added_by is not None:
                steps = ({n: params.get(n, v) for n, v in a[0].items()} for a in self.space.axes)
                self.tried[tuple(p[repr(s)] for p, s in zip(places, steps, strict=True))] = plan

    def run(self, session: "Session", longest: float) -> None:
        """Try configurations until the budget is spent, or for `longest` seconds."""
        cases = [plan.case for plan in self.tried.values()]
        if any(case.finalist or case.stopped == "dropped" for case in cases):
            return  # The run that this one resumes had finished the search.
        strategy = session.workspace.registry.strategy(self.strategy)
        start = monotonic() - max((case.tried_after or 0 for case in cases), default=0)
        seconds = min(self.budget.seconds, longest)
        while True:
            done, count = len(self.tried), self.budget.count or math.inf
            session.stage = "Searching", max(done / count, (monotonic() - start) / seconds)
            session.rough_round([p for p in live(self.tried.values()) if not p.case.processes])
            spent = monotonic() - start
            for plan in self.tried.values():
                if plan.case.tried_after is None:
                    plan.case.tried_after = round(spent, 3)
                    session.record(plan.case)
            fitting = (seconds - spent) / spent * done if done else math.inf
            most = min(count - done, fitting, MAX_CASES - len(session.owners))
            costs = {point: _cost(plan) for point, plan in self.tried.items()}
            points = next_batch(
                strategy, self.space, costs, int(most), session.workspace.seed + self.seed_offset
            )
            self.own_seconds += monotonic() - start - spent
            if not points:
                session.stage = None
                return
            added = session.add(self.job, [self.fixed | self.space.values(p) for p in points])
            self.tried |= zip(points, added, strict=True)

    def record(self, places: dict[PlannedCase, int]) -> Searched:
        """What the result keeps of it, given each case's index."""
        first = next(iter(self.tried.values()))
        fixed = {n: v for n, v in first.case.params.items() if n in self.fixed and n in first.shown}
        return Searched(
            name=label(first.case.benchmark or first.case.fixture, fixed),
            strategy=self.strategy,
            cases=[places[plan] for plan in self.tried.values()],
            size=float(self.space.size),
            counted=self.space.counted,
            own_seconds=round(self.own_seconds, 3),
        )


def _cost(plan: PlannedCase) -> float:
    samples = plan.case.samples()
    return float(np.median(samples)) if plan.case.status == "ok" and len(samples) else math.nan
