"""Ratios from separate runs, between which the machine may have changed."""

import numpy as np
from scipy.special import stdtrit

from microbench.stats.estimate import Estimate

ENOUGH_BASELINES = 3


def unpaired_ratio(
    baselines: list[Estimate], new: Estimate, noise: float, processes: int, alpha: float
) -> Estimate:
    """`new` over the baselines' geometric mean, with room for drift between runs.

    From three baselines up, their own scatter gives that room. With fewer it is `noise`, the share
    by which two runs of the same code are taken to agree 95% of the time.
    """
    logs = np.log([max(each.value, 1e-9) for each in baselines])
    ratio = float(max(new.value, 1e-9) / np.exp(logs.mean()))
    reaches = [_reach(each) for each in (new, *baselines)]
    if not np.isfinite(reaches).all():
        return Estimate(ratio)

    def stricter(freedom: int) -> float:
        return float(stdtrit(freedom, 1 - alpha / 2) / stdtrit(freedom, 0.975))

    count, widening = len(logs), stricter(max(1, processes - 1))
    # B's high end and A's low end both raise the ratio.
    of_baselines = np.mean(reaches[1:], axis=0)[::-1] / np.sqrt(count)
    within = np.hypot(reaches[0], of_baselines) * widening
    if count >= ENOUGH_BASELINES:
        scatter = logs.std(ddof=1) * np.sqrt(1 + 1 / count)
        down, up = np.maximum(within, stdtrit(count - 1, 1 - alpha / 2) * scatter)
    else:
        down, up = np.hypot(within, max(np.log1p(noise), np.ptp(logs)) * widening)
    return Estimate(ratio, float(ratio * np.exp(-down)), float(ratio * np.exp(up)))


def _reach(estimate: Estimate) -> tuple[float, float]:
    """How far the interval goes down and up, in logarithms."""
    if not estimate.bounds or min(estimate.bounds[0], estimate.value) <= 0:
        return np.inf, np.inf
    low, high = estimate.bounds
    return np.log(estimate.value / low), np.log(high / estimate.value)
