"""Numbers as people type them: 4096, 1e6, 4k, 64MiB, 2^20, 5%, and ranges such as 1..1024*2."""

import math
import re
from fractions import Fraction
from numbers import Integral, Real

from microbench.errors import InputError

MAX_CASES = 100_000
"""The most values in a sweep, and the most cases in a run."""

LARGEST = 2**64
_PREFIXES = {letter: 1000 ** (power + 1) for power, letter in enumerate("kmgt")}
_PREFIXES |= {f"{letter}i": 1024 ** (power + 1) for power, letter in enumerate("kmgt")}
DECIMAL = r"(?:\d[\d_]{0,39}\.?\d{0,39}|\.\d{1,39})(?:[eE][+-]?\d{1,3})?"
SUFFIX = r"(?:[kK]i?B?|[MGT]i?B?|B)"
_NUMBER = re.compile(rf"([+-]?{DECIMAL})\s*(?:(?:\^|\*\*)(\d{{1,3}})|({SUFFIX}))?", re.ASCII)
_RANGE = re.compile(r"(.+?)\.\.(.+?)(?:(?<![eE*])([+*])(?!\*)(.+))?")


def exact(value: object) -> Fraction:
    """A number, or its text, without rounding."""
    if isinstance(value, Fraction):
        return value
    if not isinstance(value, bool):
        if isinstance(value, Integral):
            return Fraction(int(value))
        if isinstance(value, Real) and math.isfinite(value):
            return Fraction(float(value))
    if isinstance(value, str):
        if re.fullmatch(r"\s*[+-]?0[xX][0-9a-fA-F]{1,16}\s*", value):
            return Fraction(int(value, 16))
        if match := _NUMBER.fullmatch(value.strip()):
            digits, power, suffix = match.groups()
            sign, size = -1 if digits[0] == "-" else 1, abs(Fraction(digits.replace("_", "")))
            scale = _PREFIXES.get((suffix or "").removesuffix("B").lower(), 1)
            return Fraction(sign * size ** int(power or 1) * scale)
    raise InputError(f"{value!r} is not a number; write it like 4096, 1e6, 4k, 64MiB or 2^20")


def integer(value: object) -> int:
    """A whole number of at most 64 bits."""
    number = exact(value)
    if abs(number) > LARGEST:
        raise InputError(f"{value} is too large; the limit is 2^64")
    if number.denominator != 1:
        raise InputError(f"{value} is not a whole number")
    return int(number)


def real(value: object) -> float:
    """A finite float."""
    try:
        return float(exact(value))
    except OverflowError:
        raise InputError(f"{value} is too large for a float") from None


def fraction(value: object) -> float:
    """A share, written `2%` or 0.02. A bare 2 could mean either, so it is refused."""
    if isinstance(value, str) and value.strip().endswith("%"):
        share = real(value.strip()[:-1]) / 100
    elif (share := real(value)) >= 1:
        raise InputError(f"{value} is ambiguous; write a percentage with its sign, as {value}%")
    if share < 0:
        raise InputError(f"{value} is negative")
    return share


def sweep(text: str) -> list[str | Fraction]:
    """The items of a list such as `1,2,8..64*2`, with each range expanded.

    A range holds both ends. `a..b` steps by 1, `a..b+s` by s, and `a..b*f` multiplies by f.
    """
    values: list[str | Fraction] = []
    for item in text.split(","):
        if re.fullmatch(r"0\d\d", item) and values:
            raise InputError(f"{text!r} is ambiguous: commas separate values, not thousands")
        match = _RANGE.fullmatch(item)
        values += _expand(item, *match.groups()) if match else [item.strip()]
        if len(values) > MAX_CASES:
            raise InputError(f"{text!r} has more than {MAX_CASES:,} values")
    return values


def _expand(item: str, first: str, last: str, kind: str | None, by: str | None) -> list[Fraction]:
    start, stop, step = exact(first), exact(last), exact(by or 1)
    real(start), real(stop)
    if stop < start:
        raise InputError(f"the range {item!r} ends below its start")
    if kind == "*":
        if start <= 0 or step <= 1:
            raise InputError(f"the range {item!r} needs a start above 0 and a factor above 1")
        values = [start]
        while (following := values[-1] * step) <= stop:
            values.append(following)
            if len(values) > 200:
                raise InputError(f"the range {item!r} multiplies more than 200 times")
        return values
    if step <= 0:
        raise InputError(f"the range {item!r} needs a step above 0")
    if (steps := (stop - start) // step) >= MAX_CASES:
        raise InputError(f"the range {item!r} has more than {MAX_CASES:,} values")
    return [start + step * index for index in range(steps + 1)]
