"""The default strategy: try the points whose expected gain, under a model, is highest."""

import math
from collections.abc import Iterator

import numpy as np

from microbench.tuning.model import Floats, Model
from microbench.tuning.space import Point, Points, SearchSpace, as_tuples, distinct
from microbench.tuning.strategies import Costs, at_random

_AT_RANDOM_FIRST = 5
_MOST_MODELLED = 250
"""Fitting takes the cube of this. Past it, the model sees the best and a sample of the rest."""
_STRANGERS, _LEADERS, _MOST_NEIGHBOURS = 2500, 6, 1500
"""The candidates: so many from anywhere, and those next to so many of the best points."""
_WORTH_GAINING = 0.2
"""In standard deviations. Counting smaller gains would keep a search on the first hill it met."""
_RANKS = 0.3
"""The part that rank plays in a score, which tells slow points apart where one is far ahead."""
_LEADS = np.linspace(-30, 10, 801)
_LOG_GAINS = np.log(
    [z * math.erfc(-z / 2**0.5) / 2 + math.exp(-z * z / 2) / math.tau**0.5 for z in _LEADS]
)
"""The expected gain over a bar of a standard normal score, by its mean's lead over that bar."""


def guided(space: SearchSpace, tried: Costs, count: int, rng: np.random.Generator) -> list[Point]:
    """Each point of a batch is chosen as if those before it had turned out as predicted."""
    points, scores = np.array([*tried], np.int32), _scores(np.array([*tried.values()]))
    if len(tried) < _AT_RANDOM_FIRST or not scores.any():
        return at_random(space, tried, count, rng)
    order = np.argsort(-scores, kind="stable")
    near = space.allowed(_neighbours(space, points[order[:_LEADERS]], rng))
    candidates = distinct(np.vstack([near, space.sample(rng, _STRANGERS, tried)]), tried)
    rest = rng.permutation(order[_MOST_MODELLED // 2 :])
    kept = np.append(order[: _MOST_MODELLED // 2], rest)[:_MOST_MODELLED]
    model = Model(space.axes, points[kept], scores[kept])
    chosen = _promising(model, candidates, scores.max() + _WORTH_GAINING, count)
    return as_tuples(candidates[list(chosen)])


def _scores(costs: Floats) -> Floats:
    """Higher for the faster, and far higher near the top, since only the top matters.

    The slowest quarter and all failures score alike.
    """
    works = np.isfinite(costs)
    if not works.any():
        return np.zeros(len(costs))
    costs = np.where(works, costs, np.inf)
    ranks = (1 - np.searchsorted(np.sort(costs), costs) / len(costs)) * works
    speeds = costs.min() / costs if costs.min() > 0 else ranks
    parts = [np.maximum(each, np.quantile(each, 0.25)) for each in (speeds**2, ranks**2)]
    return _standard((1 - _RANKS) * _standard(parts[0]) + _RANKS * _standard(parts[1]))


def _standard(values: Floats) -> Floats:
    return (values - values.mean()) / values.std() if np.ptp(values) else np.zeros(len(values))


def _neighbours(space: SearchSpace, leaders: Points, rng: np.random.Generator) -> Points:
    """Points that differ from a leader on one axis, or from the first leader on two."""
    sizes = np.array([len(axis) for axis in space.axes])
    columns = np.repeat(np.arange(len(sizes)), sizes)
    steps = np.concatenate([np.arange(size) for size in sizes])

    def moved(points: Points) -> Points:
        total = len(points) * len(steps)
        rows, moves = np.divmod(
            rng.choice(total, min(total, _MOST_NEIGHBOURS), replace=False), len(steps)
        )
        changed = points[rows]
        changed[np.arange(len(rows)), columns[moves]] = steps[moves]
        return np.asarray(changed)

    return np.vstack([moved(leaders), moved(moved(leaders[:1]))])


def _promising(model: Model, candidates: Points, bar: float, count: int) -> Iterator[int]:
    """Indices of candidates, by their expected gain over a score."""
    known = model.covariance(candidates, model.points) @ model.whitening.T.astype(np.float32)
    leads, doubts = known @ model.parts - bar, 1 - np.square(known).sum(axis=1)
    taken = np.zeros(len(candidates), bool)
    for _ in range(min(count, len(candidates))):
        spread = np.sqrt(model.variance * doubts.clip(1e-9))
        gains = np.log(spread) + np.interp(leads / spread, _LEADS, _LOG_GAINS)
        yield (best := int(np.where(taken, -np.inf, gains).argmax()))
        learnt = model.covariance(candidates, candidates[[best]])[:, 0] - known @ known[best]
        learnt /= np.sqrt(max(doubts[best], 0) + model.noise)
        known, doubts, taken[best] = np.column_stack([known, learnt]), doubts - learnt**2, True
