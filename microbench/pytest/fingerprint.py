"""Telling whether a call has changed its own data, as sorting a list or using an iterator does."""

import hashlib
import pickle
from contextlib import suppress
from functools import lru_cache, partial
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

_CACHED = type(lru_cache(len))


def fingerprint(target: Any, *arguments: Any) -> bytes | None:
    """A hash of all that a call is given or names. None where some of that can't be read."""
    inner = target.func if isinstance(target, partial) else target
    digest, home = hashlib.blake2b(), getattr(inner, "__globals__", None)

    class Pickler(pickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            if obj is str:
                return NotImplemented
            if isinstance(obj, FunctionType) and obj.__globals__ is home:
                return str, (id(obj),), _named_by(obj)
            if isinstance(obj, FunctionType | ModuleType | type):
                return str, (id(obj),)
            if isinstance(obj, _CACHED):
                return str, (obj.cache_info().currsize,)
            return NotImplemented

    try:
        pickler = Pickler(SimpleNamespace(write=digest.update), protocol=4)
        pickler.dump((target, arguments))
    except Exception:
        return None
    return digest.digest()


def _named_by(function: FunctionType) -> list[Any]:
    named = [function.__defaults__, function.__kwdefaults__]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # It is still empty.
            named.append(cell.cell_contents)
    return [*named, *map(function.__globals__.get, function.__code__.co_names)]
