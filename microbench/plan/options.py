"""The runner's options, which every measuring command takes."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from microbench.errors import InputError, unknown
from microbench.plan.budget import checked_budget
from microbench.plan.numbers import fraction, integer, real
from microbench.plan.settings import Settings, beside, declarations, option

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


def _interpreter_beside(python: Any, folder: Path) -> Any:
    """A name with no slash is looked up on PATH."""
    return beside(python, folder) if "/" in str(python) else python


_seconds = _within(real, 0.001, 1_000_000)

_RUN = "run"
"""Tags an option that holds for a whole run. The others may differ between benchmarks or sides."""
_DECISIVE = "decisive"
"""Tags an option that changes what is measured, so that a resumed run must keep it."""
_YIELDS = "yields"
"""Tags an option whose name a fixture's parameter may take; on its command line, that wins."""


@dataclass(frozen=True, kw_only=True)
class Options(Settings):
    """How to measure. Each takes what the command line takes; None means automatic."""

    json: str | os.PathLike[str] | None = option(
        "Save the result, with raw samples, to this file.",
        "FILE",
        parse=os.fspath,
        locate=beside,
        tags=(_RUN,),
    )
    resume: bool = option(
        "Continue the run that was saving to --json.", form="switch", tags=(_RUN,)
    )
    device: str | int | None = option(
        "An index or part of a name from `microbench devices`, or cpu, gpu or all. "
        "[default: the best that works, a GPU first]",
        "DEVICE",
        parse=str,
    )
    processes: int | None = option(
        "Run exactly this many processes. [default: automatic]",
        "N",
        parse=_within(integer, 1, 100_000),
        tags=(_RUN,),
    )
    iterations: int | None = option(
        "Samples per process. [default: automatic]", "N", parse=_within(integer, 1, MAX_SAMPLES)
    )
    warmup: int | None = option(
        "Untimed iterations per process. [default: detected]",
        "N",
        parse=_within(integer, 0, MAX_SAMPLES),
    )
    batch: int | None = option(
        "Iterations per sample. [default: 1, or more for work too short for the clock]",
        "N",
        parse=_within(integer, 1, MAX_SAMPLES),
        tags=(_DECISIVE,),
    )
    precision: float = option(
        "Stop once p50's interval is within this of p50. [default: 2%]",
        "PERCENT",
        parse=fraction,
        default=0.02,
        tags=(_RUN,),
    )
    max_time: float | None = option(
        "Stop measuring after this long. [default: 1.2 (6 in ab) times the square root of the "
        "number of cases, and longer where that is needed to reach 10 processes]",
        "SECONDS",
        parse=_seconds,
        tags=(_RUN,),
    )
    span: float | None = option(
        "Spread the rounds over at least this long, to meet more of the machine's states.",
        "SECONDS",
        parse=_seconds,
        tags=(_RUN, _YIELDS),
    )
    earlier_runs: bool = option(
        "Widen intervals by recent runs of the same case, and record this one. [default: on]",
        form="switch",
        default=True,
        tags=(_RUN, _YIELDS),
    )
    timeout: float = option(
        "Give up on a case that makes no progress. [default: 60]",
        "SECONDS",
        parse=_seconds,
        default=60.0,
    )
    seed: int | None = option(
        "Seed for data and order. [default: random, and saved]",
        "N",
        parse=_within(integer, 0, 2**63 - 1),
        tags=(_RUN,),
    )
    affinity: str | Iterable[int] | None = option(
        "Pin workers, as in 2 or 0,4-7.",
        "CPUS",
        parse=_cpus,
        spell=lambda cpus: ",".join(map(str, cpus)),
        tags=(_DECISIVE,),
    )
    priority: str | int | None = option(
        "Run workers at high, normal or low priority, or at a nice value.",
        "LEVEL",
        parse=_niceness,
        tags=(_DECISIVE,),
    )
    python: str | None = option(
        "Run the workers with this interpreter.",
        "PATH",
        parse=os.fspath,
        locate=_interpreter_beside,
        tags=(_DECISIVE,),
    )
    env: Mapping[str, str] | None = option(
        "Set a variable in the workers. May be repeated.",
        "NAME=VALUE",
        form="list",
        parse=_variables,
        tags=(_DECISIVE,),
    )
    budget: str | int | None = option(
        "Search the variants of each job instead of trying all: so many of them, or for a time "
        "such as 90s or 5min. [default: all, or 200 of a grid that is too large]",
        "N|TIME|all",
        parse=checked_budget,
        tags=(_YIELDS,),
    )
    search: str = option(
        "How to spend a budget: guided, random, or a plugin's strategy. [default: guided]",
        "NAME",
        parse=str,
        default="guided",
        tags=(_YIELDS,),
    )
    ceilings: bool = option(
        "Also measure the device's peak rates, and show each rate as a share of them.",
        form="switch",
        tags=(_RUN, _YIELDS),
    )
    cluster: str | None = option(
        "Spread the cases over the like machines of the Dask scheduler at this address.",
        "ADDRESS",
        parse=str,
        tags=(_RUN, _YIELDS),
    )
    each_machine: bool = option(
        "With --cluster, run every case on each machine instead.",
        form="switch",
        tags=(_RUN, _YIELDS),
    )
    cold: bool = option(
        "Evict the device's caches before every iteration.",
        form="switch",
        tags=(_DECISIVE, _YIELDS),
    )
    energy: bool = option(
        "Also measure a GPU's joules for an iteration, in a pass of its own.",
        form="switch",
        tags=(_RUN, _YIELDS),
    )
    memory: bool = option(
        "Also measure each iteration's peak and retained allocation, in a pass of their own.",
        form="switch",
        tags=(_RUN, _YIELDS),
    )
    profile: str | os.PathLike[str] | None = option(
        "Save a cProfile profile, from a pass of its own, to this file.",
        "FILE",
        parse=os.fspath,
        locate=beside,
        tags=(_RUN, _YIELDS),
    )
    observers: bool = option(
        "Run the observers of installed plugins, in a pass of their own. [default: on]",
        form="switch",
        default=True,
        tags=(_RUN, _YIELDS),
    )

    def _adopt(self, given: dict[str, Any]) -> None:
        super()._adopt(given)
        if (self.processes or 1) * (self.iterations or 1) > MAX_SAMPLES:
            raise InputError(f"--processes times --iterations is above the limit, {MAX_SAMPLES:,}")

    @classmethod
    def of(cls, options: "Options | Mapping[str, Any] | None") -> "Options":
        """Options from what the Python API accepts."""
        if isinstance(options, Options):
            return options
        named = {name.replace("-", "_"): value for name, value in (options or {}).items()}
        return cls.from_keywords(named, "option")

    def updated(self, changes: "Options | Mapping[str, Any]") -> "Options":
        """A copy with some settings changed. Variables add up."""
        changed = Options.of(changes).given()
        if self.env and "env" in changed:
            changed["env"] = {**self.env, **changed["env"]}
        (merged := Options())._adopt(self.given() | changed)
        return merged

    def for_one_job(self) -> "Options":
        """These, less the ones that hold for a whole run."""
        return Options(**{n: value for n, value in self.given().items() if n not in RUN_OPTIONS})


def _tagged(tag: str) -> frozenset[str]:
    return frozenset(name for name, each in declarations(Options).items() if tag in each.tags)


OPTION_NAMES = frozenset(declarations(Options))
RUN_OPTIONS, DECISIVE_OPTIONS = _tagged(_RUN), _tagged(_DECISIVE)
RESERVED_NAMES = (OPTION_NAMES - _tagged(_YIELDS)) | {"help", "options"}
"""What a fixture's parameter may not be called."""
