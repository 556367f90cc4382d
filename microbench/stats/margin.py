"""The 95% margin of a mean over processes, which may be correlated with their neighbours."""

from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

from microbench.stats.estimate import Floats

MIN_PROCESSES = 6
"""Fewer processes get no interval: the range of five misses the median in 6% of runs."""


def margin(values: Floats) -> Floats:
    """The margin of each column's mean. Rows are processes, in the order that they ran.

    It is the larger of two Student's t margins. One treats the rows as independent. The other
    takes its variance from their slowest cosine waves, so drift and correlation widen it.
    Their weights centre the coverage that scripts/benchmarks/simulation.py measures on 95%.
    """
    count = len(values)
    waves, t_waves, t_rows = _basis(count)
    centred = values - values.mean(axis=0)
    independent = t_rows * np.sqrt((centred**2).sum(axis=0) / (count - 1))
    correlated = t_waves * np.sqrt(((waves @ centred) ** 2).mean(axis=0))
    return np.asarray(np.maximum(0.85 * independent, 1.09 * correlated) / np.sqrt(count))


@lru_cache(maxsize=8)
def _basis(count: int) -> tuple[Floats, float, float]:
    terms = max(2, round(0.95 * count**0.5))
    angles = np.outer(np.arange(1, terms + 1), np.arange(count) + 0.5) * np.pi / count
    waves = np.sqrt(2 / count) * np.cos(angles)
    return waves, float(stdtrit(terms, 0.975)), float(stdtrit(count - 1, 0.975))
