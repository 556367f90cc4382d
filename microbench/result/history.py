"""What `microbench history` produces. Its JSON has the same shape."""

from typing import Any

from msgspec import Struct

from microbench.fixture.parameters import Value
from microbench.stats.estimate import Estimate


class Headline(Struct):
    """Of all a metric's figures, the ones that a history follows."""

    p50: Estimate
    mean: Estimate | None = None


class SavedCase(Struct):
    """As much of a case as a history needs. Skipping the samples makes reading far quicker."""

    fixture: str
    params: dict[str, Value]
    name: str = ""
    benchmark: str = ""
    side: str = ""
    machine: str = ""
    status: str = "ok"
    device: str | None = None
    ranked_on: str = "host"
    units: dict[str, str] = {}
    metrics: dict[str, Headline] = {}


class SavedResult(Struct):
    """Likewise, of a result."""

    format: int
    cases: list[SavedCase]
    environment: dict[str, Any] = {}


class Entry(Struct):
    """One result."""

    file: str
    date: str
    commit: str | None
    dirty: bool

    @property
    def title(self) -> str:
        """Its commit, with a plus if that had been edited, or else its file."""
        return self.commit[:10] + "+" * self.dirty if self.commit else self.file


class Step(Struct):
    """A lasting change of level."""

    ratio: Estimate
    """After over before."""
    before: Entry
    after: Entry
    """The last run of the old level, and the first of the new."""
    stands: bool = False
    """It is a slowdown beyond the threshold, and nothing has undone it since."""


class Trend(Struct, kw_only=True):
    """One figure of one case, on one kind of machine."""

    name: str
    machine: str
    metric: str
    figure: str
    unit: str
    runs: list[int]
    """Indices into the history's runs, oldest first."""
    values: list[float]
    levels: list[float]
    """The fitted figure of each."""
    steps: list[Step]
    drift: Estimate | None
    """Its end over its start, steps aside, where it has changed slowly."""


class History(Struct):
    """The trends of some results."""

    runs: list[Entry]
    machines: dict[str, str]
    """Each fingerprint in words."""
    trends: list[Trend]
    warnings: list[str]
    broken: list[str] = []
    """The cases that have a trend, and that gave no figure in their machine's latest result."""

    def __repr__(self) -> str:
        return f"<History: {len(self.trends)} trends in {len(self.runs)} results>"

    @property
    def regressed(self) -> bool:
        """Whether any slowdown still stands, or a case has stopped giving figures."""
        steps = (step for trend in self.trends for step in trend.steps)
        return bool(self.broken) or any(step.stands for step in steps)
