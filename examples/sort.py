"""A plain Python fixture: microbench run examples/sort.py --size 100,1k,10k"""

import random

from microbench import Fixture


class Sort(Fixture):
    """Sort a shuffled list."""

    size: int = 1000

    def setup(self) -> None:
        self.data = list(range(self.size))
        self.declare_work(items=self.size)

    def reset(self) -> None:
        random.shuffle(self.data)

    def run(self) -> None:
        self.data.sort()

    def verify(self) -> None:
        assert self.data == list(range(self.size))
