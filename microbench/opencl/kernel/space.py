"""The grid of a kernel job: its axes, the points that --where allows, and each point's sizes."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from microbench import InputError
from microbench.extension import Value, unknown
from microbench.extension.commands import Constraint, Grid, axes_of, numbers
from microbench.opencl.kernel.axes import DRIVER, NOT_ARITHMETIC, axis, in_expressions
from microbench.opencl.kernel.calls import KernelCall, calls_in
from microbench.opencl.kernel.expressions import Evaluator, Number, names_in, sides
from microbench.opencl.kernel.files import GENERATED
from microbench.opencl.kernel.spec import KernelSpec

Scope = dict[str, Number | str]
LOCAL_NAMES = ("local", "local_x", "local_y", "local_z")
_RESERVED = ("file", "kernel", "global", "device", *LOCAL_NAMES)
_LOCAL_NAME = re.compile(r"(?:\b|(?<=x))local(?:_[xyz])?(?:\b(?!:)|x)")  # An x may join two sides.
_AUTO = {
    1: "8,16,32,64,128,256,512,1024",
    2: "8x8,16x4,16x8,16x16,32x2,32x4,32x8,32x16,32x32,64x1,64x4,128x1,128x2,256x1",
    3: "4x4x4,8x4x2,8x8x4,8x8x8,16x4x4,16x8x2,32x2x2,32x4x2,32x8x1,64x2x2,128x1x1",
}
_MOST_IN_FULL = 1000
"""Configurations of a job. Building them takes a minute on a GPU's host, and five on two cores."""


@dataclass(frozen=True, slots=True)
class Sizes:
    """How one stage of a configuration is launched."""

    params: Mapping[str, Value]
    scope: Scope
    """What expressions can name."""
    size: tuple[int, ...]
    """The global size, padded if that was asked for."""
    items: int | None
    """The work items before padding, where the global size is one plain value."""
    local: tuple[int, ...] | None
    problem: str | None
    """Why it can't be launched."""


