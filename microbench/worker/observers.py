"""Running plugins' observers. A visit that does so is in a process of its own, and is not timed."""

import math
import pkgutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from microbench.fixture.remarks import Remarks
from microbench.plugins.hooks import call_with, implementations
from microbench.worker import devices
from microbench.worker.protocol import Visit


@contextmanager
def observing(request: Visit, remarks: Remarks) -> Iterator[dict[str, float]]:
    """Enter each of a visit's observers. Afterwards, the dict holds their finite numbers."""
    observed: dict[str, float] = {}
    finite: dict[str, float] = {}
    offered = {
        "fixture": request.fixture,
        "params": request.params,
        "device": devices.opened and devices.opened.device,
        "observed": observed,
    }
    with ExitStack() as stack:
        for name, reference in request.observers.items():
            try:
                observe = implementations(pkgutil.resolve_name(reference))["microbench_observe"]
            except ImportError as error:  # As under a --python that lacks the plugin.
                remarks.warn("observer-missing", plugin=name, cause=str(error))
                continue
            if (observer := call_with(observe, **offered)) is not None:
                stack.enter_context(observer)
        yield finite
    finite |= {name: float(value) for name, value in observed.items() if math.isfinite(value)}
