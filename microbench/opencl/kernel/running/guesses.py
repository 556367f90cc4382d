"""Finding out whether a kernel stays within buffers whose lengths were guessed.

Each such buffer is put in the middle of a far larger one, so that a stray access does no harm. If
an output then depends on what lies around it, the kernel read past it.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from microbench import InputError
from microbench.extension import WrongOutput
from microbench.opencl.fixture import OpenCLFixture
from microbench.opencl.kernel.launch import BufferArgument, Launch, ScalarArgument
from microbench.opencl.kernel.running import arrays, buffers

_BEFORE, _LEAST_AFTER, _MOST_AFTER = 2**20, 2**24, 2**29
"""Bytes."""
_STRIDES = 16
"""Whole-number arguments are often strides. The room after a buffer holds this many of them."""
_TILE = 65_521
"""Random values before they repeat: a prime, so that no stride meets the same one each time."""
_Outputs = dict[str, NDArray[Any]]


class _Surrounded:
    def __init__(self, fixture: OpenCLFixture, data: BufferArgument, reach: int) -> None:
        self.data, self._fixture = data, fixture
        wanted = max(_LEAST_AFTER, _STRIDES * max(data.length, reach) * data.dtype.itemsize)
        room = fixture.device.max_mem_alloc_size - data.bytes - _BEFORE
        if (after := min(wanted, _MOST_AFTER, room) // 8 * 8) < _BEFORE:
            raise InputError(
                _ask_for(data, "There is no room to check that the kernel stays within")
            )
        self._whole = buffers.allocate(_BEFORE + data.bytes + after)
        self.inner = self._whole.get_sub_region(_BEFORE, data.bytes)
        # Ordinary data first. Then what changes a sum, a least, a greatest or a difference, yet
        # does no harm as an index.
        most = 10_000 if data.dtype.kind == "f" else min(4000, np.iinfo(data.dtype).max)
        others = (
            [(-most,), (most,), (-most, most), (np.nan,)]
            if data.dtype.kind == "f"
            else [(0,), (most,), (0, most)]
        )
        self.fillings: list[tuple[float, ...]] = [(), *others]
        """Each is one value, or the range of random ones."""
        self.surround(())

    def surround(self, filling: tuple[float, ...]) -> None:
        dtype = self.data.dtype
        tile = (
            np.array(filling, dtype)
            if len(filling) == 1
            else arrays.random("surroundings", 0, dtype, _TILE, filling)
        )
        count = self._whole.size // dtype.itemsize
        self._around = np.tile(tile, -(-count // len(tile)))[:count]
        cl.enqueue_copy(self._fixture.queue, self._whole, self._around)

    def load(self, seed: int) -> None:
        cl.enqueue_copy(self._fixture.queue, self.inner, arrays.content(self.data, seed))

    def check_writes(self) -> None:
        size = self.data.dtype.itemsize
        now, start = self._fixture.read(self._whole, f"u{size}"), _BEFORE // size
        spoiled = now != self._around.view(f"u{size}")
        spoiled[start : start + self.data.length] = False
        if spoiled.any():
            reason = buffers.stray_words(self.data, int(spoiled.argmax()) - start)
            raise WrongOutput(f"{reason}\n{_ask_for(self.data, 'No length was given for')}")


def check_guesses(
    fixture: OpenCLFixture,
    launch: Launch,
    memory: Mapping[str, buffers.Memory],
    run: Callable[[Mapping[str, cl.MemoryObject]], object],
    seed: int,
) -> str | None:
    """Raise if the kernel strays. Returns a complaint if that could not be found out."""
    queue, reach = fixture.queue, _largest_integer(launch)
    doubted = {
        n: _Surrounded(fixture, data, reach) for n, data in launch.data.items() if data.doubted
    }
    objects = {name: doubted.get(name, each).inner for name, each in memory.items()}
    writable = [data for data in launch.data.values() if data.writable]

    def outputs(altered: _Surrounded | None = None) -> _Outputs:
        for name, each in memory.items():
            each.restore(queue)
            if name in doubted and doubted[name] is not altered:
                doubted[name].load(seed)
        run(objects)
        return {
            data.name: buffers.download(queue, objects[data.name], data)
            if data.doubted
            else memory[data.name].read(queue)
            for data in writable
        }

    def as_usual(altered: _Surrounded | None = None) -> bool:
        """A small difference counts if it comes again. Atomic sums vary by themselves."""
        now = outputs(altered)
        others = [data for data in writable if not (altered and data is altered.data)]
        if any(arrays.difference(data, now[data.name], usual[data.name]) for data in others):
            return False
        return _same(others, now, usual) or not (repeats and _same(others, now, outputs(altered)))

    usual, complaint = outputs(), None
    repeats = _same(writable, usual, outputs())
    for name, each in doubted.items():
        if each.data.writable:
            each.check_writes()
        for filling in each.fillings[1:]:
            each.surround(filling)
            if not as_usual():
                raise InputError(_ask_for(each.data, "The output depends on memory outside"))
        # If what is inside shows in no output, then neither would a read outside.
        first = {name: arrays.content(each.data, seed)}
        if (name not in usual or _same([each.data], usual, first)) and not _shows(each, as_usual):
            complaint = _ask_for(each.data, "No output shows whether the kernel stays within")
        each.surround(())
    for each_memory in memory.values():
        each_memory.restore(queue)
    return complaint


def _same(which: list[BufferArgument], first: _Outputs, second: _Outputs) -> bool:
    return all(first[data.name].tobytes() == second[data.name].tobytes() for data in which)


def _shows(buffer: _Surrounded, as_usual: Callable[[_Surrounded], bool]) -> bool:
    """Whether some output changes once a buffer itself is filled like its surroundings."""
    for filling in buffer.fillings[:2]:
        buffer.surround(filling)
        if not as_usual(buffer):
            return True
    return False


def _largest_integer(launch: Launch) -> int:
    scalars = (each for each in launch.arguments if isinstance(each, ScalarArgument))
    whole = (
        np.frombuffer(s.data, s.element.dtype) for s in scalars if s.element.dtype.kind in "iu"
    )
    return max((int(values.max()) for values in whole), default=0)


def _ask_for(data: BufferArgument, finding: str) -> str:
    name, count = data.name, data.length // (4 if data.lanes == 3 else data.lanes)
    return (
        f"{finding} {name}, whose length was guessed as {count:,}, one for each work item. "
        f"Give it: --arg {name}=random:LENGTH."
    )
