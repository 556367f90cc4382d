"""The base class of fixtures that use an OpenCL device."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count
from math import prod
from pathlib import Path
from typing import Any, ClassVar, cast

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray

from microbench.errors import CaseFailed
from microbench.fixture.base import Fixture
from microbench.fixture.loop import Sampler, Samples, sampler
from microbench.fixture.parameters import param
from microbench.opencl import caches, limits, queues
from microbench.opencl.build import Recipe
from microbench.opencl.current import opened
from microbench.opencl.sharing import shared_array
from microbench.opencl.stamps import Stamps, busy_time

_REFUSALS = (cl.status_code.INVALID_WORK_GROUP_SIZE, cl.status_code.OUT_OF_RESOURCES)


class OpenCLFixture(Fixture):
    """A fixture with a device, a context and a queue.

    `run` enqueues work on `self.queue` and returns its event or events. Host time runs from an
    empty queue until that work is complete. Device time comes from a second pass, during which
    `self.queue` is a profiling queue, so look the queue up in `run` and do not keep a copy.
    """

    cold: bool = param(False, help="Evict the device's caches before every iteration.")

    ranked_on: ClassVar[str] = "device"
    """Set it to "host" to measure dispatch. There is then no second pass."""

    device: cl.Device
    context: cl.Context
    queue: cl.CommandQueue

    _needs_device = True

    def build(
        self,
        file: str | Path,
        defines: Mapping[str, object] | None = None,
        *,
        include: Sequence[Path] = (),
        options: Sequence[str] = (),
    ) -> cl.Program:
        """Build a .cl file. A relative path starts at the folder of the code that calls this."""
        caller = Path(sys._getframe(1).f_code.co_filename)
        path = (caller.parent if caller.is_file() else Path()) / file
        if not path.is_file():
            raise CaseFailed(f"{path}: no such file")
        recipe = Recipe(path, defines or {}, [Path(folder) for folder in include], list(options))
        return self._load(recipe)

    def new_queue(self, *, profiling: bool = False, out_of_order: bool = False) -> cl.CommandQueue:
        """A further queue, which is drained and waited for like `self.queue`."""
        flags = cl.command_queue_properties
        properties = flags.PROFILING_ENABLE if profiling else 0
        if out_of_order:
            if not self.device.queue_properties & flags.OUT_OF_ORDER_EXEC_MODE_ENABLE:
                self.skip("the device has no out-of-order queues")
            properties |= flags.OUT_OF_ORDER_EXEC_MODE_ENABLE
        self._queues.append(cl.CommandQueue(self.context, self.device, cast(Any, properties)))
        return self._queues[-1]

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
        cl.enqueue_fill_buffer(self.queue, buffer, np.array([value]), 0, buffer.size)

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
        self._held.append(arguments)  # A kernel does not keep its buffers alive.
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
        elif size <= 2 * caches.cache_bound(self.device):
            self.note("The data may have stayed in cache, at least in part; --cold evicts it.")
        else:
            self.note("The data is too large to have stayed in cache.")

    def wait(self, events: Any) -> None:
        """Wait for what `run` enqueued. It is timed. Override it only to wait in another way."""
        self._drain()

    def stamps(self, event: cl.Event) -> Stamps:
        """A profiled event's stamps; all zero where the device's clock failed its check."""
        return Stamps.of(event) if opened().info.clock_is_sound else Stamps(0, 0, 0, 0)

    def _open(self) -> None:
        self.device, self.context = opened().device, opened().context
        self._queues: list[cl.CommandQueue] = []
        self._held: list[object] = []
        self._events: Any = None
        self.queue = self.new_queue()

    def _load(self, recipe: Recipe) -> cl.Program:
        self._remarks.builds.append(recipe.line)
        self._remarks.sources |= recipe.sources
        return recipe.load()

    def _may_batch(self) -> bool:
        return False

    def _samplers(self) -> Iterator[Sampler]:
        yield sampler(self._timed(), self._before(), self._own_metrics())
        self._drain()  # A fixture with its own `wait` may have left work behind.
        if isinstance(self._events, Iterator):
            raise CaseFailed("run returned an iterator, which may not have run; return a list")
        if self.ranked_on != "device" or not _as_list(self._events):
            return
        plain, self.queue = self.queue, self.new_queue(profiling=True)
        sample = sampler(self._timed(), self._before(), self._device_time)
        yield partial(_device_only, sample)
        self.queue = plain

    def _drain(self) -> None:
        for queue in self._queues:
            queue.finish()

    def _timed(self) -> Callable[[], None]:
        run, wait = self.run, self.wait

        def timed() -> None:
            self._events = events = run()
            wait(events)

        return timed

    def _before(self) -> Callable[[], None]:
        reset, calls = self._own("reset"), count()

        def before() -> None:
            if next(calls) < 2:  # After setup, and again after the first iteration.
                self._queues += {*queues.held_by(vars(self))} - {*self._queues}
            self._events = None  # Release them here, not inside the timed region.
            if reset:
                reset()
            if self.cold:
                caches.evict(self.queue)
            self._drain()

        return before

    def _device_time(self, host: int) -> dict[str, float]:
        try:
            return {"device": busy_time([self.stamps(e) for e in _as_list(self._events)], host)}
        except cl.Error:
            self._remarks.warnings[:] = [
                "No device time: run must look self.queue up each time it is called. For a "
                "pyopencl array, use array.with_queue(self.queue)."
            ]
            return {}


def _as_list(events: Any) -> list[cl.Event]:
    if isinstance(events, list | tuple):
        return [event for each in events for event in _as_list(each)]
    return [events] if isinstance(events, cl.Event) else []


def _device_only(sample: Sampler, count: int, batch: int) -> Samples:
    """Host time on a profiling queue includes the cost of profiling, so it is not kept."""
    return {name: row for name, row in sample(count, batch).items() if name == "device"}
