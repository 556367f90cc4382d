"""A user's data on the device: buffers fenced by guard regions, and images. Both are restorable."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from microbench.extension import CaseSkipped
from microbench.opencl import limits
from microbench.opencl.build import Build
from microbench.opencl.current import opened
from microbench.opencl.kernel.launch import BufferArgument, Expectation, ImageFormat
from microbench.opencl.kernel.running import arrays

GUARD = 16_384
"""Bytes on each side. It is a multiple of every device's alignment for sub-buffers."""
_WORTH_A_KERNEL = 2**20
"""Bytes. Smaller buffers are compared on the host, sooner than a kernel for that could be built."""


class Memory:
    """What a kernel gets for one argument."""

    inner: cl.MemoryObject

    def __init__(self, data: BufferArgument, seed: int) -> None:
        self.data, self._seed = data, seed

    def restore(self, queue: cl.CommandQueue) -> None:
        """Enqueue putting the first content back."""
        raise NotImplementedError

    def read(self, queue: cl.CommandQueue) -> NDArray[Any]:
        """The content now."""
        raise NotImplementedError

    def changed(self, queue: cl.CommandQueue) -> bool:
        """Whether a kernel has changed the content."""
        first = arrays.content(self.data, self._seed)
        return self.data.writable and self.read(queue).tobytes() != first.tobytes()

    def difference(self, queue: cl.CommandQueue, check: Expectation) -> str | None:
        """What is wrong with the content, if anything."""
        file = check.expected[self.data.name]
        expected = np.load(file, mmap_mode="r") if file else arrays.content(self.data, self._seed)
        return arrays.difference(self.data, self.read(queue), expected, check.rtol, check.atol)

    def stray_write(self, queue: cl.CommandQueue) -> str | None:
        """Where a kernel wrote outside it, if that can be seen."""
        return None


