"""Binding what the user gave to a kernel's signature."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from microbench import InputError
from microbench.opencl.kernel.expressions import split_list
from microbench.opencl.kernel.launch import (
    BufferArgument,
    KernelParameter,
    LocalArgument,
    ScalarArgument,
)
from microbench.opencl.kernel.space import Point, Space

_DTYPES = {"half": "f2", "float": "f4", "double": "f8"}
for _name, _size in {"char": 1, "short": 2, "int": 4, "long": 8}.items():
    _DTYPES |= {_name: f"i{_size}", f"u{_name}": f"u{_size}"}
_TYPE = re.compile(rf"({'|'.join(_DTYPES)})(2|3|4|8|16)?")


def spelled(kernel: str, parameters: tuple[KernelParameter, ...]) -> str:
    """A signature as C."""
    return f"kernel void {kernel}({', '.join(map(str, parameters))})"


class Binder:
    """Turns a point's text and numbers into typed arguments."""

    def __init__(self, space: Space, buffers: Mapping[str, str]) -> None:
        self._space, self._buffers = space, buffers
        self.typed: set[str] = set()
        """The names in --type that have been needed."""
        self._headers: dict[str, tuple[np.dtype[Any], int]] = {}

    def bind(
        self, parameters: tuple[KernelParameter, ...], point: Point
    ) -> tuple[ScalarArgument | LocalArgument | BufferArgument, ...]:
        """The arguments of one launch, in order."""
        return tuple(self._bind(parameter, point) for parameter in parameters)

    def check_file(self, file: str, name: str, dtype: str, length: int | None = None) -> int:
        """The length of a .npy file, which must have this type and any length given."""
        if file not in self._headers:
            try:
                array = np.load(file, mmap_mode="r", allow_pickle=False)
                self._headers[file] = array.dtype.newbyteorder("="), array.size
            except (OSError, ValueError, EOFError, AttributeError):
                raise InputError(f"{file} is not a whole .npy file of numbers.") from None
        found, size = self._headers[file]
        what = f"The array for {name}" if Path(file).name.startswith("given-") else file
        if found != dtype:
            raise InputError(f"{what} holds {found}, but {name} needs {np.dtype(dtype)}.")
        if not size or size != (length or size):
            raise InputError(f"{what} holds {size:,} values, but {name} needs {length or 'some'}.")
        return size

    def _bind(
        self, parameter: KernelParameter, point: Point
    ) -> ScalarArgument | LocalArgument | BufferArgument:
        name, (dtype, lanes) = parameter.name, self._type(parameter, point)
        stored = 4 if lanes == 3 else lanes  # A vector of three takes the room of four.
        if not parameter.space:
            if name not in self._space.scalars:
                raise InputError(f"{name} needs a value: add --arg {name}=NUMBER.")
            return ScalarArgument(name, dtype, self._scalar(parameter, dtype, lanes, stored, point))

        forms = (
            "local:LENGTH"
            if parameter.space == "local"
            else "random:LENGTH, zeros:LENGTH or FILE.npy"
        )
        text = self._buffers.get(name)
        if text is None and point.items and parameter.space != "local" and name not in point.params:
            text = f"random:{point.items}"
        if text is None or text.startswith("local:") != (parameter.space == "local"):
            raise InputError(f"{name} is a {parameter.space} buffer: add --arg {name}={forms}.")
        traits = lanes, not parameter.const, parameter.space == "constant"
        if text.endswith(".npy"):
            length = self.check_file(text, name, dtype)
            if length % stored:
                raise InputError(
                    f"{name} has {length:,} values: not a whole number of {parameter.type}."
                )
            return BufferArgument(name, dtype, length, str(Path(text).resolve()), None, *traits)

        origin, count, *ends = text.split(":")
        if (elements := self._space.evaluate.size(count, point.scope)) % 1:
            if not self._space.spec.pad:
                raise InputError(
                    f"The length of {name}, {count}, is {float(elements):g}: not whole."
                )
            elements = math.ceil(elements)
        length = int(elements) * stored
        if origin == "local":
            return LocalArgument(name, length * np.dtype(dtype).itemsize)
        return BufferArgument(
            name, dtype, length, origin, self._span(text, ends, dtype, point), *traits
        )

    def _type(self, parameter: KernelParameter, point: Point) -> tuple[str, int]:
        types, text = self._space.spec.types, parameter.type
        if (
            not _built_in(text)
            and (key := parameter.name if parameter.name in types else text) in types
        ):
            self.typed.add(key)
            text = str(point.params.get(types[key], types[key]))  # It may name a define.
        if match := _built_in(text):
            return _DTYPES[match[1]], int(match[2] or 1)
        if parameter.type.startswith(("image", "sampler")):
            raise InputError(f"{parameter.name}: images and samplers need a fixture of your own.")
        key = parameter.name if " " in parameter.type else parameter.type
        raise InputError(
            f"The type {text} of {parameter.name} is not built in. Say what it stands for, as in "
            f"--type {key}=float, or =T (a define)."
        )

    def _scalar(
        self, parameter: KernelParameter, dtype: str, lanes: int, stored: int, point: Point
    ) -> bytes:
        given = point.scope[parameter.name]
        if isinstance(given, str) and given.startswith("("):
            values = [self._space.evaluate.number(p, point.scope) for p in split_list(given[1:-1])]
            if len(values) != lanes:
                raise InputError(
                    f"{parameter.name} is a {parameter.type}, but has {len(values)} values."
                )
            numbers: list[Any] = values
        else:
            numbers = [given] * lanes
        for number in numbers:
            if not _fits(number, dtype):
                shown = point.params[parameter.name]
                raise InputError(
                    f"{parameter.name}={shown} does not fit its type, {parameter.type}."
                )
        convert = float if dtype[0] == "f" else int
        return np.array([*map(convert, numbers), 0][:stored], dtype).tobytes()

    def _span(self, text: str, ends: list[str], dtype: str, point: Point) -> tuple[Any, Any] | None:
        if not ends:
            return None
        span = [self._space.evaluate.number(end, point.scope) for end in ends]
        whole = dtype[0] != "f"
        if not text.startswith("random:") or len(span) != 2 or span[0] >= span[1]:
            raise InputError(f"Write {text} as random:LENGTH:LOW:HIGH, with LOW below HIGH.")
        if not (_fits(span[0], dtype) and _fits(span[1] - whole, dtype)):
            raise InputError(f"The range in {text} does not fit {np.dtype(dtype)}.")
        return (span[0], span[1]) if whole else (float(span[0]), float(span[1]))


def _built_in(text: str) -> re.Match[str] | None:
    text = re.sub(r"^unsigned$", "uint", text).replace("unsigned ", "u").removeprefix("signed ")
    return _TYPE.fullmatch(text.removeprefix("atomic_"))


def _fits(number: int | Fraction | str, dtype: str) -> bool:
    if dtype[0] == "f":
        return isinstance(number, str) or -(most := float(np.finfo(dtype).max)) <= number <= most
    return isinstance(number, int) and np.iinfo(dtype).min <= number <= np.iinfo(dtype).max
