"""A user's buffers on the device: fenced by guard regions, and restorable."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from microbench.opencl.build import Build
from microbench.opencl.current import opened
from microbench.opencl.kernel.launch import BufferArgument, Expectation
from microbench.opencl.kernel.running import arrays

GUARD = 16_384
"""Bytes on each side. It is a multiple of every device's alignment for sub-buffers."""


def size_of(data: BufferArgument) -> int:
    """A buffer's bytes, without its guards."""
    return data.length * np.dtype(data.dtype).itemsize


class GuardedBuffer:
    """The kernel sees `inner`, which lies between two regions of known content."""

    def __init__(self, queue: cl.CommandQueue, data: BufferArgument, seed: int) -> None:
        self.data, self.size = data, size_of(data)
        # Ordinary numbers, unlike each other: NaN or zero would hide a stray `y[i] += ...`.
        count = GUARD // np.dtype(data.dtype).itemsize
        self._guard = arrays.random(f"guard of {data.name}", seed, data.dtype, count, (1, 100))
        self._whole = self._allocate(self.size + 2 * GUARD)
        content = arrays.content(data, seed)
        for start, part in ((0, self._guard), (GUARD, content), (GUARD + self.size, self._guard)):
            cl.enqueue_copy(queue, self._whole, part, dst_offset=start)
        self.inner = self._whole.get_sub_region(GUARD, self.size)
        self._original = self._allocate(self.size) if data.writable else None
        if self._original:
            cl.enqueue_copy(queue, self._original, self.inner)
        self._passed: tuple[object, cl.Buffer] | None = None

    def restore(self, queue: cl.CommandQueue) -> None:
        """Enqueue putting the first content back."""
        if self._original:
            cl.enqueue_copy(queue, self.inner, self._original)

    def changed(self, queue: cl.CommandQueue) -> bool:
        """Whether a kernel has changed the content."""
        return self._original is not None and self._differs(queue, self._original)

    def difference(self, queue: cl.CommandQueue, check: Expectation) -> str | None:
        """What is wrong with the content, if anything.

        The device keeps the last content that passed. Most configurations give that again to the
        last bit, which is far quicker to see than closeness on the host.
        """
        key = check.expected[self.data.name], check.rtol, check.atol
        if self._passed and self._passed[0] == key and not self._differs(queue, self._passed[1]):
            return None
        expected = np.ascontiguousarray(np.load(key[0], mmap_mode="r"), self.data.dtype).reshape(-1)
        got = self.read(queue)
        if self.data.lanes == 3:
            got[3::4] = expected[3::4]
        if wrong := arrays.difference(self.data.name, got, expected, *key[1:]):
            return wrong
        self._passed = key, self._passed[1] if self._passed else self._allocate(self.size)
        cl.enqueue_copy(queue, self._passed[1], self.inner)
        return None

    def read(self, queue: cl.CommandQueue) -> NDArray[Any]:
        """The content now."""
        content = np.empty(self.data.length, self.data.dtype)
        cl.enqueue_copy(queue, content, self.inner)
        return content

    def stray_write(self, queue: cl.CommandQueue) -> str | None:
        """Where a kernel wrote outside the buffer, if it did."""
        name, length, now = self.data.name, self.data.length, np.empty_like(self._guard)
        for start, first, where in (
            (GUARD + self.size, length, "past the end"),
            (0, -len(now), "before the start"),
        ):
            cl.enqueue_copy(queue, now, self._whole, src_offset=start)
            if len(spoiled := np.flatnonzero(now != self._guard)):
                index = first + spoiled[0 if start else -1]
                return (
                    f"wrote {where} of {name}: to {name}[{index}], and it has {length:,} elements"
                )
        return None

    def _differs(self, queue: cl.CommandQueue, other: cl.Buffer) -> bool:
        (kernel, flag), answer = _comparer(), np.zeros(1, np.int32)
        cl.enqueue_copy(queue, flag, answer)
        kernel.set_args(self.inner, other, np.uint64(self.size), flag)
        group = min(64, opened().device.max_work_group_size)
        cl.enqueue_nd_range_kernel(
            queue, kernel, (-(-self.size // (16 * group)) * group,), (group,)
        )
        cl.enqueue_copy(queue, answer, flag)
        return bool(answer[0])

    @staticmethod
    def _allocate(size: int) -> cl.Buffer:
        return cl.Buffer(opened().context, cl.mem_flags.READ_WRITE, size)


_kept: dict[tuple[BufferArgument, bool], GuardedBuffer] = {}


def acquire(
    queue: cl.CommandQueue, wanted: Iterable[BufferArgument], seed: int
) -> dict[str, GuardedBuffer]:
    """Buffers with their first content. Those of the worker's previous case are used again."""
    keys = [(data, data.writable) for data in wanted]
    for key in _kept.keys() - keys:
        del _kept[key]
    for key in keys:
        if key in _kept:
            _kept[key].data = key[0]
            _kept[key].restore(queue)
        else:
            _kept[key] = GuardedBuffer(queue, key[0], seed)
    return {key[0].name: _kept[key] for key in keys}


@cache
def _comparer() -> tuple[cl.Kernel, cl.Buffer]:
    program = Build(Path(__file__).with_name("differs.cl")).load()
    return cl.Kernel(program, "differs"), cl.Buffer(opened().context, cl.mem_flags.READ_WRITE, 4)
