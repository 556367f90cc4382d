"""A line through a sweep, fitted in every round so that the rounds give its intervals."""

from dataclasses import dataclass

import numpy as np

from microbench.stats.estimate import Estimate, Floats
from microbench.stats.paired import across_rounds

TOLERANCE = 0.1
"""A line fits unless it is shown to miss some size by more than this share."""


@dataclass(frozen=True)
class Line:
    """time = fixed + slope × size."""

    fixed: Estimate
    slope: Estimate
    worst_miss: float
    fits: bool


def fit_line(sizes: Floats, times: Floats) -> Line:
    """Least squares on relative errors, so small sizes count too. `times` has a row per round."""
    typical = np.maximum(np.median(times, axis=0), 1e-9)
    design = np.column_stack([np.ones_like(sizes), sizes / sizes.max()])
    solution = np.linalg.lstsq(design / typical[:, None], (times / typical).T)[0]
    errors = ((design @ solution).T - times) / typical
    misses = [across_rounds(column) for column in errors.T]
    return Line(
        fixed=across_rounds(solution[0]),
        slope=across_rounds(solution[1] / sizes.max()),
        worst_miss=max(abs(miss.value) for miss in misses),
        fits=not any(
            abs(miss.value) > TOLERANCE and (miss.excludes(0) or not miss.bounds) for miss in misses
        ),
    )
