"""Importing a fixture class and describing it."""

import importlib.util
import inspect
import pickle
import sys
from functools import cache, reduce
from importlib import import_module
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from microbench.errors import InputError, unknown
from microbench.fixture.base import Fixture, defines
from microbench.fixture.device import DeviceFixture
from microbench.fixture.parameters import declared
from microbench.worker import channel, sources
from microbench.worker.protocol import Description, Target


@cache
def load(target: Target) -> type[Fixture]:
    """The class that a target names."""
    channel.enter_phase("import")
    if target.pickled is not None:
        found = pickle.loads(target.pickled)
    else:
        sys.path[:0] = [target.folder] if target.folder else []
        module = import_file(target.file) if target.file else import_module(str(target.module))
        found = _pick(module, target)
    if not _is_fixture(found):
        raise InputError(f"{target.name} is not a subclass of microbench.Fixture.")
    if found.run is Fixture.run:
        raise InputError(f"{target.name} has no run method, so there is nothing to time.")
    for name in ("setup", "reset", "metrics", "verify", "teardown"):
        method = getattr(found, name)
        if inspect.isgeneratorfunction(method) or inspect.isasyncgenfunction(method):
            raise InputError(
                f"{found.__name__}.{name} is a generator, so calling it would do no work. "
                "Make it a plain or an async method."
            )
    cls: type[Fixture] = found
    return cls


def preload(target: Target) -> None:
    """Import a fixture ahead of its visit."""
    load(target)


def describe(target: Target) -> Description:
    """Everything that the parent needs in order to plan, so that it never imports the class."""
    cls = load(target)
    try:
        parameters = declared(cls)
    except TypeError as error:
        raise InputError(str(error)) from None
    bases = [base for base in cls.__mro__ if base.__module__.startswith("microbench.")]
    for name in parameters:
        if any(hasattr(base, name) and name not in declared(base) for base in bases):
            raise InputError(
                f"The parameter {name!r} of {cls.__name__} has a name that microbench uses. "
                "Rename it."
            )
    runs_on = cls.runs_on if issubclass(cls, DeviceFixture) else None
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
        file=None if target.pickled else getattr(sys.modules[cls.__module__], "__file__", None),
        imported=sources.imported,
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


def _pick(module: ModuleType, target: Target) -> object:
    own = {
        name: cls
        for name, cls in vars(module).items()
        if _is_fixture(cls) and cls.__module__ == module.__name__ and cls.run is not Fixture.run
    }
    if target.name:
        try:
            return reduce(getattr, target.name.split("."), module)
        except AttributeError:
            raise unknown("class", target.name, own) from None
    if len(own) == 1:
        return own.popitem()[1]
    if not own:
        raise InputError("It defines no subclass of microbench.Fixture with a run method.")
    raise InputError(f"It has several fixtures; add one after a colon: {', '.join(own)}.")
