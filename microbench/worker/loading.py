"""Importing a fixture class, or making one of a function, and describing it."""

import importlib.util
import inspect
import pickle
import sys
from functools import cache, partial, reduce
from importlib import import_module
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from microbench.errors import InputError, unknown
from microbench.fixture.base import Fixture, defines
from microbench.fixture.device import DeviceFixture
from microbench.fixture.functions import CodeFixture, of_function, parameters_class
from microbench.fixture.parameters import declared
from microbench.worker import channel, sources
from microbench.worker.protocol import Description, Target

FUNCTION_PREFIX = "bench_"
"""A function whose name starts so is a fixture even where nobody names it."""

held: dict[int, object] = {}
"""The parent's objects that are being measured, by id. A fork of the parent finds them here."""


@cache
def load(target: Target) -> type[Fixture]:
    """The class that a target stands for."""
    channel.enter_phase("import")
    name, found = _find(target)
    if callable(found) and not isinstance(found, type):
        return of_function(found, name)
    if not _is_fixture(found):
        raise InputError(
            f"{target.name} is neither a function nor a subclass of microbench.Fixture."
        )
    if found.run is Fixture.run:
        raise InputError(f"{target.name} has no run method, so there is nothing to time.")
    for step in ("setup", "reset", "metrics", "verify", "teardown"):
        method = getattr(found, step)
        if inspect.isgeneratorfunction(method) or inspect.isasyncgenfunction(method):
            raise InputError(
                f"{found.__name__}.{step} is a generator, so calling it would do no work. "
                "Make it a plain or an async method."
            )
    cls: type[Fixture] = found
    return cls


def preload(target: Target) -> None:
    """Import a fixture's module ahead of its visit."""
    if target.is_named_in_module:
        _module(target)
    else:
        load(target)


def describe(target: Target) -> Description:
    """Everything that the parent needs in order to plan, so that it never imports the class."""
    cls = load(target)
    try:
        parameters = declared(parameters_class(cls))
    except TypeError as error:
        raise InputError(str(error)) from None
    bases = [base for base in cls.__mro__ if base.__module__.startswith("microbench.")]
    for name in () if issubclass(cls, CodeFixture) else parameters:
        if any(hasattr(base, name) and name not in declared(base) for base in bases):
            raise InputError(
                f"The parameter {name!r} of {cls.__name__} has a name that microbench uses. "
                "Rename it."
            )
    runs_on = cls.runs_on if issubclass(cls, DeviceFixture) else None
    in_module = target.is_named_in_module
    return Description(
        name=cls.__name__,
        doc=inspect.cleandoc(cls.__doc__ or ""),
        parameters=parameters,
        runs_on=runs_on,
        shares_process=vars(cls).get("shares_process", False),
        needs_fresh_interpreter=cls.needs_fresh_interpreter,
        may_batch=not (runs_on or defines(cls, "reset") or defines(cls, "metrics")),
        ranked_on=cls.ranked_on,
        iteration_name=cls.iteration_name,
        units=dict(cls.units),
        python=sys.version,
        file=getattr(sys.modules.get(cls.__module__), "__file__", None) if in_module else None,
        imported=sources.imported,
        is_class=not issubclass(cls, CodeFixture),
    )


@cache
def import_file(file: str) -> ModuleType:
    """Import a Python file that is not installed. Like a script, it can import its neighbours."""
    path = Path(file)
    sys.path.insert(0, str(path.parent))
    root = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    name = f"{path.stem}_fixture" if path.stem in sys.modules else path.stem
    if root != path.parent:  # Its relative imports need its package.
        sys.path.insert(0, str(root))
        name = ".".join(path.relative_to(root).with_suffix("").parts)
        if path.suffix == ".py":  # The import system does not find other spellings.
            return import_module(name)
    loader = SourceFileLoader(name, file)
    spec = importlib.util.spec_from_file_location(name, file, loader=loader)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def _is_fixture(candidate: object) -> bool:
    return isinstance(candidate, type) and issubclass(candidate, Fixture)


def _find(target: Target) -> tuple[str, Any]:
    if target.held is not None:
        return target.name, held[target.held]
    if target.pickled is not None:
        return target.name, pickle.loads(target.pickled)[-1]
    module = _module(target)
    if not (name := target.name or next(iter(fixtures_of(target)), "")):
        functions = ", ".join(_defined_in(module))
        hint = f" To time a function, add one after a colon: {functions}." * bool(functions)
        raise InputError(
            "It defines no subclass of microbench.Fixture with a run method, and no function "
            f"named {FUNCTION_PREFIX}….{hint}"
        )
    try:
        found: Any = reduce(getattr, name.split("."), module)
    except AttributeError:
        raise unknown("class or function", name, _defined_in(module)) from None
    return name, found if target.arguments is None else found(*target.arguments)


def _module(target: Target) -> ModuleType:
    channel.enter_phase("import")
    if target.folder and target.folder not in sys.path[:1]:
        sys.path.insert(0, target.folder)
    return import_file(target.file) if target.file else import_module(str(target.module))


def _defined_in(module: ModuleType) -> dict[str, Any]:
    """Its own functions and its fixture classes that can be run."""
    return {
        name: each
        for name, each in vars(module).items()
        if callable(each) and getattr(each, "__module__", None) == module.__name__
        if not isinstance(each, type) or (issubclass(each, Fixture) and defines(each, "run"))
    }


def fixtures_of(target: Target) -> list[str]:
    """The names of a module's fixtures. Private and abstract classes count only if they are all."""
    own = _defined_in(module := _module(target))
    names = {each: n for n, each in own.items() if isinstance(each, type)}
    public = [n for cls, n in names.items() if not (n.startswith("_") or inspect.isabstract(cls))]
    functions = (
        name
        for name, each in vars(module).items()
        if name.startswith(FUNCTION_PREFIX)
        and (name in own or isinstance(each, partial))
        and not isinstance(each, type)
    )
    return [*(public or names.values()), *functions]
