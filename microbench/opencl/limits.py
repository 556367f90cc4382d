"""A device's limits, checked before a launch. Each skip gives the figure asked and the limit."""

import math
from collections.abc import Sequence

import pyopencl as cl

from microbench.extension import CaseSkipped


def check_memory(device: cl.Device, sizes: Sequence[int]) -> None:
    """Skip unless buffers of these sizes in bytes fit, each and together."""
    _at_most("a buffer of {} bytes", max(sizes, default=0), device.max_mem_alloc_size)
    _at_most("{} bytes of device memory", sum(sizes), device.global_mem_size)


def check_local_memory(device: cl.Device, size: int) -> None:
    """Skip unless a work-group can have this many bytes of local memory."""
    _at_most("{} bytes of local memory", size, device.local_mem_size)


def check_constant_memory(device: cl.Device, size: int) -> None:
    """Skip unless a constant buffer can have this many bytes."""
    _at_most("{} bytes of constant memory", size, device.max_constant_buffer_size)


def check_image(device: cl.Device, shape: Sequence[int]) -> None:
    """Skip unless the device has images with these sides."""
    if not device.image_support:
        raise CaseSkipped("the device has no images")
    for side, name in zip(shape, ("width", "height", "depth"), strict=False):
        _at_most(
            f"an image {name} of {{}}", side, getattr(device, f"image{len(shape)}d_max_{name}")
        )


def check_group(device: cl.Device, local: Sequence[int]) -> None:
    """Skip unless the device takes work-groups of this shape."""
    _at_most("{} dimensions", len(local), device.max_work_item_dimensions)
    for dimension, (side, limit) in enumerate(zip(local, device.max_work_item_sizes, strict=False)):
        _at_most(f"a local size of {{}} in dimension {dimension}", side, limit)
    _at_most("a work-group of {} items", math.prod(local), device.max_work_group_size)


def check_launch(
    device: cl.Device, kernel: cl.Kernel, size: Sequence[int], local: Sequence[int] | None
) -> None:
    """Skip unless this kernel, with its arguments set, can be launched like this.

    The kernel's own work-group limit is left to the driver: NVIDIA reports 256 and runs 1024.
    """
    _at_most("{} dimensions", len(size), device.max_work_item_dimensions)
    _at_most("{} work items", math.prod(size), 2**device.address_bits - 1)
    info = cl.kernel_work_group_info
    if local is not None:
        check_group(device, local)
        required = required_group(device, kernel)
        if required and (*local, 1, 1)[:3] != required:
            raise CaseSkipped(f"local size {_x(local)}; the kernel requires {_x(required)}")
        if any(whole % side for whole, side in zip(size, local, strict=True)):
            raise CaseSkipped(f"local size {_x(local)} does not divide global size {_x(size)}")
    check_local_memory(device, kernel.get_work_group_info(info.LOCAL_MEM_SIZE, device))


def required_group(device: cl.Device, kernel: cl.Kernel) -> tuple[int, ...]:
    """The three sides of the kernel's reqd_work_group_size, or nothing."""
    sides = kernel.get_work_group_info(cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE, device)
    return tuple(sides) if any(sides) else ()


def _at_most(what: str, asked: int, limit: int) -> None:
    if asked > limit:
        raise CaseSkipped(f"needs {what.format(f'{asked:,}')}; the device's limit is {limit:,}")


def _x(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape))
