"""Work whose time depends on what the process allocated before it."""

import numpy as np

from microbench import Fixture


class Temporaries(Fixture):
    """Evaluate an expression that makes several temporary arrays."""

    size: int = 100_000

    def setup(self) -> None:
        self.values = np.linspace(1, 2, self.size)

    def run(self) -> None:
        x = self.values
        (x * x - 1) / (x * 3 + 2) - (x + 5) * (x - 7)
