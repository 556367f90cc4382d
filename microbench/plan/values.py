"""From what a user gives for a parameter to the checked values to sweep."""

import os
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

from microbench.errors import InputError, unknown
from microbench.fixture.parameters import Parameter, Value, plain
from microbench.plan import numbers
from microbench.plan.numbers import MAX_CASES
from microbench.plan.settings import flag

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}


class CommandLineText(str):
    """Text from a command line, where commas separate values. From Python, lists do."""

    __slots__ = ()


def values_of(name: str, parameter: Parameter, given: Any, folder: Path | None) -> list[Value]:
    """One parameter's values, in the order given."""
    try:
        values = [_check(parameter, item, folder) for item in _items(parameter, given)]
    except InputError as error:
        raise InputError(f"{flag(name)}: {error}") from None
    if not values:
        raise InputError(f"{flag(name)}: the list of values is empty")
    return values


def axes_of(
    values: Mapping[str, list[Value]], zipped: Sequence[Sequence[str]]
) -> list[list[dict[str, Value]]]:
    """The distinct steps along each axis of a grid. Zipped parameters share an axis."""
    together = {name: tuple(names) for names in zipped for name in names}
    if len(together) < sum(map(len, zipped)):
        raise InputError("A parameter can be zipped only once.")
    for name in together.keys() - values.keys():
        raise unknown("parameter to zip", name, values)
    axes = []
    for names in dict.fromkeys(together.get(name, (name,)) for name in values):
        if len({len(values[name]) for name in names}) > 1:
            lengths = ", ".join(f"{name} has {len(values[name])}" for name in names)
            raise InputError(f"Zipped parameters need equal numbers of values: {lengths}.")
        # By their text, since 1 and 1.0 are equal in Python but not in C.
        steps = {repr(step): step for step in zip(*(values[name] for name in names), strict=True)}
        axes.append([dict(zip(names, step, strict=True)) for step in steps.values()])
    return axes


def _items(parameter: Parameter, given: Any) -> list[Any]:
    if isinstance(given, str):
        if parameter.kind in ("int", "float"):
            return numbers.sweep(given)
        if parameter.kind == "choice" and given == "all" and "all" not in parameter.choices:
            return list(parameter.choices)
        if parameter.kind in ("str", "path"):
            whole = not isinstance(given, CommandLineText) or (
                parameter.kind == "path" and _exists(given)
            )
            parts = given.replace("\\,", "\0").split(",")
            return [str(given)] if whole else [part.replace("\0", ",") for part in parts]
        return [given] if given in parameter.choices else [s.strip() for s in given.split(",")]
    one_shape = parameter.kind == "shape" and isinstance(given, tuple)
    if one_shape or not isinstance(given, Iterable):
        return [given]
    items = list(islice(given, MAX_CASES + 1))
    if len(items) > MAX_CASES:
        raise InputError(f"more than {MAX_CASES:,} values")
    return items


def _check(parameter: Parameter, item: Any, folder: Path | None) -> Value:
    item = plain(item)
    if parameter.optional and (item is None or item == "none"):
        return None
    match parameter.kind:
        case "int":
            return int(_in_range(parameter, numbers.integer(item)))
        case "float":
            return _in_range(parameter, numbers.real(item))
        case "bool":
            if str(item).lower() not in _BOOLEANS:
                raise InputError(f"{item!r} is not true or false")
            return _BOOLEANS[str(item).lower()]
        case "shape":
            sides = (_in_range(parameter, numbers.integer(side)) for side in str(item).split("x"))
            return "x".join(map(str, sides))
        case "choice":
            spelled = {str(choice): choice for choice in parameter.choices}
            if str(item) not in spelled:
                raise unknown("value", str(item), spelled)
            return spelled[str(item)]
        case "path" if isinstance(item, str):
            path = str(folder / item) if folder else item
            if not _exists(Path(path).parent if parameter.output else path):
                raise InputError(f"{path}: no such {'folder' if parameter.output else 'file'}")
            return path
    if not isinstance(item, str | int | float | Fraction):
        raise InputError(f"{item!r} is not text")
    return str(item)


def _exists(path: str | Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (Path.exists raises on a name that is too long)


def _in_range(parameter: Parameter, number: float) -> float:
    if parameter.minimum is not None and number < parameter.minimum:
        raise InputError(f"{number:,} is below the minimum, {parameter.minimum:,}")
    if parameter.maximum is not None and number > parameter.maximum:
        raise InputError(f"{number:,} is above the maximum, {parameter.maximum:,}")
    return number
