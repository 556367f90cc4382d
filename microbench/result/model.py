"""What a run produces. The JSON file has the same shape; docs/result-format.md describes it."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, Literal, TypeAlias

import numpy as np
from msgspec import Struct, field

from microbench.fixture.parameters import Value, spell
from microbench.fixture.remarks import Clocks, Kernel, Notice
from microbench.result.conclusions import (
    Comparison,
    Figure,
    Finding,
    Fit,
    Ranking,
    Searched,
    a_of_each_b,
)
from microbench.stats.estimate import Estimate, Floats

FORMAT = 1
Status: TypeAlias = Literal["ok", "skipped", "wrong", "failed", "crashed", "timeout"]
_WITHIN_PROCESS: dict[Figure, Callable[[Floats], Any]] = {
    "p50": np.median,
    "mean": np.mean,
    "p90": lambda samples: np.quantile(samples, 0.9),
    "p99": lambda samples: np.quantile(samples, 0.99),
}


class Process(Struct, eq=False):
    """One worker's visit to one case."""

    samples: dict[str, np.ndarray]
    """Each metric's readings per iteration, in the order taken."""
    round: int = 0
    pid: int = 0
    warmup: int = 0
    discarded: dict[str, int] = {}
    """Readings that were left out because they can't be true."""
    observed: dict[str, float] = {}
    """What plugins' observers saw, in a separate process of the same round."""
    first_call: float | None = None
    """The host time of the first iteration of its warm-up."""
    contention: list[float] = []
    """Seconds of sampling, of waiting for a CPU, and of other processes' use of its CPUs."""
    machine: str = ""
    """In a cluster, the one that it ran on."""


class Counts(Struct):
    """How much data stands behind a metric."""

    processes: int
    samples: int
    discarded: int


class Case(Struct, kw_only=True, eq=False):
    """One fixture with one value for each parameter."""

    fixture: str
    params: dict[str, Value]
    name: str = ""
    benchmark: str = ""
    """The suite's name for it."""
    group: str = ""
    """Cases of the same group are ranked."""
    extra_info: dict[str, Any] = {}
    """What a pytest benchmark put there."""
    machine: str = ""
    """Where each machine of a cluster has run every case, the one that this is of."""
    side: str = ""
    """A, B, ... in a comparison."""
    threshold: float | None = None
    """The change that matters, where its suite gives one."""
    status: Status = "ok"
    reason: str | None = None
    notices: list[Notice] = []
    warnings: list[str] = []
    """The notices in words, in the same order. A file may hold only these."""
    notes: list[str] = []
    verification: str | None = None
    device: str | None = None
    driver: str | None = None
    """Its name and version. Drivers differ in what they count as a command's time."""
    stopped: str | None = None
    finalist: bool = False
    """Tuning picked it, and then measured it afresh."""
    added_by: int | None = None
    """For a case that was added during its run, the index of the job that it belongs to."""
    tried_after: float | None = None
    """The seconds that a search had run when it had a rough time for this case."""
    batch: int = 1
    iteration_name: str = "iteration"
    ranked_on: str = "host"
    units: dict[str, str] = {}
    work: dict[str, float] = {}
    metrics: dict[str, dict[str, Estimate]] = {}
    counts: dict[str, Counts] = {}
    rates: dict[str, Estimate] = {}
    """Each kind of work per second, at p50."""
    mean_rates: dict[str, Estimate] = {}
    """The same at the mean, which is what it sustains."""
    earlier: list[float] = []
    """The p50s of recent runs of the very same case, which its intervals allow for."""
    longest_look: float = 0
    """The seconds for which any one process was sampled."""
    early: Estimate | None = None
    """p50 in a young process, where the figures are of a steady state that differs from it."""
    settle: float = 0
    long_visits: float = 0
    """Seconds of running before each warm-up, and of sampling, that a long look called for."""
    builds: list[str] = []
    """Each program's file and build options."""
    sources: dict[str, str] = {}
    """The SHA-256 of those files and of their headers."""
    recipe: dict[str, Any] = {}
    """What a program needs in order to run it as it was measured. A plugin gives the keys."""
    kernels: list[Kernel] = []
    """What an iteration ran on its device, where the back end sees all of that."""
    clocks: dict[str, Clocks] = {}
    """Its GPU's, in a short visit ("burst") and in a long one ("sustained")."""
    ceilings: dict[str, float] = {}
    """The device's peak rate for each kind of its work, where those were measured."""
    attachments: dict[str, bytes] = {}
    processes: list[Process] = []

    def __post_init__(self) -> None:
        self.name = self.name or label(self.fixture, self.params)

    def __repr__(self) -> str:
        return f"<Case {self.name}: {self.status}>"

    @property
    def measured(self) -> bool:
        """Whether it has figures to show."""
        return self.status == "ok" and self.ranked_on in self.metrics

    @property
    def p50(self) -> Estimate:
        """The headline figure: the median of the metric that the case is ranked on."""
        return self.figure("p50")

    def figure(self, name: str, metric: str | None = None) -> Estimate:
        """A percentile or the mean, by default of the metric that the case is ranked on."""
        if not self.measured:
            raise LookupError(f"{self.name} has no time; it is {self.status}: {self.reason}")
        return self.metrics[metric or self.ranked_on][name]

    @property
    def device_index(self) -> Value:
        """Which device it ran on, where its job ran on several."""
        return self.params.get("device") if self.device else None

    @property
    def is_timed(self) -> bool:
        """Whether the metric that it is ranked on is a time."""
        return self.unit(self.ranked_on) == "ns"

    def unit(self, metric: str) -> str:
        """A metric's unit."""
        return unit_of(metric, self.units)

    def by_process(self, metric: str | None = None) -> list[Floats]:
        """A metric's samples, an array for each process that has any."""
        arrays = (process.samples.get(metric or self.ranked_on) for process in self.processes)
        return [samples for samples in arrays if samples is not None and len(samples)]

    def samples(self, metric: str | None = None) -> Floats:
        """A metric's samples from all processes, in the order taken."""
        return np.concatenate(self.by_process(metric) or [np.empty(0)])

    def by_round(self, metric: str | None = None, figure: Figure = "p50") -> dict[int, float]:
        """A figure of a metric in each round, to pair with other cases of the same run."""
        name, of = metric or self.ranked_on, _WITHIN_PROCESS[figure]
        return {
            process.round: float(of(process.samples[name]))
            for process in self.processes
            if len(process.samples.get(name, ()))
        }

    def observed(self) -> dict[str, float]:
        """The median, over processes, of each number that observers gave."""
        seen = [process.observed for process in self.processes]
        names = dict.fromkeys(name for each in seen for name in each)
        return {name: float(np.median([s[name] for s in seen if name in s])) for name in names}

    def warn(self, kind: str, **facts: Any) -> None:
        """Add a notice, unless there is one of its kind."""
        if all(notice.kind != kind for notice in self.notices):
            self.notices.append(Notice(kind, facts))


