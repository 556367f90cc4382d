"""Runs the compiled chain.c, so that `ab` can interleave it with launch-latency."""

import subprocess
from typing import ClassVar

from microbench import Fixture


class InC(Fixture):
    """One process of the C program. Its time is the median that the program prints."""

    command: str
    size: int = 100
    dependency: str = "event"

    times_itself: ClassVar[bool] = True

    def run(self) -> None:
        words = [*self.command.split("|"), str(self.size), self.dependency]
        self.printed = subprocess.run(words, capture_output=True, check=True).stdout

    def metrics(self) -> dict[str, float]:
        return {"host": float(self.printed)}
