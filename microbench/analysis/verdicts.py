"""From a ratio to a verdict."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self, get_args

from msgspec.structs import replace

from microbench.analysis.rounds import common_figure, common_metric
from microbench.errors import InputError, unknown
from microbench.fixture.remarks import MEMORY_METRICS
from microbench.plan.numbers import fraction
from microbench.result.conclusions import Comparison, Figure, Verdict
from microbench.result.model import Case
from microbench.stats.estimate import Estimate

DEFAULT_THRESHOLD = 0.02
"""About what the layout of memory alone can do to a figure."""
LEAST_BYTES = 256
"""Less counts as this much. Nothing has no ratio, and one small object comes and goes by chance."""


@dataclass(frozen=True)
class Criteria:
    """What a comparison judges, and the change that matters."""

    threshold: float | None
    figures: tuple[Figure, ...]
    """Of time. There are none where only memory is judged."""
    memory: tuple[str, ...]
    """The metrics of memory to judge, where they were measured."""

    @classmethod
    def of(cls, threshold: str | float | None, on: str | None) -> Self:
        """From what was given. p50 alone would miss pauses, and the mean alone is noisier."""
        if on is not None and on not in (valid := (*get_args(Figure), *MEMORY_METRICS)):
            raise unknown("figure for --on", str(on), valid)
        figures = [name for name in get_args(Figure) if name in ((on,) if on else ("p50", "mean"))]
        memory = (on,) if on in MEMORY_METRICS else MEMORY_METRICS
        return cls(share("--threshold", threshold), tuple(figures), memory)

    def figures_for(self, cases: Sequence[Case]) -> tuple[Figure, ...]:
        """The figures on which some cases can be compared."""
        return self.figures if common_figure(cases) == "p50" or not self.figures else ("mean",)

    def threshold_for(self, first: Case) -> float:
        """A suite's threshold counts on side A only, so B can't loosen it."""
        candidates = first.threshold, self.threshold, DEFAULT_THRESHOLD
        return next(each for each in candidates if each is not None)


def share(option: str, given: str | float | None) -> float | None:
    """An option such as `--threshold 5%` as a fraction."""
    try:
        return None if given is None else fraction(given)
    except InputError as error:
        raise InputError(f"{option}: {error}") from None


def begin(
    name: str, cases: list[Case], a: int | None, b: int | None, criteria: Criteria
) -> Comparison:
    """A comparison with no ratio yet. It has a reason if it can't have one."""
    sides = {"A": None if a is None else cases[a], "B": None if b is None else cases[b]}
    lacking = {side: case for side, case in sides.items() if not (case and case.measured)}
    reasons = (
        f"{s} is {case.status}" if case else f"missing from {s}" for s, case in lacking.items()
    )
    return Comparison(
        name=name,
        a=a,
        b=b,
        threshold=criteria.threshold_for(next(case for case in sides.values() if case)),
        reason="; ".join(reasons) or None,
        unjudged=list(lacking) == ["B"],
    )


def other_clock(cases: Sequence[Case], criteria: Criteria) -> list[str]:
    """For work whose back end sees all of it: of host and device time, the one that does not rank.

    A change to either can hide behind the other.
    """
    ranked = common_metric(cases)
    known = criteria.figures and all(case.kernels for case in cases)
    return [name for name in ("host", "device") if name != ranked] if known else []


def with_others(
    comparison: Comparison,
    cases: Sequence[Case],
    criteria: Criteria,
    ratio_of: Callable[[str], Estimate | None],
    too_little: str,
) -> list[Comparison]:
    """A comparison of times, if those are judged, and those of any other clock and of memory."""
    found = [comparison] if criteria.figures else []
    for metric in (*other_clock(cases, criteria), *criteria.memory):
        measured = all(metric in case.metrics for case in cases)
        if measured or not criteria.figures:
            name = f"{comparison.name}, {metric}"
            own = replace(comparison, name=name, metric=metric, verdict="inconclusive", reason=None)
            ratio = ratio_of(metric) if measured else None
            reason = too_little if measured else "it was not measured with --memory"
            own.unjudged, own.secondary = False, True
            judge(own, {"p50": ratio} if ratio else {}, reason)
            found.append(own)
            if own.verdict == "slower" != comparison.verdict and not own.is_of_memory:
                comparison.verdict, comparison.reason = "slower", f"on {metric} time"
    return found


def judge(comparison: Comparison, ratios: dict[Figure, Estimate], too_little: str) -> None:
    """Give a comparison its ratios and verdict, or the reason `too_little` if they can't tell."""
    comparison.figure, comparison.ratio = next(iter(ratios.items()), ("p50", None))
    comparison.ratios = ratios
    if any(each.bounds for each in ratios.values()):
        comparison.verdict = joint_verdict(list(ratios.values()), comparison.threshold)
    else:
        comparison.reason, comparison.unjudged = too_little, True


def verdict(ratio: Estimate, threshold: float) -> Verdict:
    """What a ratio of B over A shows."""
    if not ratio.bounds:
        return "inconclusive"
    (low, high), band = ratio.bounds, 1 + threshold
    if low > 1 and ratio.value > band:
        return "slower"
    if high < 1 and ratio.value < 1 / band:
        return "faster"
    return "same" if 1 / band <= low and high <= band else "inconclusive"


def joint_verdict(ratios: Sequence[Estimate], threshold: float) -> Verdict:
    """`slower` if any figure is. Otherwise nothing reassuring while some figure may be slower."""
    verdicts = [verdict(ratio, threshold) for ratio in ratios]
    if "slower" in verdicts:
        return "slower"
    rose = [each for each, r in zip(verdicts, ratios, strict=True) if (r.low or 0) > 1]
    if "inconclusive" in rose or any(ratio.value > 1 + threshold for ratio in ratios):
        return "inconclusive"
    if "faster" in verdicts:
        return "inconclusive" if rose else "faster"
    return verdicts[0]


def settled(ratios: Iterable[Estimate], threshold: float) -> bool:
    """Whether one interval is past the threshold, or all are clear of it, so that ab can stop."""
    band, ratios = 1 + threshold, list(ratios)
    clear = [ratio.excludes(band) and ratio.excludes(1 / band) for ratio in ratios]
    return any((ratio.low or 0) > band for ratio in ratios) or (bool(clear) and all(clear))
