"""One fixture's work on the open device: waiting for it, checking it and timing it there."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pyopencl as cl

from microbench.extension import CaseFailed, DeviceWork, NoDeviceTime, Remarks
from microbench.opencl import caches
from microbench.opencl.build import Build
from microbench.opencl.current import opened
from microbench.opencl.stamps import busy_time

if TYPE_CHECKING:
    from microbench.opencl.fixture import OpenCLFixture


class Stages(dict[str, cl.Event]):
    """A pipeline's events by name. Each is timed, and the whole with the gaps between them."""


class Work(DeviceWork):
    """Gives a fixture its device, context and queue."""

    def __init__(self, fixture: "OpenCLFixture", remarks: Remarks) -> None:
        self.remarks, self._fixture = remarks, fixture
        self.queues: list[cl.CommandQueue] = []
        self.held: list[object] = []
        """Kernels' arguments, since a kernel does not keep its buffers alive."""
        self._waits_on_events = False
        # After setup, and again after the first iteration. Sharing a process rules out the need.
        self._searches_left = 0 if vars(type(fixture)).get("shares_process") else 2
        fixture._opencl, fixture.device, fixture.context = self, opened().device, opened().context
        fixture.queue = fixture.new_queue()
        vars(self)["finish"] = fixture.wait  # It is timed, so no call stands in between.

    def load(self, build: Build) -> cl.Program:
        """A program, which the result then lists with its sources."""
        self.remarks.builds.append(build.line)
        self.remarks.sources |= build.sources
        return build.load()

    def wait_for_all(self, returned: Any) -> None:
        """Wait for every queue."""
        for queue in self.queues:
            queue.finish()
        if self._waits_on_events:
            for event in _events_in(returned):
                event.wait()

    def drain(self) -> None:
        if self._searches_left:
            self._searches_left -= 1
            self.queues += _all_queues() - {*self.queues}
        self.wait_for_all(None)

    def check(self, returned: Any) -> None:
        for event in _events_in(returned):
            if (status := event.command_execution_status) < 0:  # clFinish does not report this.
                raise CaseFailed(f"a command failed on the device: its event has status {status}")
            self._waits_on_events |= status > 0 or event.command_queue not in self.queues

    def evict(self) -> None:
        caches.evict(self._fixture.queue)

    @contextmanager
    def profiling(self, returned: Any) -> Iterator[None]:
        if not _events_in(returned):
            raise NoDeviceTime
        fixture, plain = self._fixture, self._fixture.queue
        fixture.queue = fixture.new_queue(profiling=True)
        try:
            yield
        finally:
            fixture.queue = plain

    def device_time(self, returned: Any, host: int) -> float:
        try:
            stamps = [self._fixture.stamps(each) for each in _events_in(returned)]
        except cl.Error:
            raise NoDeviceTime(
                "run must look self.queue up each time it is called. For a pyopencl array, use "
                "array.with_queue(self.queue)"
            ) from None
        busy = busy_time(stamps, host)
        if isinstance(returned, Stages) and busy > 0:
            return max(each.end for each in stamps) - min(each.start for each in stamps)
        return busy

    def device_parts(self, returned: Any, host: int) -> Mapping[str, float]:
        stages = returned if isinstance(returned, Stages) else {}
        return {name: self.device_time(event, host) for name, event in stages.items()}


def _all_queues() -> set[cl.CommandQueue]:
    """Those of the whole process, whoever made them. OpenCL has no call that lists them."""
    return {each for each in gc.get_objects() if issubclass(type(each), cl.CommandQueue)}


def _events_in(returned: Any) -> list[cl.Event]:
    if isinstance(returned, Stages):
        return list(returned.values())
    if isinstance(returned, list | tuple):
        return [event for each in returned for event in _events_in(each)]
    return [returned] if isinstance(returned, cl.Event) else []
