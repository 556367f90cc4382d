"""Proof that a device works: a driver can list one and still fail every build."""

from dataclasses import replace
from pathlib import Path
from time import perf_counter_ns

import numpy as np
import pyopencl as cl

from microbench.errors import CaseFailed
from microbench.opencl.build import Recipe
from microbench.opencl.current import open_device
from microbench.opencl.stamps import Stamps
from microbench.worker import channel
from microbench.worker.device import Device


def probe(info: Device, scratch: str) -> Device:
    """Build and run a kernel, check its answer, and compare the device's clock with the host's."""
    channel.enter("the probe")
    context = open_device(info, scratch).context
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    kernel = cl.Kernel(Recipe(Path(__file__).with_suffix(".cl")).compile(), "probe")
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
    if answer[0] != 2654435761:
        raise CaseFailed("the probe kernel gave a wrong answer")

    steps = 1000
    while min(timed(steps)[0] for _ in range(2)) < 2e6 and steps < 1e9:
        steps *= 4
    # Delays only lengthen the host's reading, so the largest ratio is the truest.
    ratio = 0.0
    for _ in range(20):
        host, stamps = timed(steps)
        ratio = max(ratio, (stamps.end - stamps.start) / host if stamps.start else 0)
        if ratio > 0.9:
            break
    return replace(info, clock_ratio=ratio or None)