class Space:
    """Every combination of files, kernels, defines, scalar arguments and sizes."""

    def __init__(self, spec: KernelSpec, buffers: Mapping[str, str], files: Sequence[str]) -> None:
        self.spec, self.evaluate = spec, Evaluator()
        self.scalars = [name for name in spec.args if name not in buffers]
        self._check_names()
        self.axes: dict[str, list[Value]] = {"file": [*files]}
        if spec.kernel:
            self.axes["kernel"] = [*spec.kernel]
        self.axes |= {name: axis(f"-D {name}", given) for name, given in spec.defines.items()}
        self.axes |= {name: axis(f"--arg {name}", spec.args[name]) for name in self.scalars}
        self._calls = [call for text in spec.kernel or [""] for call in calls_in(text)]
        if spec.global_size is not None:
            self.axes["global"] = axis("--global", spec.global_size)
        elif not all(call.size for call in self._calls):
            raise InputError(
                "--global is required: the number of work items. In Python, global_size."
            )
        self._known = {*spec.defines, *self.scalars}
        self._shapes: dict[Value, tuple[str, ...]] = {}
        self._generated = [text for text in buffers.values() if GENERATED.match(text)]
        self._globals = [*self.axes.get("global", ()), *(c.size for c in self._calls if c.size)]
        sized = " ".join([*self._generated, *map(str, self._globals)])
        self._names_local = bool(_LOCAL_NAME.search(sized))
        self.needs_local = self._names_local or "local:" in sized
        """There is local memory, or a size that follows from the local size."""
        if self._names_local and spec.local is None and not any(c.local for c in self._calls):
            raise InputError("A size names `local`, which the driver would choose. Add --local.")
        if spec.local is not None:
            dimensions = min(3, len(self.shape(self._globals[0])))
            auto = isinstance(spec.local, str) and spec.local == "auto"
            self.axes["local"] = axis(
                "--local",
                _AUTO[dimensions] + f",{DRIVER}" * (not self.needs_local) if auto else spec.local,
            )
        tunable = (name for name in spec.defines if name not in spec.job_defines)
        self.variants = ("file", "kernel", "local", *tunable)

    def grid(self) -> Grid:
        """The axes, with --where and with what makes sizes launchable."""
        conditions = [
            self._constraint(names_in(text), partial(self._holds, text)) for text in self.spec.where
        ]
        sized = {"kernel", "global", "local", *self._names_in_sizes()}
        need = self._constraint(sized, lambda params: not self.problem(params))
        most = numbers.MAX_CASES if self.spec.exhaustive else _MOST_IN_FULL
        return Grid(axes_of(self.axes, self.spec.zipped), self.variants, conditions, [need], most)

    def shape(self, value: Value) -> tuple[str, ...]:
        """The expressions in a global or local size."""
        if value not in self._shapes:
            self._shapes[value] = sides(str(value), self._known | {*LOCAL_NAMES})
        return self._shapes[value]

    def used_names(self) -> set[str]:
        """The names that decide what is launched: those in sizes, lengths and arguments."""
        texts = [str(value) for name in self.scalars for value in self.axes[name]]
        texts += [*self._generated, *(text for call in self._calls for text in call.texts)]
        words = {word for text in texts for word in re.findall(r"[A-Za-z_]\w*", text)}
        halves = {half for word in words for half in word.split("x")}  # As in zeros:WxH.
        return words | halves | self._names_in_sizes()

    def problem(self, params: Mapping[str, Value]) -> str | None:
        """Why a configuration can't be launched, if it can't."""
        stages = (self.sizes(params, call) for call in self.calls(params))
        return next((each.problem for each in stages if each.problem), None)

    def calls(self, params: Mapping[str, Value]) -> tuple[KernelCall, ...]:
        """A configuration's stages."""
        return calls_in(params.get("kernel"))

    def check_conditions(self, params: Mapping[str, Value]) -> None:
        """Raise for a condition that can't be worked out here. The grid takes that as holding."""
        for text in self.spec.where:
            self._holds(text, params)

    def sizes(self, params: Mapping[str, Value], call: KernelCall) -> Sizes:
        """Those of one stage."""
        texts = {
            "global": call.size or params["global"],
            "local": call.local or params.get("local", DRIVER),
        }
        scope, local = self._scope(params, texts["local"])
        shape = self.shape(texts["global"])
        size = [self.evaluate.size(side, scope) for side in shape]
        if local and len(local) != len(size):
            raise InputError(
                f"--local {texts['local']} and --global {texts['global']} differ in their "
                "numbers of dimensions."
            )
        plain = not any(names_in(side) - set(self.scalars) for side in shape)
        whole = tuple(map(math.ceil, size))
        problem = self._problem(texts, size, local)
        if self.spec.pad and local and not problem:
            whole = tuple(
                int(-(-side // group) * group) for side, group in zip(size, local, strict=True)
            )
        items = math.prod(map(math.ceil, size)) if plain else None
        return Sizes(params, scope, whole, items, tuple(map(int, local)) or None, problem)

    def _check_names(self) -> None:
        spec = self.spec
        for name in (*spec.defines, *self.scalars):
            if not (name.isascii() and name.isidentifier()) or name in _RESERVED:
                raise InputError(f"{name!r} can't be the name of a define or an argument.")
        for name in self.scalars:
            if isinstance(text := spec.args[name], str) and re.search(r":|^(random|zeros)$", text):
                raise InputError(
                    f"--arg {name}={text}: write a buffer as random:LENGTH, zeros:LENGTH, "
                    "local:LENGTH or FILE.npy."
                )
        for name in spec.defines.keys() & spec.args.keys():
            raise InputError(f"{name} is both a define and an argument.")
        for name in set(spec.job_defines) - spec.defines.keys():
            raise unknown("define in --job-define", name, spec.defines)

    def _names_in_sizes(self) -> set[str]:
        groups = [*self.axes.get("local", ()), *(call.local for call in self._calls if call.local)]
        shapes = (self.shape(value) for value in (*self._globals, *groups) if value != DRIVER)
        return {name for shape in shapes for side in shape for name in names_in(side)}

    def _constraint(
        self, names: Iterable[str], test: Callable[[dict[str, Value]], bool]
    ) -> Constraint:
        """A test of some names, and of all those that their values depend on."""
        needed = set(names)
        if needed & {*LOCAL_NAMES}:
            shapes = (self.shape(v) for v in self.axes.get("local", ()) if v != DRIVER)
            needed |= {"local", *(n for shape in shapes for side in shape for n in names_in(side))}
        for name in reversed(self.scalars):  # Each may name those before it.
            for value in self.axes[name] if name in needed else ():
                needed |= set(re.findall(r"[A-Za-z_]\w*", str(value)))

        def holds(params: dict[str, Value]) -> bool:
            try:
                return test({name: params[name] for name in needed if name in params})
            except InputError:  # Another condition may rule it out. If none does, planning says so.
                return True

        return Constraint(needed, holds)

    def _holds(self, text: str, params: Mapping[str, Value]) -> bool:
        local = params.get("local", DRIVER) if names_in(text) & {*LOCAL_NAMES} else DRIVER
        return bool(self.evaluate.value(text, self._scope(params, local)[0]))

    def _scope(self, params: Mapping[str, Value], group: Value) -> tuple[Scope, list[Number]]:
        """What expressions can name, and the sides of the local size."""
        scope = {name: in_expressions(v) for name, v in params.items() if name in self._known}
        for name in self.scalars:
            if isinstance(text := scope.get(name), str) and not NOT_ARITHMETIC.fullmatch(text):
                scope[name] = self.evaluate.number(text, scope)
        shape = () if group == DRIVER else self.shape(group)
        local = [self.evaluate.size(side, scope) for side in shape]
        scope |= zip(LOCAL_NAMES, (math.prod(local), *local, 1, 1, 1), strict=False)
        return scope, local

    def _problem(
        self, texts: dict[str, Value], size: list[Number], local: list[Number]
    ) -> str | None:
        if self._names_local and not local and texts["local"] in self.axes.get("local", ()):
            return "a size names `local`, which is unknown where the driver chooses it"
        for name, values in [("local", local), ("global", [] if self.spec.pad else size)]:
            if any(side % 1 for side in values):
                if not any(map(names_in, self.shape(texts[name]))):
                    raise InputError(f"--{name} {texts[name]} is not a whole number.")
                return f"{name} size {texts[name]} is {_x(values)}, not a whole number"
        if not self.spec.pad and local and any(a % b for a, b in zip(size, local, strict=True)):
            return f"local size {_x(local)} does not divide global size {_x(size)}; see --pad"
        return None


def _x(shape: Iterable[Number]) -> str:
    return "x".join(f"{float(side):.10g}" if side % 1 else str(side) for side in shape)
