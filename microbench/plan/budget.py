"""How much of a job's variants a search may try."""

import math
import re
from dataclasses import dataclass

from microbench.errors import InputError
from microbench.plan import numbers

_SECONDS = {"ms": 1e-3, "s": 1, "min": 60, "h": 3600}


@dataclass(frozen=True)
class SearchBudget:
    """A number of configurations, a time, or neither, which means all."""

    count: int | None = None
    seconds: float = math.inf

    @classmethod
    def of(cls, given: object) -> "SearchBudget":
        """From 100, "100", "90s", "5min" or "all"."""
        if (text := str(given).strip()) == "all":
            return cls()
        if timed := re.fullmatch(r"([\d.]+) *(ms|s|min|h)", text):
            if (seconds := numbers.real(timed[1]) * _SECONDS[timed[2]]) > 0:
                return cls(seconds=seconds)
        elif not text.endswith("m") and 1 <= numbers.integer(given) <= numbers.MAX_CASES:
            return cls(numbers.integer(given))
        raise InputError(
            f"{text} is not a budget: give 1 to {numbers.MAX_CASES:,} configurations, a time such "
            "as 90s or 5min, or all"
        )


def checked_budget(given: object) -> str:
    """A budget as text that is known to be right."""
    count = SearchBudget.of(given).count
    return str(count or given).strip()
