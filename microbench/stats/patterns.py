"""Drift and two-state behaviour, within and between processes. Each test wants a large effect."""

from collections.abc import Sequence

import numpy as np

from microbench.stats.estimate import Floats
from microbench.stats.summary import MIN_PROCESSES

MIN_DRIFT = 0.05
MIN_STATE_GAP = 0.15
_MIN_SAMPLES = 20


def drift_within(processes: Sequence[Floats]) -> float | None:
    """The change from a process's first third to its last, where nearly all processes share it."""
    changes = np.array([_change(samples) for samples in processes if len(samples) >= _MIN_SAMPLES])
    if len(changes) == 0:
        return None
    typical = _middle(changes)
    agreeing = np.mean(changes * np.sign(typical) > MIN_DRIFT / 2)
    least = MIN_DRIFT if len(changes) >= MIN_PROCESSES else 5 * MIN_DRIFT
    return typical if abs(typical) >= least and agreeing >= 0.8 else None


def drift_between(medians: Floats) -> float | None:
    """The change from the first third of the processes to the last, where it is a trend."""
    if len(medians) < MIN_PROCESSES or abs(change := _change(medians)) < MIN_DRIFT:
        return None
    spaced = medians[:: len(medians) // 500 + 1]
    count = len(spaced)
    concordance = np.triu(np.sign(spaced[None, :] - spaced[:, None])).sum()  # Mann-Kendall
    deviation = np.sqrt(count * (count - 1) * (2 * count + 5) / 18)
    return change if abs(concordance) > 2.6 * deviation else None


def two_states(values: Floats) -> tuple[float, float, float] | None:
    """The low level, the high level and the high one's share, if the values form two clusters."""
    count = len(values)
    least = max(2, count // 10)
    if count < MIN_PROCESSES or values.min() <= 0:
        return None
    ordered = np.sort(values)
    if ordered[-least] < ordered[least - 1] * (1 + MIN_STATE_GAP):
        return None
    # Otsu's split, with outliers pulled in so that they can't become a cluster of their own.
    logs = np.log(ordered.clip(ordered[least // 2], ordered[-1 - least // 2]))
    sizes = np.arange(least, count - least + 1)
    sums = (logs - logs.mean()).cumsum()[sizes - 1]
    split = int(sizes[np.argmax(sums**2 / (sizes * (count - sizes)))])
    low, high = _middle(ordered[:split]), _middle(ordered[split:])
    gap = np.log(high / low)
    in_valley = np.mean(np.abs(logs - np.log(low) - gap / 2) < gap / 6)
    share = 1 - split / count
    apart = in_valley < 0.15 * min(share, 1 - share) and gap > 4 * logs[:split].std()
    return (low, high, share) if apart and high / low - 1 >= MIN_STATE_GAP else None


def two_states_within(processes: Sequence[Floats]) -> tuple[float, float, float] | None:
    """`two_states` of a typical process, where at least a third of the processes have them."""
    tried = [samples[:20_000] for samples in processes[:30] if len(samples) >= 2 * _MIN_SAMPLES]
    found = [states for samples in tried if (states := two_states(samples))]
    if not found or len(found) < len(tried) / 3:
        return None
    return sorted(found)[len(found) // 2]


def neighbour_correlation(medians: Floats) -> float | None:
    """The correlation of consecutive processes, where it is strong and they differ by much."""
    centred = medians - medians.mean()
    if len(medians) < 10 or medians.std() <= MIN_DRIFT / 2 * abs(medians.mean()):
        return None
    correlation = float(centred[1:] @ centred[:-1] / (centred @ centred))
    return correlation if correlation > max(0.4, 2 / np.sqrt(len(medians))) else None


def _change(values: Floats) -> float:
    third = len(values) // 3
    before = _middle(values[:third])
    return _middle(values[-third:]) / before - 1 if before > 0 else 0.0


def _middle(values: Floats) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
