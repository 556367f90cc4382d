"""`len(x)`, `width(x)`, `height(x)` and `depth(x)`, which are replaced before parsing."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from microbench import InputError, Options
from microbench.extension import unknown
from microbench.extension.commands import Failure, SearchSpace
from microbench.opencl.kernel.arguments import Binder, Slot
from microbench.opencl.kernel.building import TARGET, Builder
from microbench.opencl.kernel.casting import Converter
from microbench.opencl.kernel.expressions import sides
from microbench.opencl.kernel.files import DataFile
from microbench.opencl.kernel.launches import Launcher
from microbench.opencl.kernel.space import LOCAL_NAMES, Space
from microbench.opencl.kernel.spec import KernelSpec
from microbench.opencl.sources import Part

T = TypeVar("T")
_MEASURE = re.compile(r"(len|width|height|depth)\(\s*(\w+)\s*\)")
_WITH_EXPRESSIONS = (
    *("global_size", "local", "defines", "args", "where", "kernel", "bytes", "operations"),
    *("reference_global", "reference_kernel"),
)
_SIDES = ("width", "height", "depth")
_MOST_BUILDS = 8
"""Configurations to try in search of one that builds and takes the argument."""
_STAND_IN = "1048576"
"""For a length that is not known yet. It lets most sizes work out."""


@dataclass
class Measurer:
    """A file's length counts elements of the pointer's type, so finding it takes a build."""

    spec: KernelSpec
    buffers: Mapping[str, str]
    programs: Mapping[str, tuple[Part, ...]]
    converter: Converter
    builder: Builder
    options: Options
    lengths: dict[str, int] = field(default_factory=dict)
    """Those that were found for files."""

    def resolved(self, stand_in: bool = False) -> tuple[KernelSpec, dict[str, str]]:
        """The job and its buffers, with each call replaced."""

        def rewrite(value: Any) -> Any:
            if isinstance(value, str) and not DataFile.of(value):
                return _MEASURE.sub(_STAND_IN, value) if stand_in else self._replaced(value, set())
            if isinstance(value, Mapping):
                return {name: rewrite(each) for name, each in value.items()}
            return type(value)(map(rewrite, value)) if type(value) in (list, tuple) else value

        given = self.spec.given()
        given["where"] = [t for t in self.spec.where if not (stand_in and _MEASURE.search(t))]
        changed = {name: rewrite(given[name]) for name in _WITH_EXPRESSIONS if name in given}
        return KernelSpec(**given | changed), rewrite(self.buffers)

    def _replaced(self, text: str, inside: set[str]) -> str:
        return _MEASURE.sub(lambda found: self._measure(found[1], found[2], inside), text)

    def _measure(self, function: str, name: str, inside: set[str]) -> str:
        if name not in self.buffers or name in inside:
            raise InputError(
                f"In {function}({name}): {unknown('buffer', name, self.buffers.keys() - inside)}"
            )
        if file := DataFile.of(text := self.buffers[name]):
            return str(self._of_file(function, name, file))
        if text.startswith("sampler"):
            raise InputError(f"{name} is a sampler, and has no {function}.")
        names = {*self.spec.defines, *self.spec.args, *LOCAL_NAMES}
        shape = sides(self._replaced(text.split(":")[1], {*inside, name}), names)[::-1]
        parts = shape if function == "len" else [_side(function, name, shape)]
        return parts[0] if len(parts) == 1 and parts[0].isdecimal() else f"(({')*('.join(parts)}))"

    def _of_file(self, function: str, name: str, file: DataFile) -> int:
        slot, binder = self._slot(name), self._launcher.binder
        if slot.parameter.space == "image":
            shape = file.read(name, None).shape[: int(slot.parameter.type[5])]
        elif function == "len":
            element = binder.element(slot)
            found = self.converter.convert(file, name, element, name in self.spec.cast)
            self.lengths[name] = found.size // element.stored
            return self.lengths[name]
        else:
            array = file.read(name, element := binder.element(slot))
            lanes = (
                array.ndim > 1
                and element.lanes > 1
                and array.shape[-1] in (element.lanes, element.stored)
            )
            shape = array.shape[:2] if file.is_picture else array.shape[: array.ndim - lanes]
        return int(math.prod(shape) if function == "len" else _side(function, name, shape))

    @cached_property
    def _launcher(self) -> Launcher:
        spec, buffers = self.resolved(stand_in=True)
        space = Space(spec, buffers, list(self.programs))
        return Launcher(Binder(space, buffers, self.converter), self.programs)

    def _slot(self, name: str) -> Slot:
        """A parameter that takes an argument."""
        launcher, workspace = self._launcher, self.builder.workspace
        host, grid = workspace.hosts(self.options, "opencl", TARGET)[0], launcher.space.grid()
        space, reason = SearchSpace(grid.axes, grid.conditions), "no kernel takes it."
        for params in map(space.values, space.sample(np.random.default_rng(0), _MOST_BUILDS)):
            built = next(self.builder.build(host, [launcher.source(params)], workspace.progress))
            if isinstance(built, Failure):
                reason = built.reason
                continue
            calls = (c for c in launcher.space.calls(params) if c.kernel in (None, *built.kernels))
            for call in calls:
                for slot in launcher.slots(built, params, call)[1]:
                    if slot.given == name:
                        return slot
        raise InputError(f"The length of {name} depends on its type, which is not known: {reason}")


def _side(function: str, name: str, shape: tuple[T, ...]) -> T:
    """Of a shape that has its width last."""
    if (place := _SIDES.index(function)) >= len(shape):
        raise InputError(f"{name} has no {function}: its shape is {shape}.")
    return shape[-1 - place]
