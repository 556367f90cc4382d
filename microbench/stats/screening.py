"""Which configurations are clearly slower than the best, from a few rough rounds."""

import numpy as np
from numpy.typing import NDArray

from microbench.stats.estimate import Floats

_LEAST_MARGIN = np.log(1.03)
_FIRST_SLACK = 20_000
"""Nanoseconds that a first, cold round can add. Kernels so short cost little to try again."""


def contenders(times: Floats, least: int, widest: float) -> NDArray[np.intp]:
    """The columns that may yet be the fastest, best first. `times` has a row per round.

    Noise only adds time, so each is judged by its best round, against the best time that any has
    reached twice. The margin follows from how much rounds disagree. The first `least` stay unless
    they are `widest` times as slow, which is also the margin while there is one round.
    """
    logs = np.sort(np.log(times.clip(1e-9)), axis=0)
    order = np.argsort(logs[0], kind="stable")
    margins = np.full(len(order), np.log(widest))
    if len(logs) > 1:
        noise = np.quantile(logs[1] - logs[0], 0.8)
        margins[least:] = min(np.log(widest), _LEAST_MARGIN + 2 * noise)
    else:
        logs = np.log((times - _FIRST_SLACK).clip(max(times.min(), 1e-9)))
    bar = logs[min(1, len(logs) - 1)].min()
    return np.asarray(order[logs[0][order] <= bar + margins])
