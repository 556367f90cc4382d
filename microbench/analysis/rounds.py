"""Lining cases up by round, so that what the machine did to all of them cancels."""

from collections.abc import Iterable, Sequence

import numpy as np

from microbench.result.conclusions import Figure
from microbench.result.model import Case
from microbench.stats.estimate import Floats


def common_figure(cases: Iterable[Case]) -> Figure:
    """What to judge cases on. Batching moves p50 towards the mean, and leaves the mean alone."""
    return "p50" if len({case.batch for case in cases}) == 1 else "mean"


def common_metric(cases: Sequence[Case]) -> str:
    """The metric that cases are ranked on if it means the same in all, and else host time."""
    kinds = {(case.ranked_on, case.unit(case.ranked_on)) for case in cases}
    # A file that does not name the driver has it in the device's name.
    stampers = {case.driver if all(c.driver for c in cases) else case.device for case in cases}
    alike = len(kinds) == 1 and (cases[0].ranked_on != "device" or len(stampers) == 1)
    return cases[0].ranked_on if alike else "host"


def side_by_side(series: Iterable[dict[int, float]]) -> Floats:
    """A row for each round that all the series have, and a column for each series."""
    columns = list(series)
    shared = sorted(set.intersection(*map(set, columns)))
    return np.array([[column[index] for column in columns] for index in shared]).reshape(
        len(shared), len(columns)
    )
