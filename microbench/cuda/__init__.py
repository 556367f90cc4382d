"""The CUDA back end. Code that uses CUDA needs none of this; docs/cuda.md says who does."""

from microbench.cuda.fixture import CUDAFixture

__all__ = ["CUDAFixture"]
