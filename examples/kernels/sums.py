"""A check for sums.cl. Its partial sums differ with their number, but their total must not."""

import numpy as np


def check(values: np.ndarray, partial: np.ndarray) -> bool:
    return bool(partial.sum() == values.sum())
