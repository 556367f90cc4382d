"""`microbench compare`: saved results, which can't cancel drift and so must allow for it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, partial
from typing import Any

import msgspec

from microbench.analysis import verdicts
from microbench.analysis.rounds import common_metric
from microbench.analysis.verdicts import Criteria
from microbench.fixture.parameters import spell
from microbench.fixture.remarks import MEMORY_METRICS
from microbench.plan.settings import flag
from microbench.result.conclusions import Comparison, Figure
from microbench.result.model import Case, Result
from microbench.stats.estimate import Estimate
from microbench.stats.unpaired import ENOUGH_RUNS, step_in, unpaired_ratio

DEFAULT_NOISE = 0.1
"""Stands in where nothing shows how far runs differ. It is typical of a shared machine."""
_TOO_LITTLE = "a side has no interval"
_ALWAYS_DIFFERENT = (
    *("date", "seconds", "seed", "command", "load"),
    *("options", "builds", "drivers", "hidden", "commit_date", "commit_rank"),
    *("machine", "machines"),
)


def compare_saved(
    baselines: list[Result], latest: Result, criteria: Criteria, noise: float | None
) -> Result:
    """Compare a result with one baseline or several, which come oldest first."""
    result = Result(cases=[], environment={"A": baselines[-1].environment, "B": latest.environment})
    matches, allowances = list(_match(baselines, latest)), []
    alpha = 0.05 / max(1, sum(bool(before and after) for before, after in matches))
    for before, after in matches:
        timed = _since_any_step([case for case in before if case.measured], result)
        # A baseline that went wrong stands for them all; otherwise the middle one does.
        bad = [case for case in before if case.status not in ("ok", "skipped")]
        middle = sorted(timed, key=lambda case: case.p50.value)[len(timed) // 2 :]
        a, b = (
            _add(result, next(iter(bad or middle or before), None), "A"),
            _add(result, after, "B"),
        )
        comparison = verdicts.begin((after or before[0]).name, result.cases, a, b, criteria)
        if after and not comparison.reason and (changes := _changed_defaults(timed[-1], after)):
            comparison.reason, comparison.unjudged = "they measured different things", True
            result.notes += [text for text in changes if text not in result.notes]
        elif after and not comparison.reason:
            if criteria.figures:
                allowances.append(_judge(comparison, timed, after, criteria, noise, alpha))
            ratio = partial(_other_ratio, [*timed, after], noise, alpha)
            result.comparisons += verdicts.with_others(
                comparison, [*timed, after], criteria, ratio, _TOO_LITTLE
            )
            continue
        result.comparisons.append(comparison)

    if room := " or ".join(dict.fromkeys(allowances)):
        result.notes.append(f"Separate runs can't cancel drift, so the intervals allow for {room}.")
    if any(each.ratio and each.verdict == "inconclusive" for each in result.comparisons):
        result.notes.append(
            "To settle what is inconclusive, interleave the two with `microbench ab`."
        )
    result.notes += _differences(baselines[-1].environment, latest.environment)
    return result


def _since_any_step(runs: list[Case], result: Result) -> list[Case]:
    """Taking a step for scatter would hide every change smaller than it."""
    while before := step_in([case.p50 for case in runs]):
        change = runs[before].p50.value / runs[before - 1].p50.value - 1
        result.notes.append(
            f"{runs[0].name}: the baselines hold a step of {change:+.0%}, so only the "
            f"{len(runs) - before} after it are used."
        )
        runs = runs[before:]
    return runs


def _judge(
    comparison: Comparison,
    before: list[Case],
    after: Case,
    criteria: Criteria,
    noise: float | None,
    alpha: float,
) -> str:
    """Fill in a comparison. Returns, in words, where its allowance for drift came from."""
    cases = [*before, after]
    comparison.metric = metric = common_metric(cases)
    figures, processes = criteria.figures_for(cases), min(len(case.processes) for case in cases)
    # The last baseline's record holds those before it, and the new run's may hold them all.
    sides = (case for case in (before[-1], after) if case.ranked_on == metric)
    recorded = [[*case.earlier, case.p50.value] for case in sides]
    if len(recorded) == 2 and before[-1].p50.value in after.earlier:
        recorded = [after.earlier]
    drift: float | list[list[float]] = DEFAULT_NOISE if noise is None else noise
    room = f"a noise floor of {drift:.1%} (--noise)".replace(".0%", "%")
    if noise is None and sum(len(runs) - 1 for runs in recorded) >= ENOUGH_RUNS:
        drift, room = recorded, "the scatter of earlier runs on the same machine"
    ratios: dict[Figure, Estimate] = {}
    for name in (name for name in figures if all(name in case.metrics[metric] for case in cases)):
        *old, new = (case.figure(name, metric) for case in cases)
        if len(before) >= ENOUGH_RUNS:
            drift = [[each.value for each in old]]
            room = f"the scatter of the {len(before)} baselines, whose geometric mean is A"
        ratios[name] = unpaired_ratio(old, new, drift, processes, alpha / len(figures))
    verdicts.judge(comparison, ratios, _TOO_LITTLE)
    return room


def _other_ratio(cases: list[Case], noise: float | None, alpha: float, metric: str) -> Estimate:
    """Allocations do not drift with the machine, so they need no allowance for that."""
    least, drift = 0, DEFAULT_NOISE if noise is None else noise
    if metric in MEMORY_METRICS:
        least, drift = verdicts.LEAST_BYTES, 0
    *old, new = (
        Estimate(*(max(end, least) for end in (each.value, *(each.bounds or ()))))
        for each in (case.figure("p50", metric) for case in cases)
    )
    return unpaired_ratio(old, new, drift, min(len(case.processes) for case in cases), alpha)


def _match(baselines: list[Result], latest: Result) -> Iterator[tuple[list[Case], Case | None]]:
    """Each of the latest cases with its earlier selves, and then the cases that are gone.

    A fixture may have gained or lost a parameter since, so only those that both have must agree.
    Failing that, a case of the same name is its partner, so that the difference can be explained.
    """
    by_name = {case.name: case for case in latest.cases}
    names = {_owner(case): case.params.keys() for case in latest.cases}

    @cache
    def by_params(shared: frozenset[str]) -> dict[object, list[Case]]:
        groups = defaultdict(list)
        for case in latest.cases:
            groups[_identity(case, shared)].append(case)
        return groups

    found: dict[Case, list[Case]] = {case: [] for case in latest.cases}
    alike: set[Case] = set()
    namesakes: dict[object, list[Case]] = defaultdict(list)
    for case in (case for baseline in baselines for case in baseline.cases):
        shared = frozenset(case.params.keys() & names.get(_owner(case), ()))
        candidates = by_params(shared).get(_identity(case, shared), [])
        named = [each for each in candidates if each.name == case.name]
        if len(named or candidates) == 1:
            found[partner := (named or candidates)[0]].append(case)
            alike.add(partner)
        else:
            namesakes[_identity(case, case.params)].append(case)
    for key, cases in list(namesakes.items()):
        if (namesake := by_name.get(cases[0].name)) and namesake not in alike:
            found[namesake] = namesakes.pop(key)
            alike.add(namesake)
    yield from ((before, after) for after, before in found.items())
    yield from ((before, None) for before in namesakes.values())


def _changed_defaults(old: Case, new: Case) -> list[str]:
    """A sentence for each parameter in which two cases of one name differ."""
    return [
        f"{new.fixture} ran with {name}={spell(value)} in A and {spell(new.params[name])} in B, so "
        f"its default has changed. To compare them, measure B with {flag(name)} {spell(value)}, or "
        "measure A again."
        for name, value in old.params.items()
        if new.params.get(name, value) != value
    ]


def _owner(case: Case) -> tuple[str, str]:
    return case.side + case.machine, case.benchmark or case.fixture


def _identity(case: Case, names: Collection[str]) -> object:
    return _owner(case), frozenset(item for item in case.params.items() if item[0] in names)


def _add(result: Result, case: Case | None, side: str) -> int | None:
    if case is None:
        return None
    result.cases.append(msgspec.structs.replace(case, side=side, name=f"{side}: {case.name}"))
    return len(result.cases) - 1


def _differences(old: dict[Any, Any], new: dict[Any, Any], path: str = "") -> Iterator[str]:
    for name in {**old, **new}:
        before, after = old.get(name), new.get(name)
        if before == after or (not path and name in _ALWAYS_DIFFERENT):
            continue
        if isinstance(before, dict) and isinstance(after, dict):
            if name == "sources":  # By content: two checkouts hold one file at two paths.
                edited = (file for file, digest in after.items() if digest not in before.values())
                yield from (f"Differs: the source {file}" for file in edited)
            else:
                yield from _differences(before, after, f"{path}{name}.")
        elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
            yield from _differences(
                dict(enumerate(before)), dict(enumerate(after)), f"{path}{name}."
            )
        else:
            yield f"Differs: {path}{name} was {before}, and is {after}"
