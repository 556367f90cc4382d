"""What a result concludes from its cases. Each refers to cases by their indices."""

from typing import Literal, TypeAlias

from msgspec import Struct

from microbench.fixture.remarks import MEMORY_METRICS
from microbench.stats.estimate import Estimate

Figure: TypeAlias = Literal["p50", "mean", "p90", "p99"]
Verdict: TypeAlias = Literal["faster", "slower", "same", "inconclusive"]


class Fit(Struct):
    """A line through a sweep: time = fixed + per_item × parameter."""

    name: str
    parameter: str
    metric: str
    cases: list[int]
    fixed: Estimate
    per_item: Estimate
    linear: bool | None
    """None with two sizes, where any line fits."""
    worst_miss: float
    """The line's largest error at one size, as a share of the time measured there."""
    figure: Figure = "p50"


class Ranking(Struct):
    """Variants of one job, as indices into the cases."""

    name: str
    cases: list[int]
    """Fastest first."""
    tied: list[int]
    """Those that can't be told from the first."""
    command: str | None = None
    """Reruns the first alone."""
    figure: Figure = "p50"
    untested: list[int] = []
    """Those that had too few rounds to be judged against the first."""
    variants: list[str] = []
    """The parameters in which its cases may differ."""


class Searched(Struct):
    """A search through the variants of one job."""

    name: str
    strategy: str
    cases: list[int]
    """In the order tried."""
    size: float
    """How many variants there are."""
    counted: bool
    """Whether `size` is exact."""
    own_seconds: float
    """The time spent on choosing what to try."""


class Comparison(Struct, kw_only=True):
    """B against A."""

    name: str
    a: int | None
    b: int | None
    """Indices into the cases; None where that side lacks the case."""
    ratio: Estimate | None = None
    verdict: Verdict = "inconclusive"
    threshold: float
    reason: str | None = None
    metric: str | None = None
    """What was compared. Where it is missing, each side's `ranked_on`."""
    figure: Figure = "p50"
    """What `ratio` is of."""
    ratios: dict[Figure, Estimate] = {}
    """Of every figure that the verdict rests on."""
    unjudged: bool = False
    """A has a figure, but B has none, or there was too little data for any verdict."""

    secondary: bool = False
    """It judges memory, or the clock that its cases are not ranked on."""

    @property
    def is_of_memory(self) -> bool:
        """Whether it judges allocation, for which `slower` means more."""
        return self.metric in MEMORY_METRICS

    def each_ratio(self) -> list[tuple[Figure, Estimate | None]]:
        """`ratios`, or the one `ratio` of a file that lacks them."""
        return [*self.ratios.items()] or [(self.figure, self.ratio)]


class Finding(Struct):
    """A row of the dispatch breakdown."""

    name: str
    time: Estimate | None
    clock: str
    queue: str
    note: str = ""
    key: str = ""
    """Names the row for programs, whatever its wording."""


def a_of_each_b(comparisons: list[Comparison]) -> dict[int, int]:
    """The index of the case that each B is compared with, by B's own."""
    return {each.b: each.a for each in comparisons if each.a is not None and each.b is not None}
