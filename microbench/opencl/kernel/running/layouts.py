"""Asking the compiler what typedefs stand for, how structs are laid out, and what macros hold.

The source's text gives only the names that fields may have. Which of them exist, and their sizes,
offsets and types, come from a small kernel that is built with it. So they are right for these
defines and this device.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from microbench.opencl.kernel.elements import LANES, SCALARS, Element

KERNEL = "microbench_answers"
_TYPES = [Element(np.dtype(code), lanes) for code, lanes in product(SCALARS.values(), LANES)]
_WHOLE_NUMBER, _BOOL = (1, 2, 3), 4
"""What __builtin_classify_type gives for integers, characters and enums, and for bool."""
_DEEPEST = 6
"""Structs within structs. It also ends the search where typedefs under #if name each other."""
_BODY = r"\{((?:[^{}]|\{[^{}]*\})*)\}"
_ATTRIBUTE = re.compile(r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)|^[ \t]*#.*", re.MULTILINE)

Answer = Callable[[str], int | None]
"""The value of a C expression, or None if it does not compile."""


@dataclass
class Member:
    """A field that a struct may have, as the source's text shows it."""

    dimensions: int = 0
    fields: dict[str, "Member"] = field(default_factory=dict)


def appendix(questions: Iterable[str]) -> list[str]:
    """The lines of a kernel that writes out each expression's value. They end with one for each."""
    helpers = Path(__file__).with_suffix(".cl").read_text().splitlines()
    asked = [f"*microbench_out++ = {question};" for question in questions]
    return [*helpers, f"kernel void {KERNEL}(global ulong *microbench_out) {{", *asked]


def members(code: str, type_name: str, depth: int = 0) -> dict[str, Member]:
    """The fields of a type in all of its definitions, since which is live is not known here."""
    code = code if depth else _ATTRIBUTE.sub(" ", code)
    name, found = re.escape(type_name.lstrip("*").split()[-1]), dict[str, Member]()
    bodies = re.findall(rf"\bstruct\s*\w*\s*{_BODY}\s*{name}\s*[;,]", code)
    bodies += re.findall(rf"\bstruct\s+{name}\s*{_BODY}", code)
    if depth > _DEEPEST or any(re.search("[{:]", body) for body in bodies):
        return {}  # With a union, a struct that has no name, or bit fields, it is left as bytes.
    for text in ";".join(dict.fromkeys(bodies)).split(";"):
        for own, member in _declared(code, text, depth):
            before = found.setdefault(own, member)
            before.dimensions = max(before.dimensions, member.dimensions)
            before.fields |= member.fields
    for other in {*re.findall(rf"\btypedef\s+(?:\w+\s+)*?(\w+)\s+{name}\s*;", code)} - {name}:
        found |= members(code, other, depth + 1)
    return found


def element(place: str, fields: dict[str, Member], answer: Answer) -> Element | None:
    """The type of a C lvalue, or None if there is no such thing."""
    if (size := answer(f"sizeof({place})")) is None:
        return None
    code, kind = answer(f"MICROBENCH_TYPE({place})"), answer(f"__builtin_classify_type({place})")
    found = [each for item in fields.items() if (each := _field(place, *item, answer))]
    found.sort(key=lambda each: each.offset)
    alignment = answer(f"__alignof__({place})") if fields else 1
    if code:
        return _TYPES[code - 1]
    if kind == _BOOL and size == 1:
        return Element(np.dtype(bool))
    if kind in _WHOLE_NUMBER and size in (1, 2, 4, 8):
        return Element(np.dtype(f"i{size}"))
    # A gap that alignment does not explain holds a field that the text did not show.
    ends = [0, *(each.offset + each.bytes for each in found)]
    starts = [*((each.offset, each.alignment) for each in found), (size, alignment or 1)]
    if not (found and size) or any(
        at - end >= step for end, (at, step) in zip(ends, starts, strict=True)
    ):
        return Element(np.dtype(f"V{size}"))
    layout: Any = {
        "names": [each.name for each in found],
        "formats": [each.format for each in found],
        "offsets": [each.offset for each in found],
        "itemsize": size,
    }
    return Element(np.dtype(layout))


@dataclass(frozen=True)
class _Field:
    name: str
    offset: int
    bytes: int
    alignment: int
    format: tuple[np.dtype[Any], tuple[int, ...]]


def _field(struct: str, name: str, member: Member, answer: Answer) -> _Field | None:
    place, shape = f"{struct}.{name}", []
    if (offset := answer(f"(ulong)&{place} - (ulong)&{struct}")) is None:
        return None
    size, alignment = answer(f"sizeof({place})"), answer(f"__alignof__({place})")
    for _ in range(member.dimensions):
        if (count := answer(f"sizeof({place}) / sizeof(*{place})")) is not None:
            shape.append(count)
            place += "[0]"
    if not (inner := element(place, member.fields, answer)):
        return None
    lanes = [inner.stored if shape else inner.lanes] * (inner.lanes > 1)
    return _Field(name, offset, size or 0, alignment or 1, (inner.dtype, (*shape, *lanes)))


def _declared(code: str, declaration: str, depth: int) -> Iterator[tuple[str, Member]]:
    """The members in `float x, y[4]`."""
    first, *others = re.sub(r"\[[^\]]*\]", "@", declaration).split(",")
    if len(words := re.findall(r"\w+", first)) > 1:
        inner = {} if words[-2] in SCALARS else members(code, words[-2], depth + 1)
        for text in (first, *others):
            for name in re.findall(r"\w+", text)[-1:]:
                yield name, Member(text.count("@"), {} if "*" in text else dict(inner))
