"""From a name, a `file.py:name`, a class or a function to somewhere a worker can find it."""

import os
import re
import sys
from functools import reduce
from pathlib import Path

from microbench.errors import InputError, unknown
from microbench.fixture.base import Fixture
from microbench.fixture.device import DeviceFixture
from microbench.fixture.functions import CodeFixture, name_of
from microbench.plan.by_value import packed
from microbench.plan.options import Options
from microbench.plan.this_process import runtime_that_forks_lose
from microbench.plugins.registry import Registry
from microbench.worker.protocol import Target


def split_file(text: str) -> tuple[str, str] | None:
    """The file and the name, if any, where some text reads `file.py` or `file.py:name`."""
    match = re.fullmatch(r"(.*\.py)(?::([\w.]*))?", text, re.IGNORECASE | re.DOTALL)
    return (match[1], match[2] or "") if match else None


def locate(
    fixture: object, registry: Registry, folder: Path | None, options: Options
) -> tuple[str | None, Target]:
    """The name that it is registered under, if any, and its target. Paths start at `folder`."""
    if isinstance(fixture, os.PathLike):
        fixture = os.fspath(fixture)
    if isinstance(fixture, Target):
        return None, fixture
    if not isinstance(fixture, str):
        return None, _of_object(fixture, options)
    if (found := registry.fixtures.get(fixture)) is not None:
        if not isinstance(found, str):
            return fixture, _by_name(found) or _by_value(found)
        module, _, name = found.partition(":")
        return fixture, Target(name.strip(), module=module.strip())
    if split := split_file(fixture):
        if not (file := Path(folder or "", split[0])).is_file():
            raise InputError(f"{file}: no such file.")
        return None, Target(split[1], file=str(file.resolve()))
    module, colon, name = fixture.partition(":")
    if colon and all(part.isidentifier() for part in module.split(".")):
        return None, Target(name, module=module, folder=_root_of(module, Path(folder or "")))
    raise unknown("fixture", fixture, registry.fixtures)


def _root_of(module: str, start: Path) -> str | None:
    """The folder that holds a module: `start`, or one above if `start` lies in its package."""
    parts, here = module.split("."), start.resolve()
    above = [folder.parent for folder in (here, *here.parents) if folder.name == parts[0]]
    for folder in (here, *above):
        path = folder.joinpath(*parts)
        if path.with_suffix(".py").is_file() or (path / "__init__.py").is_file():
            return str(folder)
    return None


def _of_object(thing: object, options: Options) -> Target:
    """Code that is defined on the spot depends on this process's state, which only a fork has."""
    cls = thing if isinstance(thing, type) else None
    if not (issubclass(cls, Fixture) if cls else callable(thing)):
        raise InputError(
            f"Give a function, a fixture's name or a subclass of Fixture, not {thing!r}."
        )
    if cls and (named := _by_name(cls)):
        return named
    if options.python or options.env or (cls and _needs_fresh_interpreter(cls)):
        return _by_value(thing)
    return Target(name_of(thing), held=id(thing))


def _needs_fresh_interpreter(cls: type[Fixture]) -> bool:
    if issubclass(cls, CodeFixture):  # It has no setup in which to make its state again.
        return False
    own = cls.needs_fresh_interpreter or issubclass(cls, DeviceFixture)
    return own or bool(runtime_that_forks_lose())


def _by_value(thing: object) -> Target:
    return Target(name_of(thing), pickled=packed(thing))


def _by_name(cls: type) -> Target | None:
    module = sys.modules.get(cls.__module__)
    file = getattr(module, "__file__", None)
    found: object = reduce(
        lambda at, name: getattr(at, name, None), cls.__qualname__.split("."), module
    )
    if not (file and found is cls and cls.__module__ != "__main__"):
        return None
    if _importable(cls.__module__):
        return Target(cls.__qualname__, module=cls.__module__)
    return Target(cls.__qualname__, file=file)


def _importable(name: str) -> bool:
    """Whether a fresh interpreter would find this module, which may have been loaded by path."""
    top = name.partition(".")[0]
    return any(
        finder.find_spec(top, None) for finder in sys.meta_path if hasattr(finder, "find_spec")
    )
