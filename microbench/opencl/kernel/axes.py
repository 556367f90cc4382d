"""The values that a define, a scalar or a size takes, from the text or objects given."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from typing import Any

from microbench import InputError
from microbench.extension import Value
from microbench.extension.commands import numbers
from microbench.opencl.kernel.expressions import Number, split_list
from microbench.opencl.kernel.spec import shape_text

DRIVER = "driver"
"""The local size that leaves the choice to the driver."""
NOT_ARITHMETIC = re.compile(r"\((?:.*,.*|\s*\w+\s*=[^=].*)\)|-?inf|nan")
"""A vector, a struct, or a float that has no exact value."""


def axis(what: str, given: Any) -> list[Value]:
    """One axis of the grid. `what` names it in messages."""
    if isinstance(given, tuple | Mapping):
        items = [shape_text(given) if what in ("--global", "--local") else _compound(given)]
    elif isinstance(given, str):
        items = []
        for item in split_list(given):
            if re.fullmatch(r"0\d\d", item) and items:
                numbers.sweep(given)  # Refuses 1,000.
            items += [*map(_decimal, numbers.sweep(item))] if ".." in item else [item]
    elif isinstance(given, Iterable):
        items = [str(v) for each in islice(given, numbers.MAX_CASES + 1) for v in axis(what, each)]
    else:
        items = [DRIVER if given is None else str(int(given) if isinstance(given, bool) else given)]
    if not items or len(items) > numbers.MAX_CASES or any("\n" in item for item in items):
        raise InputError(
            f"{what} needs between 1 and {numbers.MAX_CASES:,} values, of one line each."
        )
    return list(map(_value, items))


def _compound(given: object) -> str:
    """A vector or a struct as the command line takes it."""
    if isinstance(given, Mapping):
        return f"({', '.join(f'{name}={_compound(each)}' for name, each in given.items())})"
    if isinstance(given, Iterable) and not isinstance(given, str):
        return f"({', '.join(map(_compound, given))})"
    return str(int(given) if isinstance(given, bool) else given)


def _decimal(number: str | Fraction) -> str:
    return str(float(number)) if isinstance(number, Fraction) and number % 1 else str(number)


def _value(text: str) -> Value:
    """A number where that keeps the meaning that the text has in C, and otherwise the text."""
    with suppress(ValueError):
        if repr(float(text)) == text and math.isfinite(float(text)):
            return float(text)
    with suppress(InputError):
        if not re.match(r"0\w|[-+.\d]*[eE]|[-+]?\d*\.\d*$", text):
            return numbers.integer(text)
    return text


@lru_cache(maxsize=4096, typed=True)
def in_expressions(value: Value) -> Number | str:
    """A value as expressions see it: an exact number if it reads as one."""
    with suppress(InputError):
        number = numbers.exact(str(value))
        return int(number) if number.denominator == 1 else number
    return str(value)
