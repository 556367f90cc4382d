"""From many results to the trend of each case on each kind of machine."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from microbench.analysis.verdicts import LEAST_BYTES
from microbench.fixture.remarks import MEMORY_METRICS
from microbench.result.environment import fingerprint
from microbench.result.history import Entry, History, SavedCase, SavedResult, Step, Trend
from microbench.result.model import label, unit_of
from microbench.stats.changes import changes

_MEAN_BEYOND = 1.1
"""The mean's trend is given too where it has a step that is this much more than p50's."""
_ABSENCES = 2
"""A case counts as removed once it has missed so many results. One may be a filtered run."""


class _Key(NamedTuple):
    machine: str
    case: tuple[object, ...]
    device: str | None
    metric: str


class _Failure(NamedTuple):
    machine: str
    run: int
    case: SavedCase


@dataclass
class _Series:
    name: str = ""
    unit: str = ""
    points: dict[int, tuple[float, float]] = field(default_factory=dict)
    """p50 and the mean, by the run's place among those given."""


def history_of(results: Iterable[tuple[str, SavedResult]], threshold: float) -> History:
    """It keeps only figures, so `results` may read its files one by one."""
    runs, dates = list[Entry](), list[tuple[str, int]]()
    machines, warnings = dict[str, str](), list[str]()
    series: dict[_Key, _Series] = defaultdict(_Series)
    failures: list[_Failure] = []
    for file, result in results:
        facts = result.environment
        if any(case.side for case in result.cases):
            warnings.append(f"{file} is a comparison, so it is left out.")
            continue
        places = {name: _machine(own, machines) for name, own in _machines_of(facts).items()}
        for case in result.cases:
            machine = places.get(case.machine, places[""])
            if case.status == "ok":
                _add(series, case, machine, len(runs))
            elif case.status != "skipped":
                failures.append(_Failure(machine, len(runs), case))
        runs.append(
            Entry(file, str(facts.get("date", "")), facts.get("commit"), bool(facts.get("dirty")))
        )
        dates.append((str(facts.get("commit_date", "")), facts.get("commit_rank", 0)))

    # Old commits may have been measured late. Files that have no commit come first.
    order = sorted(range(len(runs)), key=lambda i: (dates[i], runs[i].date, _natural(runs[i].file)))
    history = History([runs[index] for index in order], machines, [], warnings)
    ranks = {index: rank for rank, index in enumerate(order)}
    removed = _removed(series, ranks)
    for key, each in series.items():
        points = sorted((ranks[index], *figures) for index, figures in each.points.items())
        at, p50s, means = map(list, zip(*points, strict=True))
        own = [main := _trend(key, each, "p50", at, p50s, history, threshold, len(series))]
        # Rare pauses move the mean alone.
        if key.metric not in MEMORY_METRICS and _has_step_up(np.divide(means, p50s)):
            mean = _trend(key, each, "mean", at, means, history, threshold, len(series))
            own += [mean] if mean.steps and mean.steps != main.steps else []
        history.trends += own
        if key in removed:
            _lift_steps(own, history)
    _note_broken(history, series, failures, ranks)
    return history


def _removed(series: dict[_Key, _Series], ranks: dict[int, int]) -> set[_Key]:
    """Those that were left out each time since, when the rest of their last result ran again.

    A folder may hold the results of several suites, so a later result alone shows nothing.
    """
    members: dict[tuple[str, int], set[tuple[object, ...]]] = defaultdict(set)
    for key, each in series.items():
        for index in each.points:
            members[key.machine, ranks[index]].add(key.case)
    removed = set()
    for key, each in series.items():
        last = max(ranks[index] for index in each.points)
        others = members[key.machine, last] - {key.case}
        later = (members.get((key.machine, rank), set()) for rank in range(last + 1, len(ranks)))
        again = (cases for cases in later if 2 * len(cases & others) > len(others))
        if len([*islice(again, _ABSENCES)]) == _ABSENCES:
            removed.add(key)
    return removed


