"""Ratios from separate runs, between which the machine may have changed."""

from collections.abc import Sequence

import numpy as np

from microbench.stats.estimate import Estimate
from microbench.stats.student import t_quantile

ENOUGH_RUNS = 3
"""Fewer runs of the same code say too little of their scatter."""
_STEP_SCATTERS, _LEAST_STEP = 5, np.log(1.05)
"""A step must stand this clear of the scatter on each side of it, and be this large."""


def unpaired_ratio(
    baselines: list[Estimate],
    new: Estimate,
    drift: float | Sequence[Sequence[float]],
    processes: int,
    alpha: float,
) -> Estimate:
    """`new` over the baselines' geometric mean, with room for drift between runs.

    `drift` is the share by which two runs of the same code are taken to agree 95% of the time, or
    else the figures of some sets of runs of unchanged code, whose scatter then gives that room.
    """
    logs = _logs([each.value for each in baselines])
    ratio = float(max(new.value, 1e-9) / np.exp(logs.mean()))
    reaches = [_reach(each) for each in (new, *baselines)]
    if not np.isfinite(reaches).all():
        return Estimate(ratio)

    count, freedom = len(logs), max(1, processes - 1)
    widening = t_quantile(1 - alpha / 2, freedom) / t_quantile(0.975, freedom)
    # B's high end and A's low end both raise the ratio.
    of_baselines = np.mean(reaches[1:], axis=0)[::-1] / np.sqrt(count)
    within = np.hypot(reaches[0], of_baselines) * widening
    if isinstance(drift, Sequence):
        scatter, freedom = _scatter([_logs(runs) for runs in drift])
        between = t_quantile(1 - alpha / 2, freedom) * scatter * np.sqrt(1 + 1 / count)
    else:
        between = max(np.log1p(drift), np.ptp(logs)) * widening
    down, up = np.maximum(within, between)  # Each already allows for drift, so they do not add.
    return Estimate(ratio, float(ratio * np.exp(-down)), float(ratio * np.exp(up)))


def step_in(runs: Sequence[Estimate]) -> int | None:
    """How many runs come before a clean change of level, with two or more on each side of it."""
    logs, splits = _logs([each.value for each in runs]), range(2, len(runs) - 1)
    if not splits:
        return None
    scatter, split = min((_scatter(np.split(logs, [at]))[0], at) for at in splits)
    own = np.median([min(_reach(each)) for each in runs])
    gap = abs(logs[split:].mean() - logs[:split].mean())
    return (
        split
        if gap > max(_STEP_SCATTERS * scatter, _LEAST_STEP, np.nan_to_num(own, posinf=0))
        else None
    )


def _logs(values: Sequence[float]) -> np.ndarray:
    return np.asarray(np.log(np.maximum(values, 1e-9)))


def _scatter(sets: Sequence[np.ndarray]) -> tuple[float, int]:
    """The pooled standard deviation within some sets, and its degrees of freedom."""
    freedom = sum(len(each) - 1 for each in sets)
    return float(np.sqrt(sum(len(each) * each.var() for each in sets) / freedom)), freedom


def _reach(estimate: Estimate) -> tuple[float, float]:
    """How far the interval goes down and up, in logarithms."""
    if not estimate.bounds or min(estimate.bounds[0], estimate.value) <= 0:
        return np.inf, np.inf
    low, high = estimate.bounds
    return np.log(estimate.value / low), np.log(high / estimate.value)
