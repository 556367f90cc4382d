"""The right answer for matmul.cl. The function names the kernel's arguments that it needs."""

import numpy as np


def reference(a: np.ndarray, b: np.ndarray, n: int) -> np.ndarray:
    return a.reshape(n, n) @ b.reshape(n, n)
