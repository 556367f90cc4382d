"""Reading a suite file into jobs. A mistake names its key and the nearest valid one."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from microbench.errors import InputError, unknown
from microbench.jobs.base import Job
from microbench.jobs.fixture import FixtureJob
from microbench.plan.numbers import fraction
from microbench.plan.options import RUN_OPTIONS, Options
from microbench.plan.values import relative
from microbench.result.files import read_text
from microbench.suite.schema import Benchmark, Kernel, SuiteFile
from microbench.tuning.job import KernelJob
from microbench.tuning.spec import KernelSpec, several

BUILT_IN = "device"
S = TypeVar("S", bound=msgspec.Struct)


@dataclass
class Suite:
    """The jobs of a file, and the options of their run."""

    jobs: list[Job]
    options: Options


def read_suite(path: str | os.PathLike[str], given: Options, filters: Sequence[str]) -> Suite:
    """A suite. Options that are `given` come before the file's, and so do `filters`."""
    file = Path(__file__).with_name("device.toml") if path == BUILT_IN else Path(path)
    text = read_text(file)
    try:
        suite = _checked(tomllib.loads(text), SuiteFile)
        options = _options(given, file.parent, suite.options)
        jobs = []
        for number, table in enumerate(suite.benchmark, start=1):
            try:
                jobs.append(_job(_checked(table, Benchmark), suite, given, file.parent))
                jobs[-1].suite_file = file.resolve()
            except InputError as error:
                raise InputError(f"benchmark {table.get('name', number)}: {error}") from None
        return Suite(_selected(jobs, filters or several(suite.filter)), options)
    except (InputError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


def _checked(table: Mapping[str, Any], kind: type[S]) -> S:
    valid = {field.encode_name for field in msgspec.structs.fields(kind)}
    for key in table.keys() - valid:
        raise unknown("key", key, valid)
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise InputError(str(error).replace("`$.", "`")) from None


def _options(given: Options, folder: Path, *tables: Mapping[str, Any]) -> Options:
    options = Options()
    for table in tables:
        paths = {
            name: relative(value, folder)
            for name, value in table.items()
            if isinstance(value, str) and (name == "json" or (name == "python" and "/" in value))
        }
        options = options.updated({**table, **paths})
    return options.updated(given.given())


def _job(benchmark: Benchmark, suite: SuiteFile, given: Options, folder: Path) -> Job:
    for name in {name.replace("-", "_") for name in benchmark.options} & RUN_OPTIONS:
        raise InputError(f"{name} holds for the whole run: put it in the top [options].")
    options = _options(given, folder, suite.options, benchmark.options)
    job: Job
    if benchmark.kernel is not None and not (benchmark.fixture or benchmark.params):
        spec = _kernel_spec(_checked(benchmark.kernel, Kernel), benchmark.zip, folder)
        job = KernelJob(spec, options, benchmark.name or Path(several(spec.files)[0]).stem)
    elif (fixture := benchmark.fixture) and benchmark.kernel is None:
        params = {name.replace("-", "_"): value for name, value in benchmark.params.items()}
        source = relative(fixture, folder) if ".py" in fixture else fixture
        job = FixtureJob(source, params, options, benchmark.zip, benchmark.name or fixture, folder)
    else:
        raise InputError("give either fixture, with any params, or a kernel table.")
    threshold = suite.threshold if benchmark.threshold is None else benchmark.threshold
    try:
        job.threshold = None if threshold is None else fraction(threshold)
    except InputError as error:
        raise InputError(f"threshold: {error}") from None
    return job


def _kernel_spec(kernel: Kernel, zipped: list[list[str]], folder: Path) -> KernelSpec:
    def moved(value: Any) -> Any:
        return (
            relative(value, folder) if isinstance(value, str) and value.endswith(".npy") else value
        )

    located: dict[str, Any] = {
        "files": [relative(path, folder) for path in several(kernel.files)],
        "include": [relative(path, folder) for path in several(kernel.include)],
        "reference": kernel.reference and relative(kernel.reference, folder),
        "args": {name: moved(value) for name, value in kernel.args.items()},
        "expect": {name: moved(value) for name, value in kernel.expect.items()},
    }
    return KernelSpec(**msgspec.structs.asdict(kernel) | located, zipped=zipped)


def _selected(jobs: list[Job], filters: Sequence[str]) -> list[Job]:
    by_name: dict[str, Job] = {}
    for job in jobs:
        if by_name.setdefault(job.benchmark, job) is not job:
            raise InputError(f"two benchmarks are named {job.benchmark!r}; give each its own name.")

    def matches(name: str, pattern: str) -> bool:
        return pattern in name or fnmatchcase(name, pattern)

    for pattern in filters:
        if not any(matches(name, pattern) for name in by_name):
            raise unknown("benchmark", pattern, by_name)
    return [job for job in jobs if not filters or any(matches(job.benchmark, p) for p in filters)]
