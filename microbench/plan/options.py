"""The runner's settings. The command line's options and a suite's keys are made from these."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from microbench.errors import InputError, unknown
from microbench.plan.numbers import fraction, integer, real

MAX_SAMPLES = 100_000_000
_PRIORITIES = {"high": -10, "normal": 0, "low": 10}


def _within(parse: Callable[[Any], float], least: float, most: float) -> Callable[[Any], float]:
    def check(value: Any) -> float:
        if not least <= (number := parse(value)) <= most:
            raise InputError(f"{value} is out of range; use {least:,} to {most:,}")
        return number

    return check


def _cpus(value: str | int | Iterable[int]) -> tuple[int, ...]:
    items = str(value).split(",") if isinstance(value, str | int) else map(str, value)
    cpus: set[int] = set()
    for item in items:
        if not (match := re.fullmatch(r"\s*(\d{1,4})(?:(?:-|\.\.)(\d{1,4}))?\s*", item)):
            raise InputError(f"{value!r} is not a list of CPUs such as 2 or 0,4-7")
        cpus.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    if not cpus:
        raise InputError(f"{value!r} names no CPU")
    return tuple(sorted(cpus))


def _niceness(value: str | int) -> float:
    if isinstance(value, str) and value.isalpha() and value not in _PRIORITIES:
        raise unknown("priority", value, _PRIORITIES)
    return _within(integer, -20, 19)(_PRIORITIES.get(str(value), value))


def _variables(value: Mapping[str, object] | Iterable[str]) -> dict[str, str]:
    if isinstance(value, Mapping):
        return {name: str(text) for name, text in value.items()}
    pairs = [item.partition("=") for item in ([value] if isinstance(value, str) else value)]
    if not all(name and sign for name, sign, _ in pairs):
        raise InputError("write each variable as NAME=VALUE")
    return {name: text for name, _, text in pairs}


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{value!r} is not True or False")
    return value


def _option(parse: Callable[[Any], Any], metavar: str, help: str, default: Any = None) -> Any:
    return field(default=default, metadata={"parse": parse, "metavar": metavar, "help": help})


_seconds = _within(real, 0.001, 1_000_000)


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to measure. Each takes what the command line takes; None means automatic."""

    json: str | os.PathLike[str] | None = _option(
        os.fspath, "FILE", "Save the result, with raw samples, to this file."
    )
    resume: bool = _option(_flag, "", "Continue the run that was saving to --json.", False)
    device: str | int | None = _option(
        str,
        "DEVICE",
        "An index or part of a name from `microbench devices`, or cpu, gpu or all. "
        "[default: PYOPENCL_CTX, else the best that works, a GPU first]",
    )
    processes: int | None = _option(
        _within(integer, 1, 100_000), "N", "Run exactly this many processes. [default: automatic]"
    )
    iterations: int | None = _option(
        _within(integer, 1, MAX_SAMPLES), "N", "Samples per process. [default: automatic]"
    )
    warmup: int | None = _option(
        _within(integer, 0, MAX_SAMPLES), "N", "Untimed iterations per process. [default: detected]"
    )
    batch: int | None = _option(
        _within(integer, 1, MAX_SAMPLES),
        "N",
        "Iterations per sample. [default: 1, or more for work too short for the clock]",
    )
    precision: float = _option(
        fraction, "PERCENT", "Stop once p50's interval is within this of p50. [default: 2%]", 0.02
    )
    max_time: float | None = _option(
        _seconds,
        "SECONDS",
        "Stop measuring after this long. [default: 3 (6 in ab) times the square root of the "
        "number of cases, and longer where that is needed to reach 10 processes]",
    )
    timeout: float = _option(
        _seconds, "SECONDS", "Give up on a case that makes no progress. [default: 60]", 60.0
    )
    seed: int | None = _option(
        _within(integer, 0, 2**63 - 1), "N", "Seed for data and order. [default: random, and saved]"
    )
    affinity: str | Iterable[int] | None = _option(_cpus, "CPUS", "Pin workers, as in 2 or 0,4-7.")
    priority: str | int | None = _option(
        _niceness, "LEVEL", "Run workers at high, normal or low priority, or at a nice value."
    )
    python: str | None = _option(os.fspath, "PATH", "Run the workers with this interpreter.")
    env: Mapping[str, str] | None = _option(
        _variables, "NAME=VALUE", "Set a variable in the workers. May be repeated."
    )

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            try:
                parsed = option.default if value is None else option.metadata["parse"](value)
            except (InputError, TypeError) as error:
                raise InputError(f"{flag(option.name)}: {error}") from None
            object.__setattr__(self, option.name, parsed)
        if (self.processes or 1) * (self.iterations or 1) > MAX_SAMPLES:
            raise InputError(f"--processes times --iterations is above the limit, {MAX_SAMPLES:,}")
        if self.resume and not self.json:
            raise InputError("--resume needs --json FILE: the file of the run to continue")

    @classmethod
    def of(cls, options: "Options | Mapping[str, Any] | None") -> "Options":
        """Options from what the Python API accepts."""
        return options if isinstance(options, Options) else cls().updated(options or {})

    def updated(self, changes: Mapping[str, Any]) -> "Options":
        """A copy with some settings changed. Variables add up."""
        changes = {name.replace("-", "_"): value for name, value in changes.items()}
        for name in changes.keys() - OPTION_NAMES:
            raise unknown("option", name, OPTION_NAMES)
        changed = replace(self, **changes)
        return (
            replace(changed, env={**self.env, **changed.env})
            if self.env and changed.env
            else changed
        )

    def given(self) -> dict[str, Any]:
        """The settings that differ from the defaults."""
        values = ((option, getattr(self, option.name)) for option in fields(self))
        return {option.name: value for option, value in values if value != option.default}


OPTION_NAMES = frozenset(option.name for option in fields(Options))
RUN_OPTIONS = frozenset({"json", "resume", "processes", "precision", "max_time", "seed"})
"""These hold for a whole run. The others may differ between its benchmarks or sides."""


def flag(name: str) -> str:
    """The command line's spelling of an option or parameter."""
    return "--" + name.replace("_", "-")
