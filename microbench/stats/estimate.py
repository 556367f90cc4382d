"""A figure with its interval."""

from typing import TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]


class Estimate(msgspec.Struct, frozen=True):
    """A value and its 95% interval. The bounds are None where the data can't support them."""

    value: float
    low: float | None = None
    high: float | None = None

    @property
    def bounds(self) -> tuple[float, float] | None:
        """Both ends of the interval, if there is one."""
        return None if self.low is None or self.high is None else (self.low, self.high)

    @property
    def precision(self) -> float | None:
        """Half the interval's width, as a fraction of the value."""
        if self.bounds is None:
            return None
        low, high = self.bounds
        if low == high:
            return 0.0
        return (high - low) / 2 / abs(self.value) if self.value else None

    def excludes(self, value: float) -> bool:
        """Whether there is an interval and `value` lies outside it."""
        return self.bounds is not None and not self.bounds[0] <= value <= self.bounds[1]

    def times(self, factor: float) -> "Estimate":
        """This estimate multiplied by a positive number."""
        return Estimate(self.value * factor, *(end * factor for end in self.bounds or ()))

    def rate(self, work: float) -> "Estimate":
        """`work` per second, where this estimate is the nanoseconds that it took."""
        ends = self.bounds if self.low and self.low > 0 else None
        return Estimate(*(work * 1e9 / time for time in (self.value, *reversed(ends or ()))))
