"""Figures as text, in sensible units."""

import math

from microbench.stats.estimate import Estimate

_TIMES = ((1e9, "s"), (1e6, "ms"), (1e3, "µs"), (1.0, "ns"))
_ENERGIES = ((1e3, "kJ"), (1.0, "J"), (1e-3, "mJ"), (1e-6, "µJ"))
_PREFIXES = ((1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"), (1.0, ""))
_SYMBOLS = {"bytes": "B", "operations": "op"}


def scale(value: float, unit: str = "ns") -> tuple[float, str]:
    """The divisor, and the unit after dividing, that suit a value."""
    if unit == "%":
        return 1.0, unit
    steps = {"ns": _TIMES, "J": _ENERGIES}.get(unit, _PREFIXES)
    size, name = next((step for step in steps if abs(value) >= 0.9995 * step[0]), steps[-1])
    if unit in ("ns", "J"):
        return size, name
    return size, f"{name}{unit}" if unit.partition("/")[0] in (
        "B",
        "op",
    ) else f"{name} {unit}".strip()


def digits(value: float, significant: int = 3) -> str:
    """A number to some significant digits, without an exponent unless it is tiny."""
    if value == 0 or not 1e-4 <= abs(value) < math.inf:
        return f"{value:.{significant}g}"
    rounded = float(f"{value:.{significant}g}")
    return f"{value:.{max(0, significant - 1 - math.floor(math.log10(abs(rounded))))}f}"


def quantity(value: float, unit: str = "ns", significant: int = 3) -> str:
    """`12.3 µs`, `3.08 TB/s` or `150 M draws/s`."""
    size, name = scale(value, unit)
    return f"{digits(value / size, significant)} {name}".strip()


def figure(estimate: Estimate, unit: str = "ns") -> str:
    """An estimate's value, with a fourth digit where its interval is narrow enough to need it."""
    return quantity(estimate.value, unit, _significant(estimate))


def interval(estimate: Estimate, unit: str = "ns") -> str:
    """`11.9 to 12.8 µs`, in the value's unit; empty where there is no interval."""
    if not estimate.bounds:
        return ""
    size, name = scale(estimate.value, unit)
    low, high = (digits(end / size, _significant(estimate)) for end in estimate.bounds)
    return f"{low} to {high} {name}".strip()


def with_interval(estimate: Estimate, unit: str = "ns") -> str:
    """`12.3 µs (11.9 to 12.8 µs)`."""
    return figure(estimate, unit) + (f" ({interval(estimate, unit)})" if estimate.bounds else "")


def rate_unit(work: str) -> str:
    """The unit of a rate of some kind of work."""
    return f"{_SYMBOLS.get(work, work)}/s"


def singular(noun: str) -> str:
    """One of a plural noun."""
    if noun.endswith("ies"):
        return noun[:-3] + "y"
    return noun[:-2] if noun.endswith(("ches", "shes", "sses", "xes")) else noun.removesuffix("s")


def counted(count: int, plural: str) -> str:
    """`1 process` or `1,200 samples`."""
    return f"{count:,} {singular(plural) if count == 1 else plural}"


def _significant(estimate: Estimate) -> int:
    return 4 if estimate.precision and estimate.precision < 0.01 else 3
