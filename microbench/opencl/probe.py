"""Proof that a device works: a driver can list one and still fail every build."""

from pathlib import Path
from time import perf_counter_ns

import numpy as np
import pyopencl as cl

from microbench.extension import CaseFailed
from microbench.opencl.build import Build
from microbench.opencl.current import opened
from microbench.opencl.stamps import Stamps

_AFTER_ONE_STEP = 2654435761
_LONG_ENOUGH = 2e6
"""Nanoseconds: a hundred times what launching and waiting add to the host's reading."""
_TRIES, _CLOSE_ENOUGH = 20, 0.9


def probe() -> float | None:
    """Build and run a kernel, and check its answer. Returns its device time over its host time."""
    context = opened().context
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    kernel = cl.Kernel(Build([Path(__file__).with_suffix(".cl")]).compile(), "probe")
    answer = np.zeros(1, np.uint32)
    out = cl.Buffer(context, cl.mem_flags.READ_WRITE, answer.nbytes)

    def timed(steps: int) -> tuple[int, Stamps]:
        kernel.set_args(out, np.uint32(steps))
        start = perf_counter_ns()
        event = cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
        event.wait()
        return perf_counter_ns() - start, Stamps.of(event)

    timed(1)
    cl.enqueue_copy(queue, answer, out)
    if answer[0] != _AFTER_ONE_STEP:
        raise CaseFailed("the probe kernel gave a wrong answer")

    steps = 1000
    while min(timed(steps)[0] for _ in range(2)) < _LONG_ENOUGH and steps < 1e9:
        steps *= 4
    # Delays only lengthen the host's reading, so the largest ratio is the truest.
    ratio = 0.0
    for _ in range(_TRIES):
        host, stamps = timed(steps)
        ratio = max(ratio, (stamps.end - stamps.start) / host if stamps.start else 0)
        if ratio > _CLOSE_ENOUGH:
            break
    return ratio or None
