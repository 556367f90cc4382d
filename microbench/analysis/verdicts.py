"""From a ratio to a verdict."""

from microbench.analysis.rounds import common_figure
from microbench.errors import InputError
from microbench.plan.numbers import fraction
from microbench.result.model import Case, Comparison, Verdict
from microbench.stats.estimate import Estimate

DEFAULT_THRESHOLD = 0.02


def share(option: str, given: str | float | None) -> float | None:
    """An option such as `--threshold 5%` as a fraction."""
    try:
        return None if given is None else fraction(given)
    except InputError as error:
        raise InputError(f"{option}: {error}") from None


def threshold_for(first: Case, given: float | None) -> float:
    """The change that matters. A suite's threshold counts on side A only, so B can't loosen it."""
    candidates = first.threshold, given, DEFAULT_THRESHOLD
    return next(each for each in candidates if each is not None)


def begin(
    name: str, cases: list[Case], a: int | None, b: int | None, threshold: float | None
) -> Comparison:
    """A comparison with no ratio yet. It has a reason if it can't have one."""
    sides = {"A": None if a is None else cases[a], "B": None if b is None else cases[b]}
    chosen = threshold_for(next(case for case in sides.values() if case), threshold)
    reasons = [
        f"{side} is {case.status}" if case else f"missing from {side}"
        for side, case in sides.items()
        if not (case and case.measured)
    ]
    comparison = Comparison(
        name=name, a=a, b=b, threshold=chosen, reason="; ".join(reasons) or None
    )
    if not reasons:
        both = [case for case in sides.values() if case]
        comparison.metric, comparison.figure = common_metric(*both), common_figure(both)
    return comparison


def common_metric(*cases: Case) -> str:
    """The metric to compare: the one that they are ranked on, if they agree on it and its unit."""
    kinds = {(case.ranked_on, case.unit(case.ranked_on)) for case in cases}
    return cases[0].ranked_on if len(kinds) == 1 else "host"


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


def settled(ratio: Estimate | None, threshold: float) -> bool:
    """Whether the whole interval lies on one side of each threshold, so more data is not needed."""
    band = 1 + threshold
    return ratio is not None and ratio.excludes(band) and ratio.excludes(1 / band)
