"""Percentiles and the mean of samples from several processes, with 95% intervals."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from microbench.errors import InputError
from microbench.stats.estimate import Estimate, Floats
from microbench.stats.student import t_quantile

PERCENTILES = {"p25": 0.25, "p50": 0.5, "p75": 0.75, "p90": 0.9, "p99": 0.99, "p99.9": 0.999}
MIN_PROCESSES = 6
"""Fewer processes get no interval: the range of five misses the median in 6% of runs."""
MIN_TAIL_SAMPLES = 20
"""A percentile other than p50 needs this many samples beyond it to get an interval."""
MEMORY = 1 / 3
"""The variance of a mean of n processes falls as n to minus this power. Were they independent, it
would be 1. Recorded traces range from 0.1 to 1, and one short run can't tell which it is in."""
_LARGEST_LOG = 50
"""Keeps the bounds finite, whatever the samples."""
_USUAL_RUNS = 0.1, 0.9
"""The part of the earlier runs that an interval must reach: all but the odd ones at each end."""


def summarise(processes: Iterable[ArrayLike], earlier: Iterable[float] = ()) -> dict[str, Estimate]:
    """min, the percentiles, max and mean, from one array of samples for each process, in order.

    `earlier` holds the p50s of earlier runs of the same case. They can only widen the intervals.
    """
    arrays = _checked(processes)
    levels = np.array(list(PERCENTILES.values()))
    values = np.append(_pooled(arrays, levels), np.mean([each.mean() for each in arrays]))
    figures = dict(zip((*PERCENTILES, "mean"), map(Estimate, values.tolist()), strict=True))
    if len(arrays) >= MIN_PROCESSES:
        own = np.array([[*_own(each, levels), each.mean()] for each in arrays])
        lows, highs = _bounds(values, own, len(arrays))
        # Where a visit ends decides whether one more pause falls in it, alike in every process.
        pause = np.median([(each[-1] - each[len(each) // 2]) / len(each) for each in arrays])
        lows[-1] = min(lows[-1], max(values[-1] - pause, min(each[0] for each in arrays)))
        highs[-1] = max(highs[-1], values[-1] + pause)
        lows, highs = _widened(values, lows, highs, figures["p50"].value, earlier)
        beyond = sum(map(len, arrays)) * np.minimum(levels, 1 - levels)
        for at, name in enumerate(figures):
            if name in ("p50", "mean") or beyond[at] >= MIN_TAIL_SAMPLES:
                figures[name] = Estimate(float(values[at]), float(lows[at]), float(highs[at]))
    mean = figures.pop("mean")
    least, most = min(each[0] for each in arrays), max(each[-1] for each in arrays)
    return {"min": Estimate(float(least)), **figures, "max": Estimate(float(most)), "mean": mean}


def p50_precision(
    processes: Sequence[Floats], earlier: Sequence[float], count: int
) -> tuple[float, float]:
    """Half of p50's interval as a share of p50: now, and as it would be with `count` processes."""
    if len(processes) < MIN_PROCESSES:
        return np.inf, np.inf
    arrays, half = _checked(processes), np.array([0.5])
    value, own = _pooled(arrays, half), np.array([_own(each, half) for each in arrays])

    def precision(processes: int) -> float:
        low, high = _widened(value, *_bounds(value, own, processes), value[0], earlier)
        reached = Estimate(value[0], low[0], high[0]).precision
        return np.inf if reached is None else reached

    return precision(len(arrays)), precision(max(count, len(arrays)))


def _checked(processes: Iterable[ArrayLike]) -> list[Floats]:
    arrays = [np.sort(np.asarray(each, dtype=np.float64), axis=None) for each in processes]
    if not arrays or not all(len(each) and np.isfinite(each[[0, -1]]).all() for each in arrays):
        raise InputError("Give at least one process, each with one finite sample or more.")
    return arrays


def _pooled(arrays: list[Floats], levels: Floats) -> Floats:
    """Quantiles of all the samples, in which each process weighs the same."""
    sizes, joined = np.array([len(each) for each in arrays]), np.concatenate(arrays)
    order = np.argsort(joined, kind="stable")
    shares = np.repeat(1 / (sizes * len(sizes)), sizes)[order].cumsum()
    # A level that falls exactly between two samples gets their mean.
    places = shares.searchsorted([levels - 1e-9, levels + 1e-9]).clip(max=len(joined) - 1)
    return np.asarray(joined[order[places]].mean(axis=0))


def _own(ordered: Floats, levels: Floats) -> Floats:
    ranks = (len(ordered) - 1) * levels
    below, above = np.floor(ranks).astype(int), np.ceil(ranks).astype(int)
    return np.asarray((ordered[below] + ordered[above]) / 2)


def _bounds(values: Floats, own: Floats, count: int) -> tuple[Floats, Floats]:
    """Student's interval from each process's own figures, under noise with a long memory.

    A run of n processes keeps the share n ** -MEMORY of the machine's variance as its error, and
    shows only the rest as its spread. Times are taken as logarithms.
    """
    unseen = count**-MEMORY
    reach = t_quantile(0.975, count - 1) * np.sqrt(unseen / (1 - unseen))
    if own.min() <= 0 or values.min() <= 0:
        margins = reach * own.std(axis=0, ddof=1)
        return values - margins, values + margins
    spread = (np.log(own) - np.log(own[0])).std(axis=0, ddof=1)  # Exactly 0 where all are equal.
    factors = np.exp((reach * spread).clip(max=_LARGEST_LOG))
    return values / factors, values * factors


def _widened(
    values: Floats, lows: Floats, highs: Floats, p50: float, earlier: Iterable[float]
) -> tuple[Floats, Floats]:
    """Bounds that reach as far, in proportion, as earlier runs have been from this one."""
    if not (runs := [each for each in earlier if np.isfinite(each)]):
        return lows, highs
    usual = np.quantile(runs, _USUAL_RUNS)[:, None]
    reached = (
        values * usual / p50 if min(p50, usual[0, 0], values.min()) > 0 else values + usual - p50
    )
    return np.minimum(lows, reached[0]), np.maximum(highs, reached[1])
