"""The only part of microbench that imports pyopencl. It runs in workers."""

from microbench.opencl.fixture import OpenCLFixture
from microbench.opencl.stamps import Stamps, plausible

__all__ = ["OpenCLFixture", "Stamps", "plausible"]
