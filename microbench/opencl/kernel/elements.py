"""The types of OpenCL C, as numpy sees them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

SCALARS = {"double": "f8", "float": "f4", "half": "f2"}
for _name, _size in {"char": 1, "short": 2, "int": 4, "long": 8}.items():
    SCALARS |= {_name: f"i{_size}", f"u{_name}": f"u{_size}"}
LANES = (1, 2, 3, 4, 8, 16)
_TYPE = re.compile(rf"({'|'.join(SCALARS)})(2|3|4|8|16)?")


@dataclass(frozen=True, slots=True)
class Element:
    """A number, a vector of numbers, or a struct."""

    dtype: np.dtype[Any]
    """Of one lane. For a struct whose fields are not known, it is just so many bytes."""
    lanes: int = 1

    @property
    def stored(self) -> int:
        """A vector of three takes the room of four."""
        return 4 if self.lanes == 3 else self.lanes

    @property
    def bytes(self) -> int:
        """What C's sizeof gives."""
        return self.stored * self.dtype.itemsize

    def __str__(self) -> str:
        if self.dtype.kind == "V":
            return f"a struct of {self.bytes:,} bytes"
        name = next((name for name, code in SCALARS.items() if self.dtype == code), "bool")
        return name + str(self.lanes) * (self.lanes > 1)


def built_in(text: str) -> Element | None:
    """The type that a name such as `float4` or `unsigned int` has in every program."""
    text = re.sub(r"^unsigned$", "uint", text).replace("unsigned ", "u").removeprefix("signed ")
    match = _TYPE.fullmatch(text.removeprefix("atomic_"))
    return Element(np.dtype(SCALARS[match[1]]), int(match[2] or 1)) if match else None


def leaves(array: NDArray[Any], path: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """A view of each field of an array of structs, as `.a.b`, or else of the array itself."""
    if array.dtype.names is None:
        yield path, array
    for name in array.dtype.names or ():
        yield from leaves(array[name], f"{path}.{name}")


def is_opaque(dtype: np.dtype[Any]) -> bool:
    """Whether it is a struct of which only the size is known."""
    return dtype.kind == "V" and not dtype.names
