"""A device's caches: how large they may be, and how to empty them."""

from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

import pyopencl as cl

from microbench.opencl.build import Build
from microbench.opencl.current import opened

MIB = 2**20
_CPU_CACHE, _GPU_CACHE = 32 * MIB, 128 * MIB
"""A server's L3 where the system does not say, and more than any GPU's L2."""
_EVICTION_FACTOR = 3
"""Caches do not replace strictly the oldest line, so one pass of their own size leaves some."""


def cache_bound(device: cl.Device) -> int:
    """Bytes that the last cache is taken not to exceed.

    The driver's figure is only a floor: NVIDIA reports 4 MB for the H100, whose L2 holds 50 MB,
    and Intel's CPU runtime reports the L2 and not the L3.
    """
    reported: int = device.global_mem_cache_size
    if device.type & cl.device_type.CPU:
        return max(reported, cpu_caches(Path("/sys/devices/system/cpu")) or _CPU_CACHE)
    return max(reported, _GPU_CACHE)


@cache
def cpu_caches(folder: Path) -> int:
    """The bytes in all the CPUs' caches of the largest level. A chiplet or socket has its own."""
    sizes: dict[str, dict[str, int]] = defaultdict(dict)
    for each in folder.glob("cpu[0-9]*/cache/index*"):
        with suppress(OSError, ValueError):
            size = int((each / "size").read_text().strip().removesuffix("K")) * 1024
            sizes[each.name][(each / "shared_cpu_list").read_text()] = size
    return max((sum(level.values()) for level in sizes.values()), default=0)


def evict(queue: cl.CommandQueue) -> None:
    """Enqueue a pass over more data than the caches hold."""
    kernel, filler = _evictor()
    cl.enqueue_nd_range_kernel(queue, kernel, (filler.size // 16,), None)


@cache
def _evictor() -> tuple[cl.Kernel, cl.Buffer]:
    device, context = opened().device, opened().context
    size = min(_EVICTION_FACTOR * cache_bound(device), device.max_mem_alloc_size // 2) // MIB * MIB
    filler = cl.Buffer(context, cl.mem_flags.READ_WRITE, size)
    program = Build([Path(__file__).with_name("evict.cl")]).load()
    cl.Kernel(program, "fill")(cl.CommandQueue(context), (size // 16,), None, filler).wait()
    kernel = cl.Kernel(program, "evict")
    kernel.set_args(filler)
    return kernel, filler
