"""The OpenCL plugin: a back end, a base class for fixtures, the dispatch page and kernel jobs.

Its names are imported on first use, because they load pyopencl, which the parent must never do.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from microbench.opencl.fixture import OpenCLFixture
    from microbench.opencl.stamps import Stamps, plausible

__all__ = ["OpenCLFixture", "Stamps", "plausible"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "fixture" if name == "OpenCLFixture" else "stamps"
    return getattr(import_module(f"{__name__}.{home}"), name)
