"""From a configuration and its built program to what a worker launches."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from microbench import InputError
from microbench.extension import Value, unknown
from microbench.extension.commands import Host
from microbench.opencl.kernel.arguments import Binder, Slot, spelled
from microbench.opencl.kernel.calls import KernelCall
from microbench.opencl.kernel.launch import (
    BufferArgument,
    Built,
    Launch,
    LocalArgument,
    Source,
    Stage,
)
from microbench.opencl.kernel.spec import compiler_words
from microbench.opencl.sources import Part, folder_of

Params = Mapping[str, Value]
_MOST_SIGNATURES = 5


class NoSuchKernel(InputError):
    """A program lacks the kernel that was named."""


@dataclass
class Launcher:
    """Makes the launches of one job."""

    binder: Binder
    programs: Mapping[str, tuple[Part, ...]]
    _signatures: dict[str, None] = field(default_factory=dict)
    _taken: set[str] = field(default_factory=set)
    """The names that some kernel has been given."""
    _codes: dict[object, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.space, self.spec = self.binder.space, self.binder.space.spec
        self._words, self.used_names = compiler_words(self.spec), self.space.used_names()

    def source(self, params: Params, parts: tuple[Part, ...] = ()) -> Source:
        """What to build: the configuration's own program, or other parts with its defines."""
        defines = self._words.defines | {name: params[name] for name in self.spec.defines}
        parts = parts or self.programs[str(params["file"])]
        return Source(parts, tuple(defines.items()), self._words.folders, self._words.others)

    def code(self, source: Source) -> str:
        """A source's text. Only a define that names a header can change it."""
        key = source.parts, *(v for _, v in source.defines if str(v).startswith(('"', "<")))
        if key not in self._codes:
            self._codes[key] = source.code()
        return self._codes[key]

    def slots(self, built: Built, params: Params, call: KernelCall) -> tuple[str, list[Slot]]:
        """The name of a stage's kernel, and its parameters."""
        kernel = _pick(built, call.kernel)
        parameters, sizes = built.kernels[kernel], self.space.sizes(params, call)
        self._signatures[signature := spelled(kernel, parameters)] = None
        try:
            pairs = zip(parameters, call.given_to(parameters), strict=True)
        except InputError as error:
            raise InputError(f"In the call of {kernel}: {error}\n  {signature}") from None
        return kernel, [Slot(*pair, sizes, kernel, self.code(built.source)) for pair in pairs]

    def launch(
        self,
        built: Built,
        params: Params,
        calls: tuple[KernelCall, ...],
        data: Mapping[str, BufferArgument] | None = None,
    ) -> Launch:
        """A launch, on the buffers in `data` where it names them. It reports all that is amiss."""
        buffers, stages, problems, signatures = dict(data or {}), [], [], []
        for call in calls:
            kernel, slots = self.slots(built, params, call)
            signatures.append(spelled(kernel, built.kernels[kernel]))
            self._taken |= {slot.given for slot in slots}
            arguments = []
            for slot in slots:
                try:
                    arguments.append(argument := self.binder.bind(slot, buffers))
                except InputError as error:
                    problems.append(str(error))
                    continue
                if isinstance(argument, BufferArgument):
                    buffers[argument.name] = argument
            sizes = self.space.sizes(params, call)
            local = sizes.local or built.required[kernel][: len(sizes.size)] or None
            stages.append(Stage(kernel, sizes.size, local, tuple(arguments)))
        if problems:
            problems += [f"{name} is not in the signature." for name in self._strays()]
            lines = [*dict.fromkeys(problems), *(f"  {each}" for each in dict.fromkeys(signatures))]
            raise InputError("\n".join(lines))
        # A later stage may have shown a buffer to be writable.
        stages = [
            replace(
                stage,
                arguments=tuple(
                    buffers[a.name] if isinstance(a, BufferArgument) else a for a in stage.arguments
                ),
            )
            for stage in stages
        ]
        scope = self.space.sizes(params, calls[0]).scope
        amounts = {"bytes": self.spec.bytes, "operations": self.spec.operations}
        work = {
            name: float(self.space.evaluate.size(str(text), scope))
            for name, text in amounts.items()
            if text is not None
        }
        return Launch(built.source, tuple(stages), work, self.spec.cold)

    def check_names(self) -> None:
        """Refuse an argument or a type that no kernel so far has had a use for."""
        problems = [
            f"--type {name}: no argument has that name or type."
            for name in self.spec.types.keys() - self.binder.typed
        ]
        problems += [
            f"--cast {name}: no argument with data has that name."
            for name in self.spec.cast
            if name not in self.binder.buffers
        ]
        problems += [str(unknown("argument", name, self._taken)) for name in self._strays()]
        if problems and self._signatures:
            signatures = (f"  {each}" for each in list(self._signatures)[:_MOST_SIGNATURES])
            raise InputError("\n".join([*problems, *signatures]))

    def recipe(self, launch: Launch, params: Params, host: Host) -> dict[str, Any]:
        """All that a program needs in order to build and launch it as it was measured."""
        source = launch.source
        own = [str(folder_of(part)) for part in source.parts if "include" in self.code(source)]
        # Drivers and bindings differ in how they take quotes and spaces in an option.
        awkward = {n: v for n, v in source.defines if re.search(r"""[\s"'\\]""", f"{n}{v}")}
        words = [f"-D{name}={value}" for name, value in source.defines if name not in awkward]
        words += [
            *(f"-I{each}" for each in dict.fromkeys([*own, *source.include])),
            *source.options,
        ]
        words += shlex.split(
            {**os.environ, **dict(host.interpreter.env)}.get("PYOPENCL_BUILD_OPTIONS", "")
        )
        job = (*self.space.scalars, *self.spec.job_defines, "global")
        return {
            "device": host.device and host.device.name,
            "files": list(map(str, source.parts)),
            "job": {name: params[name] for name in job if name in params},
            "defines": dict(source.defines),
            "preamble": "".join(f"#define {name} {value}\n" for name, value in awkward.items()),
            "build_options": " ".join(f'"{word}"' if " " in word else word for word in words),
            "launches": [
                {
                    "kernel": stage.kernel,
                    "global_size": list(stage.size),
                    "local_size": stage.local and list(stage.local),
                    "local_bytes": [
                        a.bytes for a in stage.arguments if isinstance(a, LocalArgument)
                    ],
                }
                for stage in launch.stages
            ],
        }

    def _strays(self) -> Iterator[str]:
        """The given arguments that no kernel takes and no expression uses."""
        spec = self.spec
        rest = " ".join(
            map(
                str,
                [
                    *spec.where,
                    spec.bytes,
                    spec.operations,
                    spec.reference_global,
                    spec.reference_kernel,
                ],
            )
        )
        used = (self.used_names | set(re.findall(r"\w+", rest))) & {*self.space.scalars}
        return (name for name in spec.args if name not in self._taken | used)


def _pick(built: Built, wanted: str | None) -> str:
    kernels, file = built.kernels, built.source.parts[-1]
    if wanted is not None:
        if wanted not in kernels:
            raise NoSuchKernel(str(unknown(f"kernel in {file}", wanted, kernels)))
        return wanted
    if not kernels:
        raise InputError(f"{file} holds no kernel.")
    if len(kernels) > 1:
        raise InputError(f"{file} has several kernels; pick with --kernel: {', '.join(kernels)}.")
    return next(iter(kernels))
