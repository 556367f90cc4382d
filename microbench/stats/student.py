"""Student's t. Importing scipy for this one function would add a tenth to a default run."""

from functools import lru_cache

import numpy as np

_STEPS = 4000


@lru_cache(maxsize=256)
def t_quantile(level: float, freedom: int) -> float:
    """The value that t, with so many degrees of freedom, stays below with this probability."""
    # With t = √freedom / tan(angle), the angle's density is in proportion to sin ** (freedom - 1).
    # Beyond t = 40 and 30 degrees of freedom there is nothing left to add up.
    start = np.arctan(np.sqrt(freedom) / 40) if freedom > 30 else 0
    angles = np.linspace(start, np.pi / 2, _STEPS + 1)
    tail = np.append(0, np.cumsum(np.sin((angles[1:] + angles[:-1]) / 2) ** (freedom - 1)))
    return float(np.sqrt(freedom) / np.tan(np.interp(2 * (1 - level), tail / tail[-1], angles)))
