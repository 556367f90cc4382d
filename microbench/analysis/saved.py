"""`microbench compare`: saved results, which can't cancel drift and so must allow for it."""

from collections.abc import Iterator
from typing import Any

import msgspec

from microbench.analysis import verdicts
from microbench.analysis.rounds import common_figure
from microbench.result.model import Case, Result
from microbench.stats.unpaired import ENOUGH_BASELINES, unpaired_ratio

DEFAULT_NOISE = 0.1
_ALWAYS_DIFFERENT = ("date", "seconds", "seed", "command", "load", "options", "builds", "drivers")


def compare_saved(
    baselines: list[Result],
    latest: Result,
    threshold: str | float | None,
    noise: str | float | None,
) -> Result:
    """Compare a result with one baseline or several."""
    limit, floor = verdicts.share("--threshold", threshold), verdicts.share("--noise", noise)
    floor = DEFAULT_NOISE if floor is None else floor

    result = Result(cases=[], environment={"A": baselines[-1].environment, "B": latest.environment})
    matches = list(_match(baselines, latest))
    alpha = 0.05 / max(1, sum(bool(before and after) for before, after in matches))
    for before, after in matches:
        # A baseline that went wrong stands for them all; otherwise the middle one does.
        timed = sorted((case for case in before if case.measured), key=lambda case: case.p50.value)
        bad = [case for case in before if case.status not in ("ok", "skipped")]
        shown = next(iter(bad or timed[len(timed) // 2 :] or before), None)
        a, b = _add(result, shown, "A"), _add(result, after, "B")
        comparison = verdicts.begin((after or before[0]).name, result.cases, a, b, limit)
        if after and not comparison.reason:
            comparison.metric = metric = verdicts.common_metric(after, *timed)
            comparison.figure = figure = common_figure([after, *timed])
            *old_times, new_time = (case.figure(figure, metric) for case in (*timed, after))
            processes = min(len(case.processes) for case in (*timed, after))
            comparison.ratio = unpaired_ratio(old_times, new_time, floor, processes, alpha)
            comparison.verdict = verdicts.verdict(comparison.ratio, comparison.threshold)
            comparison.reason = None if comparison.ratio.bounds else "a side has no interval"
        result.comparisons.append(comparison)

    room = f"a noise floor of {floor * 100:g}% (--noise)"
    if len(baselines) >= ENOUGH_BASELINES:
        room = f"the scatter of the {len(baselines)} baselines, whose geometric mean is A"
    result.notes = [f"Separate runs can't cancel drift, so the intervals allow for {room}."]
    if any(each.ratio and each.verdict == "inconclusive" for each in result.comparisons):
        result.notes.append(
            "To settle what is inconclusive, interleave the two with `microbench ab`."
        )
    result.notes += _differences(baselines[-1].environment, latest.environment)
    return result


def _match(baselines: list[Result], latest: Result) -> Iterator[tuple[list[Case], Case | None]]:
    """Each of the latest cases with its earlier selves, and then the cases that are gone."""
    by_name = {case.name: case for case in latest.cases}
    by_params = {_identity(case): case for case in latest.cases}
    found: dict[Case, list[Case]] = {case: [] for case in latest.cases}
    gone: dict[object, list[Case]] = {}
    for case in (case for baseline in baselines for case in baseline.cases):
        partner = by_params.get(_identity(case))
        # A fixture may have gained or lost a parameter since.
        named = by_name.get(case.name)
        if (
            not partner
            and named
            and all(named.params.get(k, v) == v for k, v in case.params.items())
        ):
            partner = named
        (found[partner] if partner else gone.setdefault(_identity(case), [])).append(case)
    yield from ((before, after) for after, before in found.items())
    yield from ((before, None) for before in gone.values())


def _identity(case: Case) -> object:
    return case.side, case.benchmark or case.fixture, frozenset(case.params.items())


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
