"""Ratios from paired rounds, by Wilcoxon's signed ranks.

The two sides of a round run in random order, so where they are alike the logarithm of their ratio
is symmetric about zero, whatever the machine does. That is all that signed ranks assume, and a
round that straddles a change of the machine's state counts for no more than any other.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from microbench.stats.estimate import Estimate, Floats

_MOST_PAIRS = 200
"""The work grows with the square of this, and further pairs lose little by being averaged."""


def paired_ratio(a: Floats, b: Floats, alpha: float = 0.05) -> Estimate:
    """The typical b/a, with an interval that misses at most `alpha` of times."""
    typical = across_rounds(np.log(np.maximum(b, 1e-9)) - np.log(np.maximum(a, 1e-9)), alpha)
    return Estimate(*np.exp([typical.value, *(typical.bounds or ())]).tolist())


def across_rounds(values: Sequence[float] | Floats, alpha: float = 0.05) -> Estimate:
    """The typical value (Hodges-Lehmann) of a figure that was worked out within each round."""
    rounds = np.asarray(values, dtype=np.float64)
    if len(rounds) > _MOST_PAIRS:  # Means of symmetric values are symmetric too.
        rounds = np.array([block.mean() for block in np.array_split(rounds, _MOST_PAIRS)])
    first, second = np.triu_indices(len(rounds))
    averages = np.sort(rounds[first] + rounds[second]) / 2
    value = float(np.median(averages))
    outside = int(_rank_sum_cdf(len(rounds)).searchsorted(alpha / 2, side="right"))
    if outside == 0:
        return Estimate(value)
    return Estimate(value, float(averages[outside - 1]), float(averages[-outside]))


def standings(times: Floats) -> Floats:
    """Each column's typical figure, with what each round, a row, did to them all taken out."""
    figures = np.log(times) if times.min() > 0 else times
    own = np.median(figures, axis=0)
    by_round = np.median(figures - own, axis=1, keepdims=True)
    return np.array([across_rounds(column).value for column in (figures - by_round).T])


def fewest_pairs(alpha: float) -> int:
    """With fewer pairs than this, no data gives an interval."""
    return int(np.ceil(np.log2(2 / alpha)))


@lru_cache(maxsize=32)
def _rank_sum_cdf(count: int) -> Floats:
    chances = np.zeros(count * (count + 1) // 2 + 1)
    chances[0] = 1
    for rank in range(1, count + 1):
        chances[rank:] += chances[:-rank].copy()
        chances /= 2
    return chances.cumsum()
