"""`benchmark.stats`: what a test sees of its own process's samples, in seconds."""

import statistics
from collections.abc import Iterable
from functools import cached_property
from typing import Any


class Stats:
    """The figures that pytest-benchmark gives, under its names."""

    def __init__(self, nanoseconds: Iterable[float]) -> None:
        self.data = [each / 1e9 for each in nanoseconds]
        data = self.sorted_data = sorted(self.data)
        self.rounds, self.total, self.min, self.max = len(data), sum(data), data[0], data[-1]
        self.mean = self.total / self.rounds
        self.ops = self.rounds / self.total if self.total else 0
        self.stddev = statistics.stdev(data) if self.rounds > 1 else 0
        quartiles = statistics.quantiles(data, method="inclusive") if self.rounds > 1 else data * 3
        self.q1, self.median, self.q3 = quartiles
        self.iqr = self.q3 - self.q1
        usual = [x for x in data if self.q1 - 1.5 * self.iqr <= x <= self.q3 + 1.5 * self.iqr]
        self.ld15iqr, self.hd15iqr, self.iqr_outliers = usual[0], usual[-1], len(data) - len(usual)
        self.stddev_outliers = sum(abs(each - self.mean) > self.stddev for each in data)
        self.outliers = f"{self.stddev_outliers};{self.iqr_outliers}"

    def as_dict(self) -> dict[str, Any]:
        """Every figure by name."""
        return {name: value for name, value in vars(self).items() if not name.endswith("data")}


class Metadata:
    """A benchmark's `stats`, with its names and group. Both can be had by subscript too."""

    def __init__(self, fixture: object, nanoseconds: Iterable[float], iterations: int) -> None:
        self.fixture, self._nanoseconds, self.iterations = fixture, nanoseconds, iterations

    @cached_property
    def stats(self) -> Stats:
        """Worked out on demand, since few tests ask."""
        return Stats(self._nanoseconds)

    def __getattr__(self, name: str) -> Any:
        if name not in ("name", "fullname", "group", "param", "params", "extra_info", "has_error"):
            raise AttributeError(name)
        return getattr(self.fixture, name)

    def __getitem__(self, name: str) -> Any:
        return getattr(self.stats if hasattr(self.stats, name) else self, name)

    def get(self, name: str, default: Any = None) -> Any:
        """A figure or a fact, if there is one."""
        return getattr(self.stats, name, getattr(self, name, default))
