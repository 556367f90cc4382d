"""Reading a suite file. A mistake names its key and the nearest valid one."""

import os
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from microbench.errors import InputError, unknown
from microbench.plan.numbers import fraction
from microbench.plan.options import RUN_OPTIONS, Options
from microbench.plan.settings import Settings, declarations, several
from microbench.plugins.registry import Registry, resolve
from microbench.result.files import read_text

S = TypeVar("S", bound=msgspec.Struct)


class _File(msgspec.Struct):
    benchmark: Annotated[list[dict[str, Any]], msgspec.Meta(min_length=1)]
    options: dict[str, Any] = {}
    threshold: str | int | float | None = None
    filter: str | list[str] = []


class _Benchmark(msgspec.Struct):
    name: str = ""
    fixture: str = ""
    params: dict[str, Any] = {}
    zip: list[list[str]] = []
    threshold: str | int | float | None = None
    options: dict[str, Any] = {}


@dataclass(frozen=True)
class Entry:
    """One benchmark: a fixture with its parameters, or the settings of a plugin's kind of entry."""

    name: str
    options: Options
    threshold: float | None
    what: str | Settings
    params: dict[str, Any]
    zipped: list[list[str]]


@dataclass(frozen=True)
class Suite:
    """The benchmarks of a file, and the options of their run."""

    file: Path
    entries: list[Entry]
    options: Options


def read_suite(
    path: str | os.PathLike[str], given: Options, filters: Sequence[str], registry: Registry
) -> Suite:
    """A suite. Options that are `given` come before the file's, and so do `filters`."""
    file = Path(registry.suites.get(path, path) if isinstance(path, str) else path)
    text = read_text(file)
    try:
        top = _checked(tomllib.loads(text), _File)
        options = _options(given, file.parent, top.options)
        entries = []
        for number, table in enumerate(top.benchmark, start=1):
            try:
                entries.append(_entry(table, top, given, file.parent, registry.suite_entries))
            except InputError as error:
                raise InputError(f"benchmark {table.get('name', number)}: {error}") from None
        return Suite(file, _selected(entries, filters or several(top.filter)), options)
    except (InputError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


def _checked(table: Mapping[str, Any], kind: type[S], others: Collection[str] = ()) -> S:
    valid = {*kind.__struct_fields__, *others}
    for key in table.keys() - valid:
        raise unknown("key", key, valid)
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise InputError(str(error).replace("`$.", "`")) from None


def _options(given: Options, folder: Path, *tables: Mapping[str, Any]) -> Options:
    options = Options()
    for table in tables:
        options = options.updated(Options.keywords_in(table, folder))
    return options.updated(given)


def _entry(
    table: Mapping[str, Any], top: _File, given: Options, folder: Path, kinds: Mapping[str, str]
) -> Entry:
    benchmark = _checked(table, _Benchmark, kinds)
    for name in {name.replace("-", "_") for name in benchmark.options} & RUN_OPTIONS:
        raise InputError(f"{name} holds for the whole run: put it in the top [options].")
    options = _options(given, folder, top.options, benchmark.options)
    threshold = top.threshold if benchmark.threshold is None else benchmark.threshold
    try:
        share = None if threshold is None else fraction(threshold)
    except InputError as error:
        raise InputError(f"threshold: {error}") from None

    keys = [key for key in kinds if key in table]
    if benchmark.fixture and not keys:
        params = {name.replace("-", "_"): value for name, value in benchmark.params.items()}
        name = benchmark.name or benchmark.fixture
        return Entry(name, options, share, benchmark.fixture, params, benchmark.zip)
    if benchmark.fixture or benchmark.params or len(keys) != 1:
        tables = "".join(f", or a {key} table" for key in kinds)
        raise InputError(f"give either fixture, with any params{tables}.")
    settings = _settings(resolve(kinds[keys[0]]), table[keys[0]], benchmark.zip, folder)
    return Entry(benchmark.name or settings.title() or keys[0], options, share, settings, {}, [])


def _settings(cls: type[Settings], table: object, zipped: object, folder: Path) -> Settings:
    if not isinstance(table, dict):
        raise InputError(f"{table!r} is not a table.")
    if zipped and "zipped" not in declarations(cls):
        raise InputError("this kind of entry has nothing to zip.")
    return cls(**cls.keywords_in(table, folder) | ({"zipped": zipped} if zipped else {}))


def _selected(entries: list[Entry], filters: Sequence[str]) -> list[Entry]:
    by_name: dict[str, Entry] = {}
    for entry in entries:
        if by_name.setdefault(entry.name, entry) is not entry:
            raise InputError(f"two benchmarks are named {entry.name!r}; give each its own name.")

    def matches(name: str, pattern: str) -> bool:
        return pattern in name or fnmatchcase(name, pattern)

    for pattern in filters:
        if not any(matches(name, pattern) for name in by_name):
            raise unknown("benchmark", pattern, by_name)
    return [each for each in entries if not filters or any(matches(each.name, p) for p in filters)]
