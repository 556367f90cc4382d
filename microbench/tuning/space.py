"""A grid with constraints, which can be counted and sampled without being listed."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Configuration: TypeAlias = dict[str, Any]
Axis: TypeAlias = Sequence[Mapping[str, Any]]
"""Its steps. Each sets one parameter, or several that advance together."""
Point: TypeAlias = tuple[int, ...]
"""A step's index on each axis."""
Points: TypeAlias = NDArray[np.int32]
"""A row for each point."""

_MOST_LISTED = 200_000
"""Partial points that are held at once. Twice a run's limit, so any grid that can run is listed."""
_DRAWN = 30_000
"""Partial points that stand for more than can be listed. It makes a count right within about 2%."""
_FEWEST_SURVIVORS, _MOST_DRAWS = 100, 10
"""A constraint that lets few of those through gets more to choose from."""


@dataclass(frozen=True)
class Constraint:
    """A condition on some parameters. It is asked once for each combination of their values."""

    names: Collection[str]
    holds: Callable[[Configuration], bool]


class SearchSpace:
    """The points of a grid that meet all of its constraints."""

    def __init__(self, axes: Sequence[Axis], constraints: Iterable[Constraint] = ()) -> None:
        self.axes = axes
        self._tests = sorted(
            (_Test(self, each) for each in constraints), key=lambda test: len(test.columns)
        )
        self._points, self.size, self.counted = self._grow(np.random.default_rng(0))
        """`size` is the number of points, and an estimate unless `counted`."""

    @property
    def listed(self) -> Points | None:
        """Every point in the grid's order, unless there are too many."""
        whole = self.counted and self.size == len(self._points)
        keys = [*self._points.T[::-1], np.zeros(len(self._points))]  # There may be no axis.
        return self._points[np.lexsort(keys)] if whole else None

    def values(self, point: Iterable[int]) -> Configuration:
        """The parameters at a point."""
        steps = (axis[index] for axis, index in zip(self.axes, point, strict=True))
        return {name: value for step in steps for name, value in step.items()}

    def allowed(self, points: Points) -> Points:
        """Those of some points that meet the constraints."""
        for test in self._tests:
            points = test.passing(points)
        return points

    def sample(self, rng: np.random.Generator, count: int, but: Collection[Point] = ()) -> Points:
        """Up to `count` different points at random, none of them among `but`."""
        wanted = count + len(but)
        if len(self._points) < min(wanted, self.size):
            self._points = distinct(np.vstack([self._points, self._grow(rng)[0]]))
        picks = rng.choice(len(self._points), min(wanted, len(self._points)), replace=False)
        return distinct(self._points[picks], but)[:count]

    def _grow(self, rng: np.random.Generator) -> tuple[Points, int, bool]:
        """Set one axis after another, testing each constraint as soon as its axes are set.

        So tight constraints prune early, and need not all be met at once by luck.
        """
        order = dict.fromkeys(column for test in self._tests for column in test.columns)
        points = np.zeros((1, len(self.axes)), np.int32)
        for test in self._tests:
            points = points if test.columns else test.passing(points)
        size, whole, counted, done = len(points), True, True, set()
        for column in order | dict.fromkeys(range(len(self.axes))):
            done.add(column)
            steps = len(self.axes[column])
            due = [t for t in self._tests if column in t.columns and done >= {*t.columns}]
            whole &= len(points) * steps <= _MOST_LISTED
            points, tested = _extended(points, column, steps, due, None if whole else rng)
            size = -(-size * steps * len(points) // max(1, tested))
            counted &= whole or not due
        return points, size, counted


class ListedSpace(SearchSpace):
    """Just the given configurations, with an axis for each of their keys."""

    def __init__(self, configurations: Sequence[Mapping[str, Any]]) -> None:
        names = dict.fromkeys(name for each in configurations for name in each)
        self.axes, columns = [], []
        for name in names:
            texts = [repr(each.get(name)) for each in configurations]  # Values may be unhashable.
            values = dict(zip(texts, (each.get(name) for each in configurations), strict=True))
            places = {text: place for place, text in enumerate(values)}
            self.axes.append([{name: value} for value in values.values()])
            columns.append([places[text] for text in texts])
        rows = np.array(columns, np.int32).reshape(len(names), len(configurations)).T
        self.places = {point: place for place, point in enumerate(as_tuples(rows))}
        """Each point's index among the configurations."""
        self._points, self.size, self.counted = distinct(rows), len(self.places), True

    def allowed(self, points: Points) -> Points:
        return points[[point in self.places for point in as_tuples(points)]]


class _Test:
    """A constraint, with its answers so far."""

    def __init__(self, space: SearchSpace, constraint: Constraint) -> None:
        axes = enumerate(space.axes)
        self.columns = [at for at, axis in axes if axis[0].keys() & {*constraint.names}]
        self._axes, self._holds = [space.axes[at] for at in self.columns], constraint.holds
        self._answers: dict[Point, bool] = {}

    def passing(self, points: Points) -> Points:
        own = points[:, self.columns]
        _, firsts, inverse = np.unique(_keys(own), return_index=True, return_inverse=True)
        answers = np.array([*map(self._answer, as_tuples(own[firsts]))], bool)
        return np.asarray(points[answers[inverse]])

    def _answer(self, point: Point) -> bool:
        if point not in self._answers:
            steps = (axis[index] for axis, index in zip(self._axes, point, strict=True))
            self._answers[point] = bool(self._holds({n: v for s in steps for n, v in s.items()}))
        return self._answers[point]


def _extended(
    points: Points, column: int, steps: int, tests: list[_Test], rng: np.random.Generator | None
) -> tuple[Points, int]:
    """The points that pass with each step of one more axis, and how many were tested.

    With `rng`, only a sample of them is tested.
    """
    total = len(points) * steps
    lots = [np.arange(total)] if rng is None else []
    if rng is not None:
        picks = rng.choice(total, min(total, _DRAWN * (_MOST_DRAWS if tests else 1)), replace=False)
        lots = np.split(picks, range(_DRAWN, len(picks), _DRAWN))
    kept, tested = points[:0], 0
    for lot in lots:
        grown = points[lot // steps]
        grown[:, column] = lot % steps
        for test in tests:
            grown = test.passing(grown)
        kept, tested = np.vstack([kept, grown]), tested + len(lot)
        if len(kept) >= _FEWEST_SURVIVORS:
            break
    return kept, tested


def as_tuples(points: Points) -> list[Point]:
    """Rows as points that can be keys."""
    return list(map(tuple, points.tolist()))


def distinct(points: Points, but: Collection[Point] = ()) -> Points:
    """The first of each set of equal points, in order, less those among `but`."""
    both = np.vstack([np.array([*but], np.int32).reshape(len(but), points.shape[1]), points])
    firsts = np.sort(np.unique(_keys(both), return_index=True)[1])
    return both[firsts[firsts >= len(but)]]


def _keys(points: Points) -> NDArray[np.uint64]:
    """A hash of each row. Two of a million rows collide about once in 10^7 such sets."""
    factors = np.random.default_rng(0).integers(2**64, size=points.shape[1], dtype=np.uint64)
    return np.asarray(points.astype(np.uint64) @ factors)
