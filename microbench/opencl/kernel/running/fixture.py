"""The fixture that runs a user's kernel."""

from collections.abc import Callable, Mapping

import numpy as np
import pyopencl as cl

from microbench import InputError
from microbench.extension import Remarks, WrongOutput, enter_phase
from microbench.opencl import limits
from microbench.opencl.fixture import OpenCLFixture
from microbench.opencl.kernel.launch import (
    Argument,
    Captured,
    Launch,
    LocalArgument,
    SamplerArgument,
    ScalarArgument,
)
from microbench.opencl.kernel.running import buffers, python
from microbench.opencl.kernel.running.guesses import check_guesses
from microbench.opencl.kernel.running.signatures import build_of, driver_names
from microbench.opencl.work import Stages, Work


class UserKernel(OpenCLFixture):
    """One configuration of `microbench kernel`."""

    iteration_name = "launch"
    shares_process = True
    payload: Launch

    def setup(self) -> None:
        launch = self.payload
        self.cold, self._names = launch.cold, launch.stage_names
        self.prepare(self.seed, self._first_visit)
        self.declare_work(**launch.work)
        if "bytes" in launch.work:
            self.note_cache(sum(each.bytes for each in launch.data.values()))
        self.run_once(self.stages)
        self.check_guards()
        self.changing = [each for each in self.buffers.values() if each.changed(self.queue)]

    def prepare(self, seed: int, first: bool) -> None:
        """Make the buffers and the launchers. The first time, also test any guessed lengths."""
        launch = self.payload
        self._check_limits()
        self._program = self._opencl.load(build_of(launch.source))
        self.buffers = buffers.acquire(self.queue, launch.data.values(), seed)
        self.stages = self._launchers({name: each.inner for name, each in self.buffers.items()})
        enter_phase("run")
        self._doubt = None
        if first and any(each.doubted for each in launch.data.values()):
            self._doubt = check_guesses(
                self, launch, self.buffers, lambda m: self.run_once(self._launchers(m)), seed
            )

    def run_once(self, stages: list[Callable[[], cl.Event]]) -> None:
        """Launch some stages, and wait for each."""
        for stage in stages:
            stage().wait()

    def reset(self) -> None:
        for buffer in self.changing:
            buffer.restore(self.queue)

    def run(self) -> cl.Event | Stages:
        if len(self.stages) == 1:
            return self.stages[0]()
        return Stages(zip(self._names, [stage() for stage in self.stages], strict=True))

    def verify(self) -> None:
        self.check_guards()
        if (check := self.payload.check) and check.function:
            outputs = {each.data.name: each.read(self.queue) for each in self.changing}
            python.check(check.function, self.payload, outputs, self.seed)
        elif check:
            known = check.expected.keys() | self.payload.passed_on
            unchecked = [each.data.name for each in self.changing if each.data.name not in known]
            if unchecked and not check.chosen:
                self._opencl.remarks.warn(
                    "unverified-output",
                    text=f"Unverified output: it also writes {', '.join(unchecked)}, which "
                    f"{check.against} does not give. If that is scratch, name the real outputs "
                    "with --output.",
                )
            for name in check.expected:
                if wrong := self.buffers[name].difference(self.queue, check):
                    raise WrongOutput(f"{wrong}, against {check.against}\n{check.hint}".strip())
        if self._doubt:  # Only now, since a wrong output is the better reason.
            raise InputError(self._doubt)

    def check_guards(self) -> None:
        """Raise if a kernel has written just outside a buffer."""
        for buffer in self.buffers.values():
            if stray_write := buffer.stray_write(self.queue):
                raise WrongOutput(stray_write)

    def _check_limits(self) -> None:
        data = self.payload.data.values()
        for stage in self.payload.stages:
            room = sum(each.bytes for each in stage.arguments if isinstance(each, LocalArgument))
            self.require_group(*stage.local or (1,) * len(stage.size), local_memory=room)
        # Beside a buffer that can be written lie its first content and its expected content.
        spares = [each.bytes for each in data if each.writable] * 2
        self.require_memory(*(each.bytes + 2 * buffers.GUARD for each in data), *spares)
        for each in data:
            if each.constant:
                limits.check_constant_memory(self.device, each.bytes)

    def _launchers(self, memory: Mapping[str, cl.MemoryObject]) -> list[Callable[[], cl.Event]]:
        def value(argument: Argument) -> object:
            if isinstance(argument, ScalarArgument):
                return argument.data
            if isinstance(argument, LocalArgument):
                return cl.LocalMemory(argument.bytes)
            if isinstance(argument, SamplerArgument):
                addressing = getattr(cl.addressing_mode, argument.addressing)
                blend = getattr(cl.filter_mode, argument.filter)
                return cl.Sampler(self.context, argument.normalized, addressing, blend)
            return memory[argument.name]

        program, names = self._program, driver_names(self._program)
        return [
            self.launcher(
                program, names[each.kernel], each.size, each.local, *map(value, each.arguments)
            )
            for each in self.payload.stages
        ]


def capture(launch: Launch, files: dict[str, str], chosen: bool, seed: int) -> Captured:
    """Run a launch once, and save those of some buffers that it changes to their files.

    Buffers that a stage only leaves for a later one are left out, unless the user has `chosen`.
    """
    enter_phase("setup")
    kernel = UserKernel()
    kernel.payload, work = launch, Work(kernel, Remarks())
    try:
        kernel.prepare(seed, first=True)
        memory, queue = {name: kernel.buffers[name] for name in files}, kernel.queue
        passed_on: set[str] = set()
        for stage, run in zip(launch.stages, kernel.stages, strict=True):
            taken = {each.name for each in stage.arguments} & launch.passed_on & files.keys()
            before = {n: memory[n].read(queue).tobytes() for n in taken if memory[n].changed(queue)}
            kernel.run_once([run])
            passed_on -= taken
            passed_on |= {n for n, old in before.items() if memory[n].read(queue).tobytes() == old}
        kernel.check_guards()
        changed = {name for name, each in memory.items() if each.changed(queue)}
        left_out = set() if chosen or changed <= passed_on else passed_on
        outputs = {name: memory[name].read(queue) for name in changed - left_out}
    finally:
        work.drain()
        buffers.release()
    for name, values in outputs.items():
        np.save(files[name], values)
    return Captured(
        {n: file if n in changed else None for n, file in files.items() if n not in left_out},
        all(each.dtype.kind == "f" and np.isnan(each).all() for each in outputs.values()),
    )
