"""The grid of a kernel job: its axes, the points that --where allows, and each point's launch."""

import math
import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from microbench import InputError
from microbench.extension import Value, unknown
from microbench.extension.commands import axes_of, numbers
from microbench.opencl.kernel.axes import DRIVER, axis, in_expressions
from microbench.opencl.kernel.expressions import Evaluator, Number, names_in, sides
from microbench.opencl.kernel.inputs import kernel_files
from microbench.opencl.kernel.spec import KernelSpec

_RESERVED = ("file", "kernel", "global", "local", "device", "local_x", "local_y", "local_z")
_LOCAL_NAME = re.compile(r"(?:\b|(?<=x))local(?:_[xyz])?(?:\b(?!:)|x)")  # An x may join two sides.
_NOT_ARITHMETIC = re.compile(r"\(.*,.*\)|-?inf|nan")
_AUTO = {
    1: "8,16,32,64,128,256,512,1024",
    2: "8x8,16x4,16x8,16x16,32x2,32x4,32x8,32x16,32x32,64x1,64x4,128x1,128x2,256x1",
    3: "4x4x4,8x4x2,8x8x4,8x8x8,16x4x4,16x8x2,32x2x2,32x4x2,32x8x1,64x2x2,128x1x1",
}


@dataclass(frozen=True, slots=True)
class Point:
    """One configuration."""

    params: dict[str, Value]
    scope: dict[str, Number | str]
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

    def __init__(self, spec: KernelSpec, buffers: dict[str, str]) -> None:
        self.spec, self.evaluate = spec, Evaluator()
        self.scalars = [name for name in spec.args if name not in buffers]
        for name in (*spec.defines, *self.scalars):
            if not (name.isascii() and name.isidentifier()) or name in _RESERVED:
                raise InputError(f"{name!r} can't be the name of a define or an argument.")
        for name in self.scalars:
            if re.search(r":|\.np[a-z]$|^(random|zeros)$", str(spec.args[name])):
                raise InputError(
                    f"--arg {name}={spec.args[name]}: write a buffer as random:LENGTH, "
                    "zeros:LENGTH, local:LENGTH or FILE.npy."
                )
        for name in spec.defines.keys() & spec.args.keys():
            raise InputError(f"{name} is both a define and an argument.")
        for name in set(spec.job_defines) - spec.defines.keys():
            raise unknown("define in --job-define", name, spec.defines)

        self.axes: dict[str, list[Value]] = {"file": [*kernel_files(spec)]}
        if spec.kernel:
            self.axes["kernel"] = [*spec.kernel]
        self.axes |= {name: axis(f"-D {name}", given) for name, given in spec.defines.items()}
        self.axes |= {name: axis(f"--arg {name}", spec.args[name]) for name in self.scalars}
        self.axes["global"] = axis("--global", spec.global_size)
        self._known = {*spec.defines, *self.scalars}
        self._shapes: dict[Value, tuple[str, ...]] = {}
        lengths = [text for text in buffers.values() if not text.endswith(".npy")]
        sized = " ".join([*lengths, *map(str, self.axes["global"])])
        self._names_local = bool(_LOCAL_NAME.search(sized))
        self.needs_local = self._names_local or "local:" in sized
        """There is local memory, or a size that follows from the local size."""
        if self._names_local and spec.local is None:
            raise InputError("A size names `local`, which the driver would choose. Add --local.")
        if spec.local is not None:
            dimensions = min(3, len(self.shape(self.axes["global"][0])))
            auto = isinstance(spec.local, str) and spec.local == "auto"
            self.axes["local"] = axis(
                "--local",
                _AUTO[dimensions] + f",{DRIVER}" * (not self.needs_local) if auto else spec.local,
            )
        self._steps = axes_of(self.axes, spec.zipped)
        self._where = list(spec.where)

    def shape(self, value: Value) -> tuple[str, ...]:
        """The expressions in a global or local size."""
        if value not in self._shapes:
            self._shapes[value] = sides(str(value), self._known | {*_RESERVED[-3:], "local"})
        return self._shapes[value]

    def used_names(self) -> set[str]:
        """The names that the job's sizes and conditions use."""
        shapes = (*self.axes["global"], *(v for v in self.axes.get("local", ()) if v != DRIVER))
        texts = [side for value in shapes for side in self.shape(value)] + self._where
        texts += [str(text) for text in (self.spec.bytes, self.spec.operations) if text]
        texts += [str(value) for name in self.scalars for value in self.axes[name]]
        texts += [text for text in self.spec.args.values() if isinstance(text, str)]
        return {name for text in texts for name in re.findall(r"[A-Za-z_]\w*", text)}

    def points(self, seed: int) -> list[Point]:
        """The allowed points in declared order: all of them, or a seeded sample for a budget."""
        total = math.prod(map(len, self._steps))
        if self.spec.budget is None:
            if total > numbers.MAX_CASES:
                raise InputError(
                    f"The grid has {total:,} cases; the limit is {numbers.MAX_CASES:,}. "
                    "Add --budget N to measure a sample of it."
                )
            found = list(self._allowed(range(total)))
        else:
            if not 1 <= (budget := numbers.integer(self.spec.budget)) <= numbers.MAX_CASES:
                raise InputError(f"--budget must be between 1 and {numbers.MAX_CASES:,}.")
            runnable = (
                each for each in self._allowed(_shuffled(total, seed)) if not each[1].problem
            )
            found = sorted(islice(runnable, budget), key=lambda p: p[0])
        if not found:
            raise InputError(
                "No case of the grid is left: each is ruled out by --where or by its sizes."
            )
        return [point for _, point in found]

    def _allowed(self, indices: Iterable[int]) -> Iterator[tuple[int, Point]]:
        for index in indices:
            params, rest = dict.fromkeys(self.axes), index
            for steps in reversed(self._steps):
                rest, place = divmod(rest, len(steps))
                params |= steps[place]
            if point := self.point(params):
                yield index, point

    def point(self, params: dict[str, Value], filtered: bool = True) -> Point | None:
        """The launch that some parameter values give, unless --where rules them out."""
        scope = {name: in_expressions(params[name]) for name in (*self.spec.defines, *self.scalars)}
        for name in self.scalars:
            if isinstance(text := scope[name], str) and not _NOT_ARITHMETIC.fullmatch(text):
                scope[name] = self.evaluate.number(text, scope)
        conditions = self._where if filtered else []
        early = [text for text in conditions if not _LOCAL_NAME.search(text)]
        if not all(self.evaluate.value(text, scope) for text in early):
            return None
        local = None
        if params.get("local", DRIVER) != DRIVER:
            local = [self.evaluate.size(side, scope) for side in self.shape(params["local"])]
        sizes = (*(local or ()), 1, 1, 1)
        scope |= {"local": math.prod(sizes), **dict(zip(_RESERVED[-3:], sizes, strict=False))}
        if not all(self.evaluate.value(text, scope) for text in conditions if text not in early):
            return None

        shape = self.shape(params["global"])
        size = [self.evaluate.size(side, scope) for side in shape]
        if local and len(local) != len(size):
            raise InputError(
                f"--local {params['local']} and --global {params['global']} differ in their "
                "numbers of dimensions."
            )
        plain = not any(names_in(side) - set(self.scalars) for side in shape)
        whole = tuple(map(math.ceil, size))
        problem = self._problem(params, size, local)
        if self.spec.pad and local and not problem:
            whole = tuple(
                int(-(-side // group) * group) for side, group in zip(size, local, strict=True)
            )
        items = math.prod(map(math.ceil, size)) if plain else None
        return Point(
            params, scope, whole, items, tuple(map(int, local)) if local else None, problem
        )

    def _problem(
        self, params: dict[str, Value], size: list[Number], local: list[Number] | None
    ) -> str | None:
        if self._names_local and not local:
            return "a size names `local`, which is unknown where the driver chooses it"
        fractional = [("local", local or []), ("global", [] if self.spec.pad else size)]
        for name, values in fractional:
            if any(side % 1 for side in values):
                if not any(map(names_in, self.shape(params[name]))):
                    raise InputError(f"--{name} {params[name]} is not a whole number.")
                return f"{name} size {params[name]} is {_x(values)}, not a whole number"
        if not self.spec.pad and local and any(a % b for a, b in zip(size, local, strict=True)):
            return f"local size {_x(local)} does not divide global size {_x(size)}; see --pad"
        return None


def _shuffled(total: int, seed: int) -> Iterator[int]:
    """Distinct indices in a random order; from a huge grid, a bounded number of them."""
    rng, tries = random.Random(seed), 3 * numbers.MAX_CASES
    if total <= tries:
        return iter(rng.sample(range(total), total))
    return iter(dict.fromkeys(rng.randrange(total) for _ in range(tries)))


def _x(shape: Iterable[Number]) -> str:
    return "x".join(f"{float(side):.10g}" if side % 1 else str(side) for side in shape)
