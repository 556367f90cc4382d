"""OpenCL C files: their text, and the headers that they include."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from microbench.extension import digest

_INCLUDE = re.compile(
    r'^[ \t]*#[ \t]*(?:include|define[ \t]+\w+)[ \t]*["<]([^">\n]{1,200})[">]', re.MULTILINE
)
_LONGEST_NAME = 200
"""Of a header, here and in the pattern. Longer text is no name, and the system would refuse it."""


def read_source(path: Path) -> str:
    """A source file. Bytes that are not UTF-8 can stand only in comments, so they are replaced."""
    return path.read_text(encoding="utf-8-sig", errors="replace")


def hashes(
    path: Path, include: Sequence[Path] = (), values: Iterable[object] = ()
) -> dict[str, str]:
    """The digest of a file and of every header that it may include, by path.

    A macro can name a header, so the `values` of defines, here and in the files, count as names.
    """
    named = [
        v[1:-1]
        for v in values
        if isinstance(v, str) and v.startswith(('"', "<")) and len(v) < _LONGEST_NAME
    ]
    found: dict[str, str] = {}
    pending = [path.resolve()]
    while pending:
        file = pending.pop()
        if str(file) not in found and file.is_file():
            found[str(file)] = digest(file)
            folders = (file.parent, path.parent, *include)
            names = _INCLUDE.findall(read_source(file)) + named
            pending += [(folder / name).resolve() for name in names for folder in folders]
    return found
