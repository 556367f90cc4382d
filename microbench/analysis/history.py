"""From many results to the trend of each case on each kind of machine."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from microbench.analysis.verdicts import LEAST_BYTES
from microbench.fixture.remarks import MEMORY_METRICS
from microbench.result.environment import fingerprint
from microbench.result.history import History, Run, SavedCase, SavedResult, Step, Trend
from microbench.result.model import label
from microbench.stats.changes import changes

_MEAN_BEYOND = 1.1
"""The mean's trend is given too where it has a step that is this much more than p50's."""


class _Key(NamedTuple):
    machine: str
    case: tuple[object, ...]
    metric: str


@dataclass
class _Series:
    name: str = ""
    unit: str = ""
    points: dict[int, tuple[float, float]] = field(default_factory=dict)
    """p50 and the mean, by the run's place among those given."""


def history_of(results: Iterable[tuple[str, SavedResult]], threshold: float) -> History:
    """It keeps only figures, so `results` may read its files one by one."""
    runs, dates, machines, warnings = list[Run](), list[str](), dict[str, str](), list[str]()
    series: dict[_Key, _Series] = defaultdict(_Series)
    for file, result in results:
        facts = result.environment
        if any(case.side for case in result.cases):
            warnings.append(f"{file} is a comparison, so it is left out.")
            continue
        places = {name: _machine(own, machines) for name, own in _machines_of(facts).items()}
        for case in result.cases:
            _add(series, case, places.get(case.machine, places[""]), len(runs))
        runs.append(
            Run(file, str(facts.get("date", "")), facts.get("commit"), bool(facts.get("dirty")))
        )
        dates.append(str(facts.get("commit_date", "")))

    # Old commits may have been measured late. Files that have no commit come first.
    order = sorted(range(len(runs)), key=lambda i: (dates[i], runs[i].date, _natural(runs[i].file)))
    history = History([runs[index] for index in order], machines, [], warnings)
    ranks = {index: rank for rank, index in enumerate(order)}
    for key, each in series.items():
        points = sorted((ranks[index], *figures) for index, figures in each.points.items())
        at, p50s, means = map(list, zip(*points, strict=True))
        history.trends.append(
            main := _trend(key, each, "p50", at, p50s, history, threshold, len(series))
        )
        # Rare pauses move the mean alone.
        if key.metric not in MEMORY_METRICS and _has_step_up(np.divide(means, p50s)):
            mean = _trend(key, each, "mean", at, means, history, threshold, len(series))
            history.trends += [mean] if mean.steps and mean.steps != main.steps else []
    return history


def _machines_of(facts: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {"": facts, **facts.get("machines", {})}


def _machine(facts: dict[str, Any], titles: dict[str, str]) -> str:
    name = str(facts.get("machine") or fingerprint(facts))
    titles[name] = f"{facts.get('cpu', 'an unknown CPU')}, {facts.get('cpus', '?')} CPUs"
    return name


def _add(series: dict[_Key, _Series], case: SavedCase, machine: str, run: int) -> None:
    if case.status != "ok":
        return
    device = (case.device or "").rpartition(" (")[0] or case.device  # Whatever its driver.
    name = (case.name or label(case.fixture, case.params)) + f" on {device}" * bool(device)
    identity = case.machine, case.benchmark or case.fixture, device, *sorted(case.params.items())
    for metric in case.metrics.keys() & {case.ranked_on, *MEMORY_METRICS}:
        figures, least = case.metrics[metric], LEAST_BYTES * (metric in MEMORY_METRICS)
        p50, mean = (max(least, each.value) for each in (figures.p50, figures.mean or figures.p50))
        if min(p50, mean) > 0:
            own = series[_Key(machine, identity, metric)]
            own.name, own.points[run] = name, (p50, mean)
            own.unit = case.units.get(metric, "ns" if metric in ("host", "device") else "")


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
    found, runs = changes(np.array(values), count), history.runs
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
