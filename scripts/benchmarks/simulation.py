"""How often the 95% intervals hold the truth, in seeded simulation with the default stopping."""

import itertools
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple, dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtr
from tabulate import tabulate

from common import arguments
from microbench.engine.stopping import reason_to_stop
from microbench.plan.options import Options
from microbench.stats.estimate import Floats
from microbench.stats.summary import PERCENTILES, p50_precision, summarise

FIGURES = ("p50", "p90", "p99", "mean")
SHAPES = {
    "skewed": lambda z: np.exp(0.25 * z),
    "heavy-tailed": lambda z: 1 + 0.15 * ndtr(-z) ** (-1 / 2.5),  # Pareto, with index 2.5
}


@dataclass(frozen=True)
class Scenario:
    """A machine to simulate."""

    shape: str
    offset: float
    """The standard deviation of the logarithm of a process's own speed."""
    between_iterations: float
    between_processes: float
    budget: int
    """The rounds that fit in the time budget: 10 is like a GPU, 25 like plain Python."""

    def truth(self) -> dict[str, float]:
        normal = np.random.default_rng(0).standard_normal((2, 4_000_000))
        times = SHAPES[self.shape](normal[0]) * np.exp(self.offset * normal[1])
        figures = {name: np.quantile(times, level) for name, level in PERCENTILES.items()}
        return {**figures, "mean": times.mean()}

    def run(self, rng: np.random.Generator, iterations: int = 400) -> list[Floats]:
        """The samples of one run, up to where the default rule stops it."""
        speeds = np.exp(self.offset * correlated(rng, (self.budget,), self.between_processes))
        noise = correlated(rng, (self.budget, iterations), self.between_iterations)
        available = iter(SHAPES[self.shape](noise) * speeds[:, None])
        seen: list[Floats] = []

        def precisions() -> list[tuple[float, float]]:
            return [p50_precision(seen, (), self.budget)]

        while not reason_to_stop(len(seen), self.budget, Options().precision, precisions):
            seen.append(next(available))
        return seen


def correlated(rng: np.random.Generator, shape: tuple[int, ...], correlation: float) -> Floats:
    """Standard normal series, with this correlation between neighbours on the last axis."""
    noise = rng.standard_normal(shape)
    noise[..., 1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], noise)


def coverage(scenario: Scenario, runs: int, seed: int) -> dict[str, float]:
    """The share of runs whose interval holds the truth. A missing interval counts as a miss."""
    rng, truth = np.random.default_rng(seed), scenario.truth()
    summaries = [summarise(scenario.run(rng)) for _ in range(runs)]
    return {
        name: np.mean(
            [bool(s[name].bounds) and not s[name].excludes(truth[name]) for s in summaries]
        )
        for name in FIGURES
    }


def main() -> None:
    args = arguments(__doc__, runs=2000, seed=1)
    grid = itertools.product(SHAPES, (0, 0.03, 0.2), (0, 0.9), (0, 0.3), (10, 25))
    scenarios = [s for each in grid if (s := Scenario(*each)).offset or not s.between_processes]
    with ProcessPoolExecutor() as pool:
        shares = pool.map(
            coverage, scenarios, itertools.repeat(args.runs), itertools.count(args.seed)
        )
        rows = [
            [*astuple(scenario), *(round(100 * share[name], 1) for name in FIGURES)]
            for scenario, share in zip(scenarios, shares, strict=True)
        ]
    held = np.array([row[5:] for row in rows])
    rows += [
        ["lowest", *[None] * 4, *held.min(axis=0)],
        ["highest", *[None] * 4, *held.max(axis=0)],
    ]
    print(tabulate(rows, ["shape", "offset", "ρ iter", "ρ proc", "budget", *FIGURES]))


if __name__ == "__main__":
    main()
