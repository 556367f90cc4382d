"""The base class of fixtures that use an OpenCL device."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from math import prod
from pathlib import Path
from typing import Any, ClassVar, cast

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray

from microbench.extension import CaseFailed, DeviceFixture
from microbench.opencl import caches, limits
from microbench.opencl.build import Build
from microbench.opencl.current import opened
from microbench.opencl.sharing import shared_array
from microbench.opencl.stamps import Stamps
from microbench.opencl.work import Work

_LARGEST_FILL = 2**30
"""Bytes. NVIDIA's driver is reported to hang on one fill of 2 GiB or more."""
_REFUSALS = (cl.status_code.INVALID_WORK_GROUP_SIZE, cl.status_code.OUT_OF_RESOURCES)


class OpenCLFixture(DeviceFixture):
    """A fixture with a device, a context and a queue.

    `run` enqueues work on `self.queue` and returns its event or events. Host time runs from an
    empty queue until that work is complete. Device time comes from a second pass, during which
    `self.queue` is a profiling queue, so look the queue up in `run` and do not keep a copy.
    """

    runs_on: ClassVar[str] = "opencl"

    device: cl.Device
    context: cl.Context
    queue: cl.CommandQueue
    _opencl: Work

    def build(
        self,
        file: str | Path,
        defines: Mapping[str, object] | None = None,
        *,
        include: Sequence[Path] = (),
        options: Sequence[str] = (),
    ) -> cl.Program:
        """Build a .cl file. A relative path starts at the folder of the fixture's Python file."""
        path, folders = _source_file(type(self), file), [Path(folder) for folder in include]
        return self._opencl.load(Build([path], defines or {}, folders, list(options)))

    def new_queue(self, *, profiling: bool = False, out_of_order: bool = False) -> cl.CommandQueue:
        """A further queue, which is drained and waited for like `self.queue`."""
        flags = cl.command_queue_properties
        properties = flags.PROFILING_ENABLE if profiling else 0
        if out_of_order:
            if not self.device.queue_properties & flags.OUT_OF_ORDER_EXEC_MODE_ENABLE:
                self.skip("the device has no out-of-order queues")
            properties |= flags.OUT_OF_ORDER_EXEC_MODE_ENABLE
        self._opencl.queues.append(
            cl.CommandQueue(self.context, self.device, cast(Any, properties))
        )
        return self._opencl.queues[-1]

    def require_memory(self, *sizes: int) -> None:
        """Skip unless buffers of these sizes in bytes fit. Call it before making their data."""
        limits.check_memory(self.device, sizes)

    def require_group(self, *local: int, local_memory: int = 0) -> None:
        """Skip unless the device takes work-groups of this shape, with this many local bytes."""
        limits.check_group(self.device, local)
        limits.check_local_memory(self.device, local_memory)

    def buffer(self, content: NDArray[Any] | int) -> cl.Buffer:
        """A device buffer: a copy of an array, or a number of unset bytes. Skips if too large."""
        self.require_memory(content.nbytes if isinstance(content, np.ndarray) else content)
        if not isinstance(content, np.ndarray):
            return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, content)
        buffer = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, content.nbytes)
        cl.enqueue_copy(self.queue, buffer, np.ascontiguousarray(content))
        return buffer

    def fill(self, buffer: cl.Buffer, value: np.generic) -> None:
        """Enqueue setting every element of a buffer to a typed value, such as `np.uint32(0)`."""
        for start in range(0, buffer.size, _LARGEST_FILL):
            size = min(_LARGEST_FILL, buffer.size - start)
            cl.enqueue_fill_buffer(self.queue, buffer, np.array([value]), start, size)

    def read(self, buffer: cl.Buffer, dtype: DTypeLike) -> NDArray[Any]:
        """A buffer's content, as a flat array."""
        content = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
        cl.enqueue_copy(self.queue, content, buffer)
        return content

    def shared(self, key: object, make: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """A read-only array that `make` computes once for the whole run, not once a process.

        It suits large inputs and expected outputs. `key` must hold all that it depends on.
        """
        return shared_array(
            (sys.modules.get(type(self).__module__), type(self).__qualname__, key), make
        )

    def launcher(
        self,
        program: cl.Program,
        name: str,
        size: Sequence[int],
        local: Sequence[int] | None,
        *arguments: Any,
    ) -> Callable[[], cl.Event]:
        """A function that enqueues a kernel, with its arguments set once and its limits checked."""
        kernel = cl.Kernel(program, name)
        kernel.set_args(*arguments)
        local = local or limits.required_group(self.device, kernel)[: len(size)] or None
        limits.check_launch(self.device, kernel, size, local)
        self._opencl.held.append(arguments)
        whole, group = tuple(size), tuple(local) if local else None
        enqueue = cl.enqueue_nd_range_kernel

        def launch() -> cl.Event:
            try:
                return enqueue(self.queue, kernel, whole, group)
            except cl.Error as error:
                info = cl.kernel_work_group_info.WORK_GROUP_SIZE
                most = cast(int, kernel.get_work_group_info(info, self.device))
                asked = prod(group or ())
                if error.code in _REFUSALS and asked > most:
                    self.skip(f"needs a work-group of {asked} items; this kernel's limit is {most}")
                raise

        return launch

    def note_cache(self, size: int) -> None:
        """Say in the result whether a working set of this many bytes could have stayed in cache."""
        if self.cold:
            self.note("The caches were evicted before every iteration.")
        elif size <= 2 * caches.cache_bound(self.device):  # Up to there, a part stays in.
            self.note("The data may have stayed in cache, at least in part; --cold evicts it.")
        else:
            self.note("The data is too large to have stayed in cache.")

    def wait(self, events: Any) -> None:
        """Wait for what `run` enqueued. It is timed. Override it only to wait in another way."""
        self._opencl.wait_for_all(events)

    def stamps(self, event: cl.Event) -> Stamps:
        """A profiled event's stamps; all zero where the device's clock failed its check."""
        return Stamps.of(event) if opened().info.clock_is_sound else Stamps(0, 0, 0, 0)


def _source_file(cls: type, file: str | Path) -> Path:
    """The file beside the nearest class that has one. Classes that define `setup` come first."""
    owners = [each for each in cls.__mro__ if each not in OpenCLFixture.__mro__]
    places = [(owner, folder / file) for owner in owners for folder in _folders_of(owner)]
    found = [(owner, path) for owner, path in places if path.is_file()]
    if not found:
        raise CaseFailed(f"{places[0][1]}: no such file")
    nearest, *others = [path for owner, path in found if "setup" in vars(owner)] or [found[0][1]]
    for other in others:
        if not nearest.samefile(other):
            raise CaseFailed(f"{file} could be {nearest} or {other}: give build the whole path")
    return nearest


def _folders_of(cls: type) -> list[Path]:
    """Where a class's methods were written. One from a notebook has the working folder."""
    methods = (inspect.unwrap(each) for each in vars(cls).values() if inspect.isfunction(each))
    files = {Path(each.__code__.co_filename) for each in methods if inspect.isfunction(each)}
    return sorted(file.parent for file in files if file.is_file()) or [Path()] * bool(files)
