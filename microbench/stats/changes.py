"""Steps and drift in a series of figures, one from each run.

ruptures proposes the places. A step is kept only if it stands clear of the series' own scatter,
which on real machines has heavy tails and a long memory.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from ruptures import Binseg
from ruptures.base import BaseCost

from microbench.stats.estimate import Estimate, Floats
from microbench.stats.student import t_quantile

FEWEST_RUNS = 4
"""Two on each side of a step."""
_PROPOSAL_PENALTY = 3
"""Times the variance and the log of the length. It is low, since every proposal is then tested."""
_FALSE_ALARMS, _FALSE_ALARMS_IN_ALL = 0.015, 0.05
"""For one series and for a whole history, were the noise normal."""
_LEAST_SCATTERS = 2.0
"""However many runs there are, the machine's own slow wandering can move a level by less."""
_LEAST_SCATTER = 1e-4
_BLIP_SCATTERS = 3
_MOST_PROPOSALS = 60


@dataclass(frozen=True)
class Changes:
    """What a series shows."""

    steps: dict[int, Estimate]
    """The ratio of after to before, by the index of the first run after."""
    drift: Estimate | None
    """The ratio of its end to its start, steps aside."""
    levels: Floats
    """The fitted figure of each run."""


@dataclass(frozen=True)
class _Fit:
    places: list[int]
    levels: Floats
    sizes: Floats
    """Of each step, and then of any drift, in logarithms."""
    errors: Floats
    scatter: float
    freedom: int


def changes(figures: Floats, series: int = 1) -> Changes:
    """The steps and the drift of some positive figures, which are one of so many `series`."""
    logs = np.log(figures)
    if len(logs) < FEWEST_RUNS:
        return Changes({}, None, np.full(len(logs), np.median(figures)))
    logs = _without_blips(logs)
    places, alpha = _proposals(logs), min(_FALSE_ALARMS, _FALSE_ALARMS_IN_ALL / series)
    level, sloped = (_pruned(logs, places, slope, alpha) for slope in (False, True))
    drifts = _clearness(sloped, alpha)[-1] > 1 and _cost(sloped) < _cost(level)
    fit = sloped if drifts else level
    reach = t_quantile(0.975, fit.freedom) * fit.errors
    ratios = [
        Estimate(*map(float, np.exp([s, s - r, s + r])))
        for s, r in zip(fit.sizes, reach, strict=True)
    ]
    return Changes(
        dict(zip(fit.places, ratios, strict=False)),
        ratios[-1] if drifts else None,
        np.exp(fit.levels),
    )


def _noise(logs: Floats) -> float:
    """From the differences of neighbours, less the largest few, which hold any steps."""
    jumps = np.sort(np.abs(np.diff(logs)))
    kept = jumps[: max(2, int(0.9 * len(jumps)))]
    return max(_LEAST_SCATTER, float(np.sqrt(np.mean(kept**2) / 2)) / 0.8)


def _without_blips(logs: Floats) -> Floats:
    """A run that is far from both its neighbours, on one side, moves to the nearer of them."""
    padded = np.r_[logs[1], logs, logs[-2]]
    middle = np.median([padded[:-2], logs, padded[2:]], axis=0)
    return np.where(np.abs(logs - middle) > _BLIP_SCATTERS * _noise(logs), middle, logs)


class _SquaredError(BaseCost):  # type: ignore[misc]
    """ruptures' own adds up a stretch afresh each time, which would make long histories slow."""

    model, min_size = "l2", 2

    def fit(self, signal: Floats) -> Self:
        self.signal = signal
        self._sums, self._squares = (np.r_[0, np.cumsum(x)].tolist() for x in (signal, signal**2))
        return self

    def error(self, start: int, end: int) -> float:
        total = self._sums[end] - self._sums[start]
        return float(self._squares[end] - self._squares[start] - total * total / (end - start))


def _proposals(logs: Floats) -> list[int]:
    search = Binseg(custom_cost=_SquaredError(), min_size=2, jump=1)
    search.fit((logs - logs.mean()) / _noise(logs))
    penalty = _PROPOSAL_PENALTY * np.log(len(logs))
    while len(ends := search.predict(pen=penalty)) > _MOST_PROPOSALS:
        penalty *= 2
    return [int(end) for end in ends[:-1]]


def _fit(logs: Floats, places: list[int], slope: bool) -> _Fit:
    """Least squares, with a level for each stretch and one slope for all."""
    count, starts = len(logs), np.array([0, *places])
    lengths = np.diff(starts, append=count)
    at = np.arange(count) / (count - 1)
    means, middles = (np.add.reduceat(each, starts) / lengths for each in (logs, at))
    offsets, levels = at - np.repeat(middles, lengths), np.repeat(means, lengths)
    spread = float(offsets @ offsets)
    drift = float(offsets @ logs) / spread if slope else 0
    levels = levels + drift * offsets
    rest, freedom = logs - levels, max(1, count - len(starts) - slope)
    scatter = max(_LEAST_SCATTER, float(np.sqrt(rest @ rest / freedom)))
    # Runs that resemble their neighbours count for less, beyond what chance makes them do so.
    alike = np.clip(rest[1:] @ rest[:-1] / (freedom * scatter**2) - count**-0.5, 0, 0.9)
    sizes = np.diff(means) - drift * np.diff(middles)
    variances = 1 / lengths[1:] + 1 / lengths[:-1] + slope * np.diff(middles) ** 2 / spread
    if slope:
        sizes, variances = np.append(sizes, drift), np.append(variances, 1 / spread)
    # Enough steps can fit any wandering, but neighbours go on differing as they did.
    least = np.median(np.abs(np.diff(logs))) * (len(places) > 1)
    errors = max(scatter, least) * np.sqrt(variances * (1 + alike) / (1 - alike))
    return _Fit(places, levels, sizes, errors, scatter, freedom)


def _clearness(fit: _Fit, alpha: float) -> Floats:
    """Above 1 for each change that is large enough, and that chance can't explain."""
    certain = t_quantile(1 - alpha / 2, fit.freedom) * fit.errors
    return np.asarray(np.abs(fit.sizes) / np.maximum(certain, _LEAST_SCATTERS * fit.scatter))


def _pruned(logs: Floats, places: list[int], slope: bool, alpha: float) -> _Fit:
    """Drop the least clear step until all are clear, moving its neighbours to their best places."""
    places = list(places)
    while (fit := _fit(logs, places, slope)).places:
        clearness = _clearness(fit, alpha / len(logs))[: len(places)]
        if clearness[weakest := int(clearness.argmin())] > 1:
            break
        del places[weakest]
        level = logs - (fit.sizes[-1] * np.linspace(0, 1, len(logs)) if slope else 0)
        for at in range(max(0, weakest - 1), min(len(places), weakest + 1)):
            start, end = [0, *places, len(logs)][at : at + 3 : 2]
            places[at] = start + _best_split(level[start:end])
    return fit


def _best_split(logs: Floats) -> int:
    before = np.arange(2, len(logs) - 1)
    sums = np.cumsum(logs - logs.mean())[before - 1]
    return int(before[np.argmax(sums**2 / (before * (len(logs) - before)))])


def _cost(fit: _Fit) -> float:
    """Schwarz's criterion, in which a step counts for its size and its place."""
    count = len(fit.levels)
    misfit = count * np.log(fit.scatter**2 * fit.freedom / count)
    return float(misfit + (len(fit.sizes) + len(fit.places)) * np.log(count))
