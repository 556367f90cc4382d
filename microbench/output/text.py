"""Plain text for a terminal."""

import re
from collections.abc import Sequence

from tabulate import tabulate

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_MOST_ROOMY = 12
"""Columns. A table with more is set tightly."""


def printable(text: str) -> str:
    """Text that can't move the cursor or recolour a terminal, and that can be encoded."""
    return _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)


def columns(cells: Sequence[Sequence[str]], headers: Sequence[str]) -> str:
    """Aligned columns, one line a row, with every cell left as it is."""
    rows = [[printable(" ".join(cell.splitlines())) for cell in row] for row in cells]
    names = [printable(name) for name in headers]
    if len(names) > _MOST_ROOMY:  # As ordinary rows, headings get no padding of their own.
        rules = ["-" * max(map(len, column)) for column in zip(names, *rows, strict=True)]
        table = tabulate([names, rules, *rows], tablefmt="plain", disable_numparse=True)
    else:
        table = tabulate(rows, names, disable_numparse=True)
    return re.sub(r"-{41,}$", "-" * 40, table, flags=re.MULTILINE)
