"""Lining cases up by round, so that what the machine did to all of them cancels."""

from collections.abc import Iterable

import numpy as np

from microbench.result.model import Case, Figure
from microbench.stats.estimate import Floats


def common_figure(cases: Iterable[Case]) -> Figure:
    """What to judge cases on. Batching moves p50 towards the mean, and leaves the mean alone."""
    return "p50" if len({case.batch for case in cases}) == 1 else "mean"


def side_by_side(series: Iterable[dict[int, float]]) -> Floats:
    """A row for each round that all the series have, and a column for each series."""
    columns = list(series)
    shared = sorted(set.intersection(*map(set, columns)))
    return np.array([[column[index] for column in columns] for index in shared]).reshape(
        len(shared), len(columns)
    )
