"""What a sweep shows as a whole: lines through sizes, and rankings of variants."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from microbench.analysis.rounds import common_figure, side_by_side
from microbench.fixture.parameters import Value
from microbench.plan.planned import PlannedCase
from microbench.result.model import Case, Figure, Fit, Ranking, label
from microbench.stats.line import fit_line
from microbench.stats.paired import paired_ratio


def groups(plans: list[PlannedCase]) -> Iterator[list[PlannedCase]]:
    """The sets of cases that may come to be fitted or ranked together."""
    sets = [indices for _, _, indices in _sweeps(plans, measured=False)]
    sets += [indices for _, indices in _variants(plans, measured=False)]
    return ([plans[index] for index in indices] for indices in sets)


def fits(plans: list[PlannedCase]) -> Iterator[Fit]:
    """A line for each size that was swept, at each setting of the other parameters."""
    for name, parameter, indices in _sweeps(plans, measured=True):
        cases = [plans[index].case for index in indices]
        sizes = np.array([case.params[parameter] for case in cases], dtype=np.float64)
        figure = common_figure(cases)
        times = side_by_side(case.by_round(figure=figure) for case in cases)
        if len(times) and sizes.max() > 0:
            line = fit_line(sizes, times)
            yield Fit(
                name=name,
                parameter=parameter,
                metric=cases[0].ranked_on,
                cases=indices,
                fixed=line.fixed,
                per_item=line.slope,
                linear=line.fits if len(cases) > 2 else None,
                worst_miss=line.worst_miss,
                figure=figure,
            )


def rankings(plans: list[PlannedCase]) -> Iterator[Ranking]:
    """The variants of each job, fastest first. Those that tuning dropped early come last."""
    for name, indices in _variants(plans, measured=True):
        cases = {index: plans[index].case for index in indices}
        figure = common_figure(cases.values())
        indices.sort(key=lambda i: (cases[i].stopped == "dropped", cases[i].figure(figure).value))
        best, *others = indices
        tied = [index for index in others if _tied(cases[best], cases[index], figure)]
        yield Ranking(name, indices, tied, figure=figure)


def _tied(best: Case, other: Case, figure: Figure) -> bool:
    if other.stopped == "dropped":
        return False
    times = side_by_side(case.by_round(figure=figure) for case in (best, other))
    ratio = paired_ratio(*times.T) if len(times) else None
    return ratio is None or ratio.low is None or ratio.low <= 1


def _sweeps(plans: list[PlannedCase], measured: bool) -> Iterator[tuple[str, str, list[int]]]:
    for parameter in dict.fromkeys(name for plan in plans for name in plan.sizes):
        members = (
            (index, (parameter,))
            for index, plan in enumerate(plans)
            if parameter in plan.sizes and isinstance(plan.case.params[parameter], int)
        )
        for name, indices in _sets(plans, members, measured):
            if len(indices) > 2 or parameter == "size":
                yield name, parameter, indices


def _variants(plans: list[PlannedCase], measured: bool) -> Iterator[tuple[str, list[int]]]:
    members = ((index, plan.variants) for index, plan in enumerate(plans) if plan.variants)
    return _sets(plans, members, measured)


def _sets(
    plans: list[PlannedCase], members: Iterator[tuple[int, tuple[str, ...]]], measured: bool
) -> Iterator[tuple[str, list[int]]]:
    """Named sets of two or more cases that differ only in their free parameters."""
    found: dict[tuple[str, object, tuple[tuple[str, Value], ...]], list[int]] = defaultdict(list)
    for index, free in members:
        if (case := plans[index].case).measured or not measured:
            fixed = tuple(item for item in case.params.items() if item[0] not in free)
            kind = measured and case.ranked_on, plans[index].cohort
            found[case.benchmark or case.fixture, kind, fixed].append(index)
    for (title, _, fixed), indices in found.items():
        if len(indices) > 1:
            shown = plans[indices[0]].shown
            yield label(title, {name: value for name, value in fixed if name in shown}), indices
