"""A Gaussian process over a grid, which learns how much each parameter matters."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microbench.tuning.space import Axis, Points

Floats = NDArray[np.floating[Any]]

_UNEQUAL, _FAR_APART, _POWER_OF_TWO, _NOISE = 0.1, 0.4, 0.15, 0.02
"""Before any data: how much each kind of difference loosens the tie between two points' speeds,
and the share of their variance that is noise."""
_FITTING_STEPS, _STEP = 8, 0.25
"""So a weight moves at most sevenfold from where it starts. A few dozen points support no more."""


@dataclass(frozen=True)
class Trait:
    """One way in which the steps of an axis differ."""

    column: int
    values: Floats
    """A number for each step."""
    graded: bool
    """Whether the size of a difference counts, or only that there is one."""
    weight: float

    def distances(self, first: NDArray[np.int32], second: NDArray[np.int32]) -> Floats:
        """From each of some steps to each of others."""
        gaps = np.abs(self.values[first, None] - self.values[second])
        return np.asarray(gaps if self.graded else gaps > 0, np.float32)


def traits(axes: Sequence[Axis]) -> Iterator[Trait]:
    """Whether two steps are the same, how far apart they rank, and if both are powers of two."""
    for column, axis in enumerate(axes):
        if len(axis) > 1:
            yield Trait(column, np.arange(len(axis), dtype=float), False, _UNEQUAL)
        for name in axis[0] if len(axis) > 2 else ():
            for numbers in _numbers([step[name] for step in axis]):
                ranks = np.unique(numbers, return_inverse=True)[1]
                yield Trait(column, ranks / max(1, ranks.max()), True, _FAR_APART)
                whole = np.frexp(numbers)[0] == 0.5
                if 1 < whole.sum() < len(axis) - 1:
                    yield Trait(column, whole.astype(float), False, _POWER_OF_TWO)


class Model:
    """Fitted to scores that have a mean of 0 and a variance of 1."""

    def __init__(self, axes: Sequence[Axis], points: Points, scores: Floats) -> None:
        self._traits, self.points = list(traits(axes)), points
        *self._weights, self.noise = self._fitted(scores)
        ties = self.covariance(points, points).astype(float) + self.noise * np.eye(len(points))
        self.whitening = np.linalg.inv(np.linalg.cholesky(ties))
        """Turns the scores, or covariances with the points, into independent parts."""
        self.parts = self.whitening @ scores
        self.variance = float(self.parts @ self.parts) / len(points)

    def covariance(self, first: Points, second: Points) -> Floats:
        """Between each of some points and each of others, as a share of `variance`."""
        total = np.zeros((len(first), len(second)), np.float32)
        for column in dict.fromkeys(trait.column for trait in self._traits):
            steps, rows = np.unique(first[:, column], return_inverse=True)
            own = (
                pair
                for pair in zip(self._traits, self._weights, strict=True)
                if pair[0].column == column
            )
            total -= np.asarray(sum(w * t.distances(steps, second[:, column]) for t, w in own))[
                rows
            ]
        return np.exp(total)

    def _fitted(self, scores: Floats) -> list[float]:
        """The weights and the noise: a few steps up the slope of their posterior."""
        count, columns = len(scores), self.points.T
        gaps = np.array(
            [t.distances(columns[t.column], columns[t.column]).ravel() for t in self._traits], float
        )
        prior = np.log([*(trait.weight for trait in self._traits), _NOISE])
        logs, momentum = prior, np.zeros_like(prior)
        for _ in range(_FITTING_STEPS):
            weights = np.exp(logs)
            ties = np.exp(-weights[:-1] @ gaps).reshape(count, count)
            inverse = np.linalg.inv(ties + weights[-1] * np.eye(count))
            pulls = inverse @ scores
            misfit = np.outer(pulls, pulls) * count / (scores @ pulls) - inverse
            slope = np.append(-gaps @ (misfit * ties).ravel(), np.trace(misfit)) * weights / 2
            momentum = momentum / 2 + slope - (logs - prior)
            logs = logs + _STEP * np.tanh(momentum)
        return [float(each) for each in np.exp(logs)]


def _numbers(values: list[Any]) -> Iterator[Floats]:
    """The values as numbers: one series, one for each side of shapes like 16x8, or none."""
    texts = [
        ",".join(map(str, each)) if isinstance(each, tuple | list) else each for each in values
    ]
    rows = [
        [each]
        if isinstance(each, Real)
        else re.split("[x,]", each)
        if re.fullmatch(r"\d+([x,]\d+)*", str(each))
        else []
        for each in texts
    ]
    sides = max(map(len, rows))
    for side in range(sides if sum(map(bool, rows)) >= len(rows) - 1 else 0):  # One may be "auto".
        yield np.nan_to_num(np.array([row[side] if side < len(row) else 0 for row in rows], float))
