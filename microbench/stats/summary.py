"""Percentiles and the mean of samples from several processes, with 95% intervals."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri, expit, logit, ndtri

from microbench.stats.estimate import Estimate, Floats
from microbench.stats.margin import MIN_PROCESSES, margin

PERCENTILES = {"p25": 0.25, "p50": 0.5, "p75": 0.75, "p90": 0.9, "p99": 0.99, "p99.9": 0.999}
MIN_TAIL_SAMPLES = 20
"""A percentile other than p50 needs this many samples beyond it to get an interval."""


class PooledSamples:
    """The samples of all processes as one distribution, in which each process weighs the same."""

    def __init__(self, processes: Sequence[Floats]) -> None:
        self.processes = [np.sort(samples) for samples in processes]
        self.sizes = np.array([len(samples) for samples in processes])
        self._joined = np.concatenate(self.processes)
        order = np.argsort(self._joined, kind="stable")
        self.sorted = self._joined[order]
        self._levels = np.repeat(1 / (self.sizes * len(self.sizes)), self.sizes)[order].cumsum()

    def quantiles(self, levels: Floats) -> Floats:
        """Pooled quantiles. A level that falls exactly between two samples gets their mean."""
        last = len(self.sorted) - 1
        below = np.minimum(self._levels.searchsorted(levels - 1e-9), last)
        above = np.minimum(self._levels.searchsorted(levels + 1e-9), last)
        return np.asarray((self.sorted[below] + self.sorted[above]) / 2)

    def own_quantiles(self, levels: Floats) -> Floats:
        """Each process's own quantiles, a row per process."""
        starts = (self.sizes.cumsum() - self.sizes)[:, None]
        ranks = np.outer(self.sizes - 1, levels)
        below, above = np.floor(ranks).astype(int), np.ceil(ranks).astype(int)
        return np.asarray((self._joined[starts + below] + self._joined[starts + above]) / 2)

    def shares_below(self, values: Floats) -> Floats:
        """The share of each process's samples below each value; ties count half."""
        ranks = [
            samples.searchsorted(values, "left") + samples.searchsorted(values, "right")
            for samples in self.processes
        ]
        return np.asarray(np.array(ranks) / (2 * self.sizes[:, None]))


def summarise(processes: Sequence[Floats]) -> dict[str, Estimate]:
    """min, the percentiles, max and mean. Each array holds one process, in the order run."""
    pool = PooledSamples(processes)
    percentiles = _percentiles(pool, np.array(list(PERCENTILES.values())))
    return {
        "min": Estimate(float(pool.sorted[0])),
        **dict(zip(PERCENTILES, percentiles, strict=True)),
        "max": Estimate(float(pool.sorted[-1])),
        "mean": _mean(pool),
    }


def median(processes: Sequence[Floats]) -> Estimate:
    """The p50 that `summarise` gives, alone."""
    return _percentiles(PooledSamples(processes), np.array([0.5]))[0]


def median_of_rounds(values: Sequence[float] | Floats) -> Estimate:
    """The median of a figure that was worked out once a round."""
    return median(list(np.asarray(values, dtype=np.float64)[:, None]))


def _percentiles(pool: PooledSamples, levels: Floats) -> list[Estimate]:
    values = pool.quantiles(levels)
    if len(pool.sizes) < MIN_PROCESSES:
        return [Estimate(value) for value in values.tolist()]

    # Woodruff's method: bound the share of samples below the percentile, then read the bounds
    # off the pooled distribution. The logit keeps a tail's bounds between 0 and 1.
    reach = margin(pool.shares_below(values)) / (levels * (1 - levels))
    lows = pool.quantiles(expit(logit(levels) - reach))
    highs = pool.quantiles(expit(logit(levels) + reach))

    own = pool.own_quantiles(np.append(levels, 0.5))
    central = levels == 0.5
    lows[central] = np.maximum(lows[central], own[:, -1].min())
    highs[central] = np.minimum(highs[central], own[:, -1].max())
    if not central.all():
        model_lows, model_highs = _unseen_processes(own[:, :-1], own[:, -1:], levels)
        lows = np.where(central, lows, np.minimum(lows, model_lows))
        highs = np.where(central, highs, np.maximum(highs, model_highs))

    supported = central | (pool.sizes.sum() * np.minimum(levels, 1 - levels) >= MIN_TAIL_SAMPLES)
    return [
        Estimate(value, min(low, value), max(high, value)) if enough else Estimate(value)
        for value, low, high, enough in zip(
            values.tolist(), lows.tolist(), highs.tolist(), supported, strict=True
        )
    ]


def _unseen_processes(own: Floats, medians: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """Bounds on tail percentiles that allow for processes more extreme than those that ran.

    Where processes differ more than iterations do, the true p99 lies beyond every sample seen.
    So take the processes' offsets as log-normal, and add their spread to the tail within one.
    """
    positive = min(own.min(), medians.min()) > 0
    if positive:
        own, medians = np.log(own), np.log(medians)
    count = len(own)
    within = np.abs((own - medians).mean(axis=0))
    scores = ndtri(levels)

    def beyond_own(spread: float) -> Floats:
        return np.asarray(np.sign(scores) * (np.hypot(within, scores * spread) - within))

    spread = float(medians.std(ddof=1))
    largest_spread = spread * np.sqrt((count - 1) / chdtri(count - 1, 0.975))
    centre = own.mean(axis=0) + beyond_own(spread)
    inward = margin(own)
    outward = np.hypot(inward, beyond_own(largest_spread) - beyond_own(spread))
    lows = centre - np.where(scores < 0, outward, inward)
    highs = centre + np.where(scores > 0, outward, inward)
    return (np.exp(lows.clip(max=700)), np.exp(highs.clip(max=700))) if positive else (lows, highs)


def _mean(pool: PooledSamples) -> Estimate:
    means = np.array([samples.mean() for samples in pool.processes])
    value = float(means.mean())
    if len(means) < MIN_PROCESSES:
        return Estimate(value)
    reach = float(margin(means))
    # Slow outliers are rare, so a run that met few of them has both a low mean and a small
    # margin. The upper end reaches further to make up for that.
    return Estimate(
        value, max(value - reach, min(value, float(pool.sorted[0]))), value + 1.3 * reach
    )
