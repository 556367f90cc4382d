"""Puts the made-up GPU in the place of NVIDIA's libraries, in every process of a test."""

import ctypes
import os
import sys

_real = ctypes.CDLL


def _load(name, mode=0):
    if "libcuda." not in str(name) and "libcupti." not in str(name):
        return _real(name, mode)
    if mode == os.RTLD_NOLOAD and "made_up_gpu" not in sys.modules:
        raise OSError("not loaded")
    if "libcupti." in name and os.environ.get("GPU_CUPTI") == "missing":
        raise OSError("no such file")
    import made_up_gpu

    return made_up_gpu.LIBRARY


ctypes.CDLL = _load
