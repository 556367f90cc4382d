"""What a sweep shows as a whole: lines through sizes, and rankings of variants."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from microbench.analysis.rounds import common_figure, side_by_side
from microbench.fixture.parameters import Value
from microbench.plan.planned import PlannedCase, live
from microbench.result.conclusions import Figure, Fit, Ranking
from microbench.result.model import Case, label
from microbench.stats.estimate import Estimate
from microbench.stats.line import fit_line
from microbench.stats.paired import paired_ratio, standings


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
        effective = {index: _effective(plans[index]) for index in indices}
        if len(set(effective.values())) == 1:
            continue
        finished = {index: case for index, case in cases.items() if case.stopped != "dropped"}
        figure = common_figure((finished or cases).values())
        dropped = sorted(
            (index for index in indices if cases[index].stopped == "dropped"),
            key=lambda index: cases[index].figure(figure).value,
        )
        order, ratios = _race(finished, figure) if finished else ([], {})
        twins = {index for index in ratios if effective[index] == effective[order[0]]}
        tied = [i for i, ratio in ratios.items() if i in twins or 0 < (ratio.low or 0) <= 1]
        untested = [i for i, ratio in ratios.items() if not (ratio.low or i in twins)]
        yield Ranking(
            name,
            order + dropped,
            tied,
            figure=figure,
            untested=untested,
            variants=list(plans[indices[0]].variants),
        )


def _effective(plan: PlannedCase) -> str:
    """Equal for variants that differ only in what changes nothing."""
    params = [item for item in plan.case.params.items() if item[0] not in plan.inert]
    return repr([plan.case.benchmark, params])


def has_loose_ties(plans: list[PlannedCase], precision: float) -> bool:
    """Whether some variant can't be told from the best, yet may differ by more than `precision`."""
    for _, indices in _variants(plans, measured=False):
        cases = {
            i: plans[i].case for i in indices if live([plans[i]]) and plans[i].case.by_process()
        }
        ratios = _race(cases, common_figure(cases.values()))[1] if cases else {}
        if any(not r.excludes(1) and (r.high or np.inf) > 1 + precision for r in ratios.values()):
            return True
    return False


def _race(cases: dict[int, Case], figure: Figure) -> tuple[list[int], dict[int, Estimate]]:
    """The cases in order by their paired rounds, and each later one's ratio to the first."""
    rounds = {index: case.by_round(figure=figure) for index, case in cases.items()}
    together = side_by_side(rounds.values())
    if not len(together):
        together = np.array([[np.median(list(each.values())) for each in rounds.values()]])
    best, *others = order = [list(cases)[at] for at in np.argsort(standings(together), stable=True)]
    pairs = {index: side_by_side([rounds[best], rounds[index]]) for index in others}
    return order, {i: paired_ratio(*t.T) if len(t) else Estimate(1) for i, t in pairs.items()}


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
    yield from _sets(plans, members, measured)
    named: dict[str, list[int]] = defaultdict(list)
    for index, plan in enumerate(plans):
        if plan.case.group and (plan.case.measured or not measured):
            named[plan.case.group].append(index)
    yield from ((name, indices) for name, indices in named.items() if len(indices) > 1)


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
