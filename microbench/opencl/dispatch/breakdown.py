"""From the dispatch cases to the rows of the breakdown. Differences are taken round by round."""

from collections.abc import Iterable

import numpy as np

from microbench.extension.commands import Case, Finding, across_rounds, side_by_side, units

CHAIN = 100
ARGUMENTS = 8
BREAK_EVEN_SHARES = 0.1, 0.5
CALLERS = {"native": "C", "direct": "pyopencl"}

_STAGES = {
    "queued_to_submit": ("Queued → submit", "one launch"),
    "submit_to_start": ("Submit → start", "one launch"),
    "start_to_end": ("Start → end", "one launch"),
    "queued_to_start": ("Queued → start", "clpeak's launch latency"),
}


def findings(cases: list[Case]) -> list[Finding]:
    """The rows for one device: the driver's costs, pyopencl's, the stamps and the break-evens."""
    named = {case.benchmark: case for case in cases}

    def whole(
        key: str, name: str, of: str, note: str, per: int = 1, metric: str = "host"
    ) -> Finding:
        clock, queue = ("host", "unprofiled") if metric == "host" else ("device", "profiled")
        if why := why_missing([named[of]], metric):
            return Finding(name, None, clock, queue, why, key)
        return Finding(
            name, named[of].figure("p50", metric).times(1 / per), clock, queue, note, key
        )

    def extra(key: str, name: str, more: str, less: str, note: str, per: int = CHAIN) -> Finding:
        queue = "one of each" if named[more].params["profiling"] else "unprofiled"
        times = side_by_side(named[each].by_round() for each in (more, less))
        if (why := why_missing([named[more], named[less]])) or not len(times):
            return Finding(name, None, "host", queue, why or "not measured in the same round", key)
        return Finding(name, across_rounds(times @ [1, -1] / per), "host", queue, note, key)

    def further(key: str, name: str, more: str, less: str, note: str) -> Finding:
        """Of a cost that the first launch of a chain has on both sides, or on neither."""
        return extra(key, name, more, less, note, CHAIN - 1)

    buffers = f"{ARGUMENTS} arguments"
    return [
        whole("round-trip-native", "Round trip of one launch", "single", "enqueue, then wait"),
        further(
            "bare", "Bare launch", "in-order", "single", f"in a chain of {CHAIN}, with no events"
        ),
        further("make-event", "Making an event", "events", "in-order", "that nothing waits on"),
        further("wait-event", "Waiting on an event", "chain", "events", "the last launch's"),
        further(
            "chained", "Each further launch", "chain", "single", "in an event chain: all three"
        ),
        whole("enqueue", "Host time in the enqueue call", "enqueue", "bare, with no wait", CHAIN),
        further("recorded", "Replayed launch", "recorded", "single", "from a command buffer"),
        extra(
            "arguments", f"{buffers}, set once", "arguments", "in-order", "buffers, against none"
        ),
        extra(
            "set-each", f"{buffers}, set each time", "arguments-each", "arguments", "against once"
        ),
        extra(
            "local",
            "Local size left to the driver",
            "driver-local",
            "in-order",
            "against giving it",
        ),
        extra(
            "profiling", "Profiling", "chain-profiled", "chain", "an event chain, against without"
        ),
        whole(
            "round-trip-direct", "Round trip from pyopencl", "single-direct", "enqueue, then wait"
        ),
        further(
            "direct", "Launch from pyopencl", "direct", "single-direct", "it always makes an event"
        ),
        extra("binding", "What pyopencl adds", "direct", "events", "beyond that event"),
        extra(
            "python", "Python's kernel(...) call", "python", "direct", "against the direct enqueue"
        ),
        *(
            whole(metric, name, "single-profiled", note, metric=metric)
            for metric, (name, note) in _STAGES.items()
        ),
        whole("gap", "Gap between kernels", "chain-profiled", "end to next start", metric="gap"),
        *(
            break_even(
                [c for c in cases if c.benchmark == f"spin-{call}" and c.measured], share, call
            )
            for call in CALLERS
            for share in BREAK_EVEN_SHARES
        ),
    ]


def why_missing(cases: Iterable[Case], metric: str = "host") -> str | None:
    """Why a row that needs these cases has no figure, if it has none."""
    for case in cases:
        if metric not in case.metrics:
            return (case.reason or "the device's stamps can't be trusted").splitlines()[0]
    return None


def break_even(spins: list[Case], share: float, call: str) -> Finding:
    """The kernel duration at which overhead is this share of the total."""
    name = f"Overhead exceeds {share:.0%} below" + f", from {CALLERS[call]}" * (call != "native")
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
