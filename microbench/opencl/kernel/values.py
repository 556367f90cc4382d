"""Arguments that are passed by value: `2.0`, `(1, 2, 3)` or `(mass=2, count=n)`."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microbench import InputError
from microbench.extension import unknown
from microbench.opencl.kernel.axes import NOT_ARITHMETIC
from microbench.opencl.kernel.calls import KEYWORD
from microbench.opencl.kernel.elements import Element, is_opaque
from microbench.opencl.kernel.expressions import Number, split_list

Evaluate = Callable[[str], Number]


def packed(given: Number | str, element: Element, evaluate: Evaluate) -> bytes:
    """A value's bytes. One number fills every lane or field, and fields left out are zero."""
    room = np.zeros(element.stored, element.dtype)
    _fill(room[0, ...] if element.lanes == 1 else room[: element.lanes], given, evaluate)
    return room.tobytes()


def fits(number: Number | str, dtype: np.dtype[Any]) -> bool:
    """Whether a type can hold a number. Text stands for an infinity or NaN."""
    if dtype.kind == "f":
        return isinstance(number, str) or -(most := float(np.finfo(dtype).max)) <= number <= most
    if dtype.kind == "b":
        return number in (0, 1)
    return isinstance(number, int) and np.iinfo(dtype).min <= number <= np.iinfo(dtype).max


def _fill(place: NDArray[Any], given: Number | str, evaluate: Evaluate) -> None:
    keywords = [KEYWORD.fullmatch(str(item)) for item in _items(given)]
    if all(keywords):
        for name, text in (found.groups() for found in keywords if found):
            if name not in (place.dtype.names or ()):
                raise InputError(
                    f"has an {unknown('field', name, place.dtype.names or ())}".replace(
                        "an Unknown", "an unknown"
                    )
                )
            _fill(place[name], text, evaluate)
        return
    numbers, slots = list(_numbers(given, evaluate)), list(_slots(place))
    if len(numbers) not in (1, len(slots)):
        raise InputError(f"has {len(numbers)} values, and needs {len(slots)}")
    for slot, number in zip(slots, numbers * len(slots), strict=False):
        if is_opaque(slot.dtype):
            raise InputError(
                "has fields that can't be told from the source: give a .npy or raw file"
            )
        if not fits(number, slot.dtype):
            raise InputError(f"does not fit its type, {Element(slot.dtype)}")
        slot[...] = float(number) if slot.dtype.kind == "f" else number


def _items(given: Number | str) -> list[Any]:
    listed = isinstance(given, str) and given.startswith("(") and NOT_ARITHMETIC.fullmatch(given)
    return [item for item in split_list(str(given)[1:-1]) if item] if listed else [given]


def _numbers(given: Number | str, evaluate: Evaluate) -> Iterator[Number | str]:
    if (items := _items(given)) != [given]:
        yield from (number for item in items for number in _numbers(item, evaluate))
    elif isinstance(given, int | Fraction) or NOT_ARITHMETIC.fullmatch(given):
        yield given
    else:
        yield evaluate(given)


def _slots(place: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """A view of each number, in the order of C's initialisers."""
    if place.ndim:
        yield from (slot for at in range(len(place)) for slot in _slots(place[at, ...]))
    elif place.dtype.names:
        yield from (slot for name in place.dtype.names for slot in _slots(place[name]))
    else:
        yield place
