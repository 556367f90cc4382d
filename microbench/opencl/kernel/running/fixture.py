"""The fixture that runs a user's kernel."""

import numpy as np
import pyopencl as cl

from microbench.extension import WrongOutput, enter_phase
from microbench.opencl import limits
from microbench.opencl.fixture import OpenCLFixture
from microbench.opencl.kernel.launch import BufferArgument, Launch, LocalArgument, ScalarArgument
from microbench.opencl.kernel.running import buffers
from microbench.opencl.kernel.running.signatures import build_of


class UserKernel(OpenCLFixture):
    """One configuration of `microbench kernel`."""

    iteration_name = "launch"
    shares_process = True
    payload: Launch

    def setup(self) -> None:
        launch = self.payload
        self.cold = launch.cold
        data = list(launch.data.values())
        self._check_limits(data)
        program = self._opencl.load(build_of(launch.source))
        self.buffers = buffers.acquire(self.queue, data, self.seed)
        values = map(self._value, launch.arguments)
        self.launch = self.launcher(program, launch.kernel, launch.size, launch.local, *values)
        self.declare_work(**launch.work)
        if "bytes" in launch.work:
            self.note_cache(sum(map(buffers.size_of, data)))

        enter_phase("run")
        self.launch().wait()
        self._check_guards()
        self.changing = [each for each in self.buffers.values() if each.changed(self.queue)]
        for name, file in (launch.capture or {}).items():
            np.save(file, self.buffers[name].read(self.queue))

    def _check_limits(self, data: list[BufferArgument]) -> None:
        launch = self.payload
        local_memory = sum(
            each.bytes for each in launch.arguments if isinstance(each, LocalArgument)
        )
        self.require_group(*launch.local or (1,) * len(launch.size), local_memory=local_memory)
        # Beside a buffer that can be written lie its first content and its expected content.
        spares = [buffers.size_of(each) for each in data if each.writable] * 2
        self.require_memory(*(buffers.size_of(each) + 2 * buffers.GUARD for each in data), *spares)
        for each in data:
            if each.constant:
                limits.check_constant_memory(self.device, buffers.size_of(each))

    def _value(self, argument: ScalarArgument | LocalArgument | BufferArgument) -> object:
        if isinstance(argument, ScalarArgument):
            return argument.data
        if isinstance(argument, LocalArgument):
            return cl.LocalMemory(argument.bytes)
        return self.buffers[argument.name].inner

    def reset(self) -> None:
        for buffer in self.changing:
            buffer.restore(self.queue)

    def run(self) -> cl.Event:
        return self.launch()

    def verify(self) -> None:
        self._check_guards()
        if not (check := self.payload.check):
            return
        unchecked = [
            each.data.name for each in self.changing if each.data.name not in check.expected
        ]
        if unchecked and not check.chosen:
            self._opencl.remarks.warn(
                "unverified-output",
                text=f"Unverified output: it also writes {', '.join(unchecked)}, which "
                f"{check.against} does not give. If that is scratch, name the real outputs with "
                "--output.",
            )
        for name in check.expected:
            if wrong := self.buffers[name].difference(self.queue, check):
                raise WrongOutput(f"{wrong}, against {check.against}\n{check.hint}".strip())

    def _check_guards(self) -> None:
        for buffer in self.buffers.values():
            if stray_write := buffer.stray_write(self.queue):
                raise WrongOutput(stray_write)
