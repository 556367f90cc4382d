"""OpenCL C: the text of files, and the headers that they include."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from microbench.extension import digest

_INCLUDE = re.compile(
    r'^[ \t]*#[ \t]*(?:include|define[ \t]+\w+)[ \t]*["<]([^">\n]{1,200})[">]', re.MULTILINE
)
_LONGEST_NAME = 200
"""Of a header, here and in the pattern. Longer text is no name, and the system would refuse it."""
_RAW_STRING_MARK = re.compile(r'^[ \t]*(?:R"\w*\(|\)\w*";?)[ \t]*$', re.MULTILINE)
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


@dataclass(frozen=True)
class Text:
    """Code that is in no file. Its headers are looked for in the working folder."""

    name: str
    code: str

    def __str__(self) -> str:
        return self.name


Part: TypeAlias = Path | Text
"""A program is one or more of these, one after another."""


def read_source(part: Part) -> str:
    """A part's code. Bytes that are not UTF-8 can stand only in comments, so they are replaced.

    Projects that embed a file in C++ wrap it in the marks of a raw string, which are left out.
    """
    if isinstance(part, Text):
        return part.code
    return _RAW_STRING_MARK.sub("", part.read_text(encoding="utf-8-sig", errors="replace"))


def folder_of(part: Part) -> Path:
    """Where a part's own headers are."""
    return Path.cwd() if isinstance(part, Text) else part.parent


def hashes(
    parts: Sequence[Part], include: Sequence[Path] = (), values: Iterable[object] = ()
) -> dict[str, str]:
    """The digest of each file and of every header that it may include, by path."""
    found = _with_headers(parts, include, values)
    return {str(file): digest(file) for file in found if isinstance(file, Path)}


def bare_code(parts: Sequence[Part], include: Sequence[Path], values: Iterable[object]) -> str:
    """All the code that a program may hold, without comments and with continued lines joined."""
    texts = (
        read_source(each).replace("\\\n", "") for each in _with_headers(parts, include, values)
    )
    return "\n".join(_STRING_OR_COMMENT.sub(lambda found: found[1] or " ", text) for text in texts)


def _with_headers(
    parts: Sequence[Part], include: Sequence[Path], values: Iterable[object]
) -> Iterator[Part]:
    """A macro can name a header, so the `values` of defines, here and in files, count as names."""
    named = [
        v[1:-1]
        for v in values
        if isinstance(v, str) and v.startswith(('"', "<")) and len(v) < _LONGEST_NAME
    ]
    seen: set[Part] = set()
    pending = [part.resolve() if isinstance(part, Path) else part for part in reversed(parts)]
    while pending:
        part = pending.pop()
        if part not in seen and (isinstance(part, Text) or part.is_file()):
            seen.add(part)
            yield part
            folders = dict.fromkeys((*map(folder_of, (part, *parts)), *include))
            names = _INCLUDE.findall(read_source(part)) + named
            pending += [(folder / name).resolve() for name in names for folder in folders]
