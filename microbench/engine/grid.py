"""Deciding whether a job's grid is measured in full or searched."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from microbench.engine.job import Job, device_param
from microbench.engine.searching import Search
from microbench.errors import InputError, unknown
from microbench.plan.budget import SearchBudget
from microbench.plan.host import Host
from microbench.plan.numbers import MAX_CASES
from microbench.plan.planned import PlannedCase
from microbench.tuning.space import Axis, Configuration, Constraint, SearchSpace, as_tuples

if TYPE_CHECKING:
    from microbench.engine.workspace import Workspace

DEFAULT_BUDGET = 200
"""On recorded spaces, a guided search has then all but stopped improving."""
_NONE_LEFT = "No case of the grid is left: each is ruled out by its conditions or its sizes."


@dataclass(frozen=True)
class Grid:
    """All that a job could measure."""

    axes: Sequence[Axis]
    variants: Collection[str]
    """The parameters to search. Each setting of the others has a search of its own."""
    conditions: Sequence[Constraint] = ()
    """A point that fails one is no part of the grid."""
    needs: Sequence[Constraint] = ()
    """A point that fails one can't run. A search avoids it, and a full grid gives it a row."""
    most_in_full: int = MAX_CASES
    """With more variants than this and no budget, they are searched."""

    def plan(
        self,
        job: Job,
        workspace: "Workspace",
        hosts: list[Host],
        make: Callable[[Host, Configuration], PlannedCase],
    ) -> list[PlannedCase]:
        """The cases that are known from the start. The rest are left to `job.searches`."""
        if (strategy := job.options.search) not in workspace.registry.strategies:
            raise unknown("search", strategy, workspace.registry.strategies)
        budget = self._budget(job.options.budget)
        if isinstance(budget, SearchSpace):
            points = list(_listed(budget, len(hosts)))
            return [make(host, point) for host in hosts for point in points]
        workspace.settings.append({"budget": job.options.budget, "search": strategy})
        if job.side and not budget.count:
            raise InputError("Sides must measure the same cases, so --budget can't be a time.")
        searches, plans = list[Search](), list[PlannedCase]()
        for fixed, space in self._spaces(budget, len(hosts)):
            for host in hosts:
                if space.size <= (budget.count or 1) or job.side:
                    drawn = _drawn(space, budget.count or 1, workspace.seed)
                    plans += [make(host, fixed | point) for point in drawn]
                else:
                    own = fixed | device_param(host, hosts)
                    searches.append(Search(job, host, own, space, budget, strategy))
        if not (plans or searches):
            raise InputError(_NONE_LEFT)
        job.searches = searches
        return plans

    def _budget(self, given: str | int | None) -> SearchBudget | SearchSpace:
        """The budget to search with, or the whole space if it is to be measured in full."""
        if given is not None and (budget := SearchBudget.of(given)) != SearchBudget():
            return budget
        whole = SearchSpace(self.axes, self.conditions)
        each = whole.size / math.prod(map(len, self._split()[0]))
        crowded = each > self.most_in_full or (whole.size > MAX_CASES and each > DEFAULT_BUDGET)
        return SearchBudget(DEFAULT_BUDGET) if crowded and given is None else whole

    def _split(self) -> tuple[list[Axis], list[Axis]]:
        """The axes that tell jobs apart, and those of variants."""
        varied = [
            axis for axis in self.axes if len(axis) > 1 and axis[0].keys() <= {*self.variants}
        ]
        return [axis for axis in self.axes if all(axis is not v for v in varied)], varied

    def _spaces(
        self, budget: SearchBudget, hosts: int
    ) -> Iterator[tuple[Configuration, SearchSpace]]:
        outer, inner = self._split()
        each = min(budget.count or 1, math.prod(map(len, inner)))
        for fixed in _listed(SearchSpace(outer), each * hosts):
            bound = (
                Constraint(each.names, partial(_holds_with, fixed, each))
                for each in (*self.conditions, *self.needs)
            )
            yield fixed, SearchSpace(inner, bound)


def _holds_with(fixed: Mapping[str, object], constraint: Constraint, point: Configuration) -> bool:
    return constraint.holds({**fixed, **point})


def _listed(space: SearchSpace, cases_each: int) -> Iterator[Configuration]:
    if (points := space.listed) is None or space.size * cases_each > MAX_CASES:
        raise InputError(
            f"The grid has {'' if space.counted else 'about '}{space.size * cases_each:,} cases; "
            f"the limit is {MAX_CASES:,}. A --budget searches variants, but not other parameters."
        )
    if not space.size:
        raise InputError(_NONE_LEFT)
    return map(space.values, as_tuples(points))


def _drawn(space: SearchSpace, count: int, seed: int) -> Iterator[Configuration]:
    return map(space.values, sorted(as_tuples(space.sample(np.random.default_rng(seed), count))))