class Result(Struct, kw_only=True, eq=False):
    """Everything that one command measured and concluded. Times are nanoseconds."""

    format: int = FORMAT
    environment: dict[str, Any] = field(default_factory=dict)
    interrupted: bool = False
    warnings: list[str] = []
    notes: list[str] = []
    fits: list[Fit] = []
    rankings: list[Ranking] = []
    searches: list[Searched] = []
    comparisons: list[Comparison] = []
    breakdown: list[Finding] = []
    cases: list[Case]

    def __repr__(self) -> str:
        return f"<Result: {len(self.cases)} cases, {sum(c.measured for c in self.cases)} measured>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """What a notebook shows."""
        shown: dict[str, str] = resolve_name("microbench.output.notebook:display")(self)
        return shown

    def to_pandas(self, samples: bool = False) -> Any:
        """A DataFrame with the rows of the format `csv`, or with `samples`, of `csv-samples`."""
        return resolve_name("microbench.output.notebook:data_frame")(self, samples)

    @property
    def ok(self) -> bool:
        """Whether something was measured, and nothing was wrong, failed, crashed or timed out.

        A comparison must also have compared something.
        """
        if self.comparisons and not any(each.ratio for each in self.comparisons):
            return False
        fine = all(case.status in ("ok", "skipped") for case in self.cases)
        return fine and any(case.measured for case in self.cases)

    @property
    def regressed(self) -> bool:
        """Whether any comparison's verdict is `slower`."""
        return any(comparison.verdict == "slower" for comparison in self.comparisons)

    @property
    def passed(self) -> bool:
        """Whether a gate passes: all is ok, and every case of A was judged and is not slower."""
        return self.ok and not self.regressed and not any(c.unjudged for c in self.comparisons)

    def in_pairs(self) -> list[Case]:
        """The cases, with each A of a comparison followed by those that it is compared with."""
        firsts = a_of_each_b(self.comparisons)
        order = sorted(range(len(self.cases)), key=lambda index: firsts.get(index, index))
        return [self.cases[index] for index in order]

    def case(self, **params: Value) -> Case:
        """The one case that has these parameter values."""
        found = [case for case in self.cases if params.items() <= case.params.items()]
        if len(found) != 1:
            raise LookupError(f"{len(found)} of the {len(self.cases)} cases match {params}")
        return found[0]


def unit_of(metric: str, declared: dict[str, str]) -> str:
    """A metric's unit, given those that its case declares."""
    return declared.get(metric, "ns" if metric in ("host", "device") else "")


def label(name: str, params: dict[str, Value]) -> str:
    """A name followed by `key=value` pairs."""
    return " ".join([name, *(f"{key}={spell(value)}" for key, value in params.items())]).strip()
