"""The default search strategy, for costs that come from anywhere."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from microbench.errors import InputError, MicrobenchError
from microbench.plan.numbers import integer
from microbench.tuning.guided import guided
from microbench.tuning.space import ListedSpace, Point
from microbench.tuning.strategies import next_batch

C = TypeVar("C", bound=Mapping[str, Any])


def search(
    configurations: Iterable[C],
    evaluate: Callable[[list[C]], Iterable[float | None]],
    budget: int,
    seed: int = 0,
) -> C:
    """The configuration with the lowest cost, among at most `budget` that a model picks.

    `evaluate` takes a batch of them and returns their costs, with NaN for a failure.
    """
    listed, budget = list(configurations), integer(budget)
    if budget < 1 or not listed or not all(isinstance(each, Mapping) for each in listed):
        raise InputError("search needs a list of dicts, and a budget of at least 1.")
    space, tried = ListedSpace(listed), dict[Point, float]()
    while points := next_batch(guided, space, tried, budget - len(tried), seed):
        costs = np.array(list(evaluate([listed[space.places[each]] for each in points])), float)
        if costs.shape != (len(points),):
            raise InputError(f"evaluate gave {costs.size} costs for {len(points)} configurations.")
        tried |= zip(points, costs.tolist(), strict=True)
    if not (working := [point for point, cost in tried.items() if cost < np.inf]):
        raise MicrobenchError(f"All {len(tried)} configurations that were tried failed.")
    return listed[space.places[min(working, key=tried.__getitem__)]]
