"""Asking the compiler what typedefs stand for, how structs are laid out, and what macros hold.

The source's text gives only the names of fields. Sizes, offsets and types come from a small kernel
that is built with it, so they are right for these defines and this device.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from microbench.opencl.kernel.elements import LANES, SCALARS, Element

KERNEL = "microbench_answers"
_TYPES = [Element(np.dtype(code), lanes) for code, lanes in product(SCALARS.values(), LANES)]
_DEEPEST = 8
"""Structs within structs. It also ends the search where typedefs under #if name each other."""
_BODY = r"\{((?:[^{}]|\{[^{}]*\})*)\}"
_ATTRIBUTE = re.compile(r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)|^[ \t]*#.*", re.MULTILINE)

Answer = Callable[[str], int]
"""The value of a C expression."""


@dataclass
class Member:
    """A type, or a field of one, as the source's text shows it."""

    name: str = ""
    dimensions: int = 0
    fields: list["Member"] = field(default_factory=list)


def appendix(questions: list[str]) -> str:
    """The code of a kernel that writes out the value of each expression."""
    lines = (f"microbench_out[{at}] = {question};" for at, question in enumerate(questions))
    helpers = Path(__file__).with_suffix(".cl").read_text()
    return "\n".join(
        [helpers, f"kernel void {KERNEL}(global ulong *microbench_out) {{", *lines, "}"]
    )


def readings(code: str, type_name: str, depth: int = 0) -> Iterator[list[Member]]:
    """The fields that a type has in each of its definitions. Which is live is not known here."""
    name, code = re.escape(type_name.split()[-1]), _ATTRIBUTE.sub(" ", code) if not depth else code
    bodies = re.findall(rf"\bstruct\s*\w*\s*{_BODY}\s*{name}\s*[;,]", code)
    bodies += re.findall(rf"\bstruct\s+{name}\s*{_BODY}", code)
    for body in dict.fromkeys(bodies) if depth < _DEEPEST else ():
        if "{" not in body:  # A union, or a struct with no name, is left as bytes.
            yield [member for text in body.split(";") for member in _members(code, text, depth)]
    for other in re.findall(rf"\btypedef\s+(?:\w+\s+)*?(\w+)\s+{name}\s*;", code):
        if other != type_name.split()[-1] and depth < _DEEPEST:
            yield from readings(code, other, depth + 1)


def element(place: str, fields: list[Member], answer: Answer) -> Element:
    """The type of a C lvalue. It asks the same questions whatever the answers are."""
    size, code = answer(f"sizeof({place})"), answer(f"MICROBENCH_TYPE({place})")
    formats: list[Any] = []
    offsets = []
    for member in fields:
        start, shape = f"{place}.{member.name}", []
        offsets.append(answer(f"(ulong)&{start} - (ulong)&{place}"))
        for _ in range(member.dimensions):
            shape.append(answer(f"sizeof({start}) / sizeof({start}[0])"))
            start += "[0]"
        inner = element(start, member.fields, answer)
        formats.append(
            (inner.dtype, (*shape, *[inner.stored if shape else inner.lanes] * (inner.lanes > 1)))
        )
    if code:
        return _TYPES[code - 1]
    if not (fields and size):
        return Element(np.dtype(f"V{size}"))
    names = [member.name for member in fields]
    layout: Any = {"names": names, "formats": formats, "offsets": offsets, "itemsize": size}
    return Element(np.dtype(layout))


def _members(code: str, declaration: str, depth: int) -> Iterator[Member]:
    """Those of `float x, y[4]`."""
    first, *others = re.sub(r"\[[^\]]*\]", "@", declaration).split(",")
    if len(words := re.findall(r"\w+", first)) > 1:
        inner = next(readings(code, words[-2], depth + 1), [])
        for text in (first, *others):
            for name in re.findall(r"\w+", text)[-1:]:
                yield Member(name, text.count("@"), [] if "*" in text else inner)