class GuardedBuffer(Memory):
    """The kernel sees `inner`, which lies between two regions of known content."""

    inner: cl.Buffer

    def __init__(self, queue: cl.CommandQueue, data: BufferArgument, seed: int) -> None:
        super().__init__(data, seed)
        # Ordinary numbers, unlike each other: NaN or zero would hide a stray `y[i] += ...`.
        dtype = np.dtype("f4") if data.dtype.kind in "Vb" else data.dtype
        numbers = arrays.random(
            f"guard of {data.name}", seed, dtype, GUARD // dtype.itemsize, (1, 100)
        )
        self._guard, self._whole = arrays.as_bytes(numbers), allocate(data.bytes + 2 * GUARD)
        content = arrays.as_bytes(arrays.content(data, seed))
        for start, part in ((0, self._guard), (GUARD, content), (GUARD + data.bytes, self._guard)):
            cl.enqueue_copy(queue, self._whole, part, dst_offset=start)
        self.inner = self._whole.get_sub_region(GUARD, data.bytes)
        self._original = allocate(data.bytes) if data.writable else None
        if self._original:
            cl.enqueue_copy(queue, self._original, self.inner)
        self._passed: tuple[object, cl.Buffer] | None = None

    def restore(self, queue: cl.CommandQueue) -> None:
        if self._original:
            cl.enqueue_copy(queue, self.inner, self._original)

    def changed(self, queue: cl.CommandQueue) -> bool:
        return self._original is not None and self._differs(queue, self._original)

    def difference(self, queue: cl.CommandQueue, check: Expectation) -> str | None:
        """The device keeps the last content that passed.

        Most configurations give that again to the last bit, which is far quicker to see than
        closeness on the host.
        """
        key = check.expected[self.data.name], check.rtol, check.atol
        if not (key[0] or self.changed(queue)):
            return None
        if self._passed and self._passed[0] == key and not self._differs(queue, self._passed[1]):
            return None
        if wrong := super().difference(queue, check):
            return wrong
        self._passed = key, self._passed[1] if self._passed else allocate(self.data.bytes)
        # The next case has a queue of its own, and would overwrite what is still to be copied.
        cl.enqueue_copy(queue, self._passed[1], self.inner).wait()
        return None

    def read(self, queue: cl.CommandQueue) -> NDArray[Any]:
        return download(queue, self.inner, self.data)

    def stray_write(self, queue: cl.CommandQueue) -> str | None:
        now = np.empty_like(self._guard)
        for start in (GUARD + self.data.bytes, 0):
            cl.enqueue_copy(queue, now, self._whole, src_offset=start)
            if len(spoiled := np.flatnonzero(now != self._guard)):
                offset = start - GUARD + int(spoiled[0 if start else -1])
                return stray_words(self.data, offset // self.data.dtype.itemsize)
        return None

    def _differs(self, queue: cl.CommandQueue, other: cl.Buffer) -> bool:
        if self.data.bytes < _WORTH_A_KERNEL:
            return self.read(queue).tobytes() != download(queue, other, self.data).tobytes()
        (kernel, flag), answer, size = _comparer(), np.zeros(1, np.int32), self.data.bytes
        cl.enqueue_copy(queue, flag, answer)
        kernel.set_args(self.inner, other, np.uint64(size), flag)
        group = min(64, opened().device.max_work_group_size)
        cl.enqueue_nd_range_kernel(queue, kernel, (-(-size // (16 * group)) * group,), (group,))
        cl.enqueue_copy(queue, answer, flag)
        return bool(answer[0])


class DeviceImage(Memory):
    """An image has no guards: a driver decides what lies around it."""

    inner: cl.Image

    def __init__(
        self, queue: cl.CommandQueue, data: BufferArgument, image: ImageFormat, seed: int
    ) -> None:
        super().__init__(data, seed)
        limits.check_image(opened().device, image.shape)
        self._place: dict[str, Any] = {"origin": (0,) * len(image.shape), "region": image.shape}
        self.inner, self._original = _image(image), _image(image) if data.writable else None
        for each in filter(None, (self.inner, self._original)):
            cl.enqueue_copy(queue, each, arrays.as_bytes(arrays.content(data, seed)), **self._place)

    def restore(self, queue: cl.CommandQueue) -> None:
        if self._original:
            origin, region = self._place.values()
            cl.enqueue_copy(
                queue,
                self.inner,
                self._original,
                src_origin=origin,
                dest_origin=origin,
                region=region,
            )

    def read(self, queue: cl.CommandQueue) -> NDArray[Any]:
        return download(queue, self.inner, self.data, **self._place)


_kept: dict[tuple[BufferArgument, bool], Memory] = {}


def acquire(
    queue: cl.CommandQueue, wanted: Iterable[BufferArgument], seed: int
) -> dict[str, Memory]:
    """Buffers with their first content. Those of the worker's previous case are used again."""
    keys = [(data, data.writable) for data in wanted]
    for key in _kept.keys() - keys:
        del _kept[key]
    for key in keys:
        if (data := key[0]) and key in _kept:
            _kept[key].data = data
            _kept[key].restore(queue)
        elif data.image:
            _kept[key] = DeviceImage(queue, data, data.image, seed)
        else:
            _kept[key] = GuardedBuffer(queue, data, seed)
    return {key[0].name: _kept[key] for key in keys}


def release() -> None:
    """Free what `acquire` has kept."""
    _kept.clear()


def allocate(size: int) -> cl.Buffer:
    """So many bytes on the device."""
    return cl.Buffer(opened().context, cl.mem_flags.READ_WRITE, size)


def download(
    queue: cl.CommandQueue, memory: Any, data: BufferArgument, **place: Any
) -> NDArray[Any]:
    """An argument's values, as a flat array."""
    content = np.empty(data.length, data.dtype)
    cl.enqueue_copy(queue, arrays.as_bytes(content), memory, **place)
    return content


def stray_words(data: BufferArgument, index: int) -> str:
    """The reason for a write outside a buffer."""
    where = "before the start" if index < 0 else "past the end"
    name = data.name
    return f"wrote {where} of {name}: to {name}[{index}], and it has {data.length:,} elements"


def _image(image: ImageFormat) -> cl.Image:
    order, channel = getattr(cl.channel_order, image.order), getattr(cl.channel_type, image.channel)
    context, flags, pixels = (
        opened().context,
        cl.mem_flags.READ_WRITE,
        cl.ImageFormat(order, channel),
    )
    kind = getattr(cl.mem_object_type, f"IMAGE{len(image.shape)}D")
    if pixels not in cl.get_supported_image_formats(context, flags, kind):
        raise CaseSkipped(f"the device has no images of {image.order} {image.channel}; see --type")
    return cl.create_image(context, flags, pixels, image.shape)


@cache
def _comparer() -> tuple[cl.Kernel, cl.Buffer]:
    program = Build([Path(__file__).with_name("differs.cl")]).load()
    return cl.Kernel(program, "differs"), allocate(4)
