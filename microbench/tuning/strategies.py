"""What a strategy is, and the simplest one."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np

from microbench.errors import MicrobenchError
from microbench.tuning.space import Point, SearchSpace, as_tuples, distinct

Costs: TypeAlias = Mapping[Point, float]
"""What has been tried, in order. NaN marks a failure."""
Strategy: TypeAlias = Callable[[SearchSpace, Costs, int, np.random.Generator], list[Point]]
"""Proposes up to so many points. It keeps no state, so a resumed search goes on where it was."""

_BATCH = 10
"""Enough for builds to run in parallel. With more, too little is learnt between batches."""
_FEWEST_BATCHES = 4
"""A small budget is spent in smaller batches."""
_GROWTH = 0.06
"""In a long search, a batch is this share of all before it, so the model is refitted less often."""


def at_random(
    space: SearchSpace, tried: Costs, count: int, rng: np.random.Generator
) -> list[Point]:
    """Points that have not been tried, all equally likely."""
    return as_tuples(space.sample(rng, count, tried))


def next_batch(
    strategy: Strategy, space: SearchSpace, tried: Costs, most: int, seed: int
) -> list[Point]:
    """At most `most` new and allowed points from a strategy; none once it has no more."""
    usual = min(_BATCH, max(_BATCH // 2, (len(tried) + most) // _FEWEST_BATCHES))
    count = min(most, max(usual, int(len(tried) * _GROWTH)))
    if count < 1:
        return []
    proposed = list(strategy(space, tried, count, np.random.default_rng([seed, len(tried)])))
    sizes = list(map(len, space.axes))
    for point in proposed:
        if len(point) != len(sizes) or not all(
            0 <= i < n for i, n in zip(point, sizes, strict=True)
        ):
            raise MicrobenchError(f"The search proposed {point}, which is no point of the grid.")
    points = np.array(proposed, np.int32).reshape(len(proposed), len(sizes))
    return as_tuples(distinct(space.allowed(points), tried)[:count])
