"""Sending code that is defined on the spot to a fresh interpreter."""

import gc
import io
import operator
import sys
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from microbench.errors import InputError
from microbench.fixture.functions import name_of

_NUMPY_ERRORS = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}
"""Its default. Sending that would make a worker import numpy for nothing."""


def packed(thing: object, set_aside: Callable[[Any], Any] = lambda _: None) -> bytes:
    """A pickled list that ends in a class or function. Loading it applies our settings.

    `set_aside` sees every object, and gives the persistent id of any that the loader is to supply.
    """
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, obj: Any) -> Any:
            return set_aside(obj)

        def reducer_override(self, obj: Any) -> Any:
            if isinstance(obj, type(lru_cache(len))) and _is_on_the_spot(obj):
                decorator = _Called(partial(lru_cache, **obj.cache_parameters()))
                return operator.call, (decorator, obj.__wrapped__)
            return super().reducer_override(obj)

    try:
        Pickler(file := io.BytesIO()).dump([*map(_Called, _settings()), thing])
    except Exception as error:
        name = name_of(thing) if callable(thing) else "The run"
        raise InputError(
            f"{name} can't be sent to a fresh interpreter: {error}. Create what it "
            "refers to in a fixture's setup, or define it in a module."
        ) from None
    return file.getvalue()


class _Called:
    """Unpickles as the result of a call."""

    def __init__(self, function: Callable[[], object]) -> None:
        self._function = function

    def __reduce__(self) -> tuple[Any, ...]:
        return self._function, ()


def _settings() -> list[Callable[[], object]]:
    settings: list[Callable[[], object]] = [
        partial(sys.setrecursionlimit, sys.getrecursionlimit()),
        partial(gc.set_threshold, *gc.get_threshold()),
        gc.enable if gc.isenabled() else gc.disable,
    ]
    if decimal := sys.modules.get("decimal"):
        settings.append(partial(decimal.setcontext, decimal.getcontext()))
    if np.geterr() != _NUMPY_ERRORS:
        settings.append(partial(np.seterr, **np.geterr()))
    return settings


def _is_on_the_spot(function: Any) -> bool:
    return function.__module__ == "__main__" or "<" in function.__qualname__
