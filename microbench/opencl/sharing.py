"""Arrays that are made once in a run and then mapped by each of its workers."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microbench.opencl.current import opened


def shared_array(key: object, make: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    """The read-only array for a key, from `make` if no worker has made it yet."""
    path = opened().scratch / f"{hashlib.sha256(repr(key).encode()).hexdigest()}.npy"
    if not path.exists():
        array, draft = make(), path.with_suffix(f".{os.getpid()}.npy")
        try:
            np.save(draft, array, allow_pickle=False)
            draft.replace(path)
        except OSError:  # With the disk full, each worker makes its own.
            with suppress(OSError):
                draft.unlink()
            return array
    return _mapped(path)


@cache
def _mapped(path: Path) -> NDArray[Any]:
    return np.asarray(np.load(path, mmap_mode="r"))
