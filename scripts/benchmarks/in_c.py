"""Runs the compiled chain.c, so that `ab` can interleave it with launch-latency."""

import subprocess

from microbench import Fixture


class InC(Fixture):
    """One process of the C program. Its time is the median that the program prints."""

    command: str
    size: int = 100
    dependency: str = "event"

    def run(self) -> float:
        words = [*self.command.split("|"), str(self.size), self.dependency]
        return float(subprocess.run(words, capture_output=True, check=True).stdout)

    def time_runs(self, count: int) -> dict[str, list[float]]:
        return {"host": [self.run() for _ in range(count)]}
