"""From a name, a `file.py:Class` or a class to somewhere a worker can find the fixture."""

import os
import sys
from functools import reduce
from pathlib import Path

from microbench.errors import InputError, unknown
from microbench.fixture.base import Fixture
from microbench.plugins.registry import Registry
from microbench.worker.protocol import Target


def locate(fixture: object, registry: Registry) -> tuple[str | None, Target]:
    """The name that it is registered under, if any, and its target."""
    if isinstance(fixture, os.PathLike):
        fixture = os.fspath(fixture)
    if not isinstance(fixture, str):
        return None, _of_class(fixture)
    if (found := registry.fixtures.get(fixture)) is not None:
        if not isinstance(found, str):
            return fixture, _of_class(found)
        module, _, name = found.partition(":")
        return fixture, Target(name.strip(), module=module.strip())
    file, name = (fixture, "") if fixture.endswith(".py") else fixture.rpartition(":")[::2]
    if file.endswith(".py"):
        if not Path(file).is_file():
            raise InputError(f"{file}: no such file.")
        return None, Target(name, file=str(Path(file).resolve()))
    if file and all(part.isidentifier() for part in file.split(".")):
        return None, Target(name, module=file)
    raise unknown("fixture", fixture, registry.fixtures)


def _of_class(cls: object) -> Target:
    if not (isinstance(cls, type) and issubclass(cls, Fixture)):
        raise InputError(f"Give a fixture's name or a subclass of Fixture, not {cls!r}.")
    module = sys.modules.get(cls.__module__)
    file = getattr(module, "__file__", None)
    found: object = reduce(
        lambda at, name: getattr(at, name, None), cls.__qualname__.split("."), module
    )
    if file and found is cls and cls.__module__ != "__main__":
        if _importable(cls.__module__):
            return Target(cls.__qualname__, module=cls.__module__)
        return Target(cls.__qualname__, file=file)

    import cloudpickle

    try:
        return Target(cls.__name__, pickled=cloudpickle.dumps(cls))
    except Exception as error:
        raise InputError(
            f"{cls.__name__} can't be sent to a worker process: {error}. Create what it refers to "
            "in setup, or define the class in a module."
        ) from None


def _importable(name: str) -> bool:
    """Whether a fresh interpreter would find this module, which may have been loaded by path."""
    top = name.partition(".")[0]
    return any(
        finder.find_spec(top, None) for finder in sys.meta_path if hasattr(finder, "find_spec")
    )
