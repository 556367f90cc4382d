"""What one long look at a case shows that its short visits could not."""

from collections.abc import Sequence

import numpy as np

from microbench.stats.estimate import Floats

_CHANGE = np.log(1.1)
"""A smaller change within a second is what a quiet machine does by itself."""
_BLOCKS = 40
_LEAST_SAMPLES = 5
"""A level is the median of at least this many, so that one pause can't be taken for it."""


def settling(look: Floats, ages: Floats, visits: Sequence[Floats], reach: float) -> float | None:
    """When the long look settled at a level that no short visit had, if it did.

    `ages` says when each of its samples ended, and a short visit ends at `reach`. The look must
    itself have begun at the other level, or else the machine may just have changed.
    """
    medians = np.array([np.median(each) for each in visits])
    if len(look) < 2 * _LEAST_SAMPLES or min(look.min(), medians.min()) <= 0:
        return None
    logs = np.log(look)
    early = np.median(logs[: max(_LEAST_SAMPLES, ages.searchsorted(reach))])
    late = np.median(logs[min(len(logs) - _LEAST_SAMPLES, ages.searchsorted(0.75 * ages[-1])) :])
    gaps = np.sign(late - early) * (late - np.log(medians))
    if abs(late - early) < _CHANGE or gaps.min() < _CHANGE / 2:
        return None
    near = max(_CHANGE / 2, abs(late - early) / 10)
    ends = np.unique(ages.searchsorted(np.linspace(0, ages[-1], _BLOCKS + 1)[1:]) + 1)
    for block, end in zip(np.split(logs, ends), ends, strict=False):
        if len(block) and abs(np.median(block) - late) < near:
            return float(ages[min(end, len(ages)) - 1])
    return float(ages[-1])


def hidden_pauses(look: Floats, visits: Sequence[Floats]) -> bool:
    """Whether pauses take a clearly larger share of the long look than of the short visits."""
    if len(look) < 2 * _LEAST_SAMPLES or min(np.median(each) for each in (look, *visits)) <= 0:
        return False
    # Against each block's own median, so that a change of level is not taken for a pause.
    blocks = np.array_split(look, min(_BLOCKS, len(look) // _LEAST_SAMPLES))
    typical = sum(len(block) * np.median(block) for block in blocks)
    in_visits = np.median([each.mean() / np.median(each) for each in visits])
    return bool(look.sum() > np.exp(_CHANGE) * in_visits * typical)
