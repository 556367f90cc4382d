"""The right answer for gemm.cl."""

import numpy as np


def reference(a: np.ndarray, b: np.ndarray, n: int) -> np.ndarray:
    return b.reshape(n, n).T @ a.reshape(n, n)
