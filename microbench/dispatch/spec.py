"""What a user can say about their own launches."""

import re
from dataclasses import dataclass

from microbench.errors import InputError
from microbench.plan import numbers
from microbench.plan.settings import Settings, option

_MICROSECONDS = {"ns": 1e-3, "us": 1, "µs": 1, "μs": 1, "ms": 1e3, "s": 1e6, "": 1}


def _duration(given: object) -> float:
    number, unit = given, ""
    if isinstance(given, str) and (match := re.fullmatch(r"(.*?) *([nuµμm]?s)", given.strip())):
        number, unit = match.groups()
    if not 0 < (microseconds := numbers.real(number) * _MICROSECONDS[unit]) < 1e12:
        raise InputError(f"{given} is not a kernel's duration, such as 5us or 0.2ms")
    return microseconds


def _launches(given: object) -> int:
    if (count := numbers.integer(given)) < 1:
        raise InputError(f"{given} is not a number of launches")
    return count


@dataclass(frozen=True, kw_only=True)
class DispatchSpec(Settings):
    """The options of `microbench dispatch`."""

    duration: float | None = option(
        "How long your kernel runs, as 5us or 0.2ms, to see what overhead it pays. A bare number "
        "is microseconds.",
        "TIME",
        parse=_duration,
    )
    launches: int = option(
        "How many times you launch it before waiting. [default: 100]",
        "N",
        parse=_launches,
        default=100,
    )
