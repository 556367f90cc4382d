"""What a sweep shows as a whole: lines through sizes, and rankings of variants."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from microbench.analysis.rounds import side_by_side
from microbench.fixture.parameters import Value
from microbench.plan.planned import Planned
from microbench.result.model import Case, Fit, Ranking, label
from microbench.stats.line import fit_line
from microbench.stats.paired import paired_ratio


def fits(plans: list[Planned]) -> Iterator[Fit]:
    """A line for each size that was swept, at each setting of the other parameters."""
    for parameter in dict.fromkeys(name for plan in plans for name in plan.sizes):
        members = (
            (index, (parameter,))
            for index, plan in enumerate(plans)
            if parameter in plan.sizes and isinstance(plan.case.params[parameter], int)
        )
        for name, indices in _groups(plans, members):
            cases = [plans[index].case for index in indices]
            sizes = np.array([case.params[parameter] for case in cases], dtype=np.float64)
            times = side_by_side(case.round_medians() for case in cases)
            if len(times) and sizes.max() > 0 and (len(cases) > 2 or parameter == "size"):
                line = fit_line(sizes, times)
                linear = line.fits if len(cases) > 2 else None
                metric = cases[0].ranked_on
                yield Fit(
                    name,
                    parameter,
                    metric,
                    indices,
                    line.fixed,
                    line.slope,
                    linear,
                    line.worst_miss,
                )


def rankings(plans: list[Planned]) -> Iterator[Ranking]:
    """The variants of each job, fastest first. Those that tuning dropped early come last."""
    members = ((index, plan.variants) for index, plan in enumerate(plans) if plan.variants)
    for name, indices in _groups(plans, members):
        cases = {index: plans[index].case for index in indices}
        indices.sort(key=lambda i: (cases[i].stopped == "dropped", cases[i].p50.value))
        best, *others = indices
        tied = [index for index in others if _tied(cases[best], cases[index])]
        yield Ranking(name, indices, tied)


def _tied(best: Case, other: Case) -> bool:
    if other.stopped == "dropped":
        return False
    times = side_by_side([best.round_medians(), other.round_medians()])
    ratio = paired_ratio(*times.T) if len(times) else None
    return ratio is None or ratio.low is None or ratio.low <= 1


def _groups(
    plans: list[Planned], members: Iterator[tuple[int, tuple[str, ...]]]
) -> Iterator[tuple[str, list[int]]]:
    """Sets of two or more measured cases that differ only in their free parameters."""
    groups: dict[tuple[str, object, tuple[tuple[str, Value], ...]], list[int]] = defaultdict(list)
    for index, free in members:
        if (case := plans[index].case).measured:
            fixed = tuple(item for item in case.params.items() if item[0] not in free)
            kind = case.ranked_on, plans[index].cohort
            groups[case.benchmark or case.fixture, kind, fixed].append(index)
    for (title, _, fixed), indices in groups.items():
        if len(indices) > 1:
            shown = plans[indices[0]].shown
            yield label(title, {name: value for name, value in fixed if name in shown}), indices
