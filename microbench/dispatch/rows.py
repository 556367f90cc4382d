"""From the dispatch cases to the rows of the breakdown. Differences are taken round by round."""

from collections.abc import Iterable

import numpy as np

from microbench.analysis.rounds import side_by_side
from microbench.result import units
from microbench.result.conclusions import Finding
from microbench.result.model import Case
from microbench.stats.paired import across_rounds

CHAIN = 100
BREAK_EVEN_SHARES = 0.1, 0.5


class Rows:
    """Makes rows from one device's cases, which it finds by their names on the page."""

    def __init__(self, cases: dict[str, Case]) -> None:
        self._named = cases

    def whole(
        self, key: str, name: str, of: str, note: str, per: int = 1, metric: str = "host"
    ) -> Finding:
        """One case's p50, over a number of launches."""
        clock, queue = ("host", "unprofiled") if metric == "host" else ("device", "profiled")
        if why := why_missing([case := self._named[of]], metric):
            return Finding(name, None, clock, queue, why, key)
        return Finding(name, case.figure("p50", metric).times(1 / per), clock, queue, note, key)

    def extra(
        self, key: str, name: str, more: str, less: str, note: str, per: int = CHAIN
    ) -> Finding:
        """What each launch of one chain costs beyond one of another."""
        cases = self._named[more], self._named[less]
        queue = "one of each" if cases[0].params.get("profiling") else "unprofiled"
        times = side_by_side(each.by_round() for each in cases)
        if (why := why_missing(cases)) or not len(times):
            return Finding(name, None, "host", queue, why or "not measured in the same round", key)
        return Finding(name, across_rounds(times @ [1, -1] / per), "host", queue, note, key)

    def further(self, key: str, name: str, more: str, less: str, note: str) -> Finding:
        """The same for a cost that the first launch of a chain has on both sides, or on neither."""
        return self.extra(key, name, more, less, note, CHAIN - 1)

    def chain_costs(self, event: Finding) -> list[Finding]:
        """A chained launch's three parts, of which `event` is the back end's own, and their sum."""
        further, bare = self.further, f"in a chain of {CHAIN}, with no events"
        return [
            further("bare", "Bare launch", "in-order", "single", bare),
            event,
            further("wait-event", "Waiting on an event", "chain", "events", "the last launch's"),
            further(
                "chained", "Each further launch", "chain", "single", "in an event chain: all three"
            ),
        ]


def why_missing(cases: Iterable[Case], metric: str = "host") -> str | None:
    """Why a row that needs these cases has no figure, if it has none."""
    for case in cases:
        if metric not in case.metrics:
            return (case.reason or "the device's stamps can't be trusted").splitlines()[0]
    return None


def break_even(spins: list[Case], share: float, call: str, caller: str) -> Finding:
    """The kernel duration at which overhead is this share of the total."""
    name = f"Overhead exceeds {share:.0%} below" + f", from {caller}" * (call != "native")
    row = Finding(name, None, "host", "unprofiled", "not measured", f"break-even-{call}-{share}")
    if len(spins) < 2:
        return row
    kernels, overheads = (
        np.log(side_by_side(case.by_round(metric) for case in spins).clip(1.0))
        for metric in ("kernel", "overhead")
    )
    if not len(kernels):
        return row
    # Where overhead is steady, its ratio to the kernel is a line on log scales. Forcing the ratio
    # to fall as kernels lengthen keeps a noisy long kernel from making a second crossing.
    odds = np.minimum.accumulate(overheads - kernels, axis=1)
    wanted = np.log(share / (1 - share))
    crossings = [np.interp(-wanted, -x, y) for x, y in zip(odds, kernels, strict=True)]
    time = across_rounds(np.exp(crossings))
    if np.median(odds[:, 0]) < wanted:
        row.note = f"less than the shortest kernel tried, {units.quantity(time.value)}"
    elif np.median(odds[:, -1]) > wanted:
        row.note = f"more than the longest kernel tried, {units.quantity(time.value)}"
    else:
        row.time, row.note = time, "kernel duration; a chain against one fused"
    return row