def _lift_steps(trends: list[Trend], history: History) -> None:
    """No later result could ever undo the slowdown of a case that has been removed."""
    if standing := [step for trend in trends for step in trend.steps if step.stands]:
        name, last = trends[0].name, history.runs[trends[0].runs[-1]].title
        history.warnings.append(f"{name} ends at {last}, so its slowdown no longer stands.")
    for step in standing:
        step.stands = False


def _note_broken(
    history: History, series: dict[_Key, _Series], failures: list[_Failure], ranks: dict[int, int]
) -> None:
    """A slowdown that is bad enough times out, and so would leave a trend that looks well."""
    latest: dict[tuple[str, tuple[object, ...]], int] = {}
    newest = dict.fromkeys(history.machines, 0)
    for key, each in series.items():
        rank = max(ranks[index] for index in each.points)
        latest[key.machine, key.case] = max(rank, latest.get((key.machine, key.case), 0))
        newest[key.machine] = max(rank, newest[key.machine])
    for machine, index, case in failures:
        worked, rank = latest.get((machine, _identity(case))), ranks[index]
        if worked is not None and rank > worked and rank >= newest[machine]:
            history.broken.append(name := _name(case))
            title = history.runs[rank].title
            history.warnings.append(f"{name} has no figure at {title}: {case.status}.")


def _machines_of(facts: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {"": facts, **facts.get("machines", {})}


def _machine(facts: dict[str, Any], titles: dict[str, str]) -> str:
    name = str(facts.get("machine") or fingerprint(facts))
    title = f"{facts.get('cpu', 'an unknown CPU')}, {facts.get('cpus', '?')} CPUs"
    # A CI matrix would otherwise make one series that jumps between its interpreters.
    if python := ".".join(str(facts.get("versions", {}).get("python", "")).split(".")[:2]):
        name, title = f"{name}-py{python}", f"{title}, Python {python}"
    titles[name] = title
    return name


def _name(case: SavedCase) -> str:
    return case.name or label(case.fixture, case.params)


def _identity(case: SavedCase) -> tuple[object, ...]:
    return case.machine, case.benchmark or case.fixture, *sorted(case.params.items())


def _add(series: dict[_Key, _Series], case: SavedCase, machine: str, run: int) -> None:
    device = (case.device or "").rpartition(" (")[0] or case.device  # Whatever its driver.
    name, identity = _name(case) + f" on {device}" * bool(device), _identity(case)
    for metric in case.metrics.keys() & {case.ranked_on, *MEMORY_METRICS}:
        figures = case.metrics[metric]
        p50, mean = figures.p50.value, (figures.mean or figures.p50).value
        if min(p50, mean) > 0 or metric in MEMORY_METRICS:
            own = series[_Key(machine, identity, device, metric)]
            own.name, own.points[run] = name, (p50, mean)
            own.unit = unit_of(metric, case.units)


def _has_step_up(ratios: np.ndarray) -> bool:
    rough = np.ptp(np.log(ratios)) > np.log(_MEAN_BEYOND)
    return bool(rough) and any(s.value > _MEAN_BEYOND for s in changes(ratios).steps.values())


def _trend(
    key: _Key,
    series: _Series,
    figure: str,
    at: list[int],
    values: list[float],
    history: History,
    threshold: float,
    count: int,
) -> Trend:
    least = LEAST_BYTES * (key.metric in MEMORY_METRICS)
    found, runs = changes(np.maximum(values, least), count), history.runs
    steps = []
    for place, ratio in found.steps.items():
        # Nothing has undone it if no level since has come back within the threshold.
        stands = found.levels[place:].min() > found.levels[place - 1] * (1 + threshold)
        steps.append(
            Step(ratio, runs[at[place - 1]], runs[at[place]], bool(stands and ratio.value > 1))
        )
    return Trend(
        name=series.name,
        machine=key.machine,
        metric=key.metric,
        figure=figure,
        unit=series.unit,
        runs=at,
        values=values,
        levels=found.levels.tolist(),
        steps=steps,
        drift=found.drift,
    )


def _natural(text: str) -> list[tuple[int, str]]:
    """So that 9.json comes before 10.json."""
    return [(len(digits), digits + rest) for digits, rest in re.findall(r"(\d*)(\D*)", text)]
