"""From the dispatch cases to the rows of the breakdown. Differences are taken round by round."""

from collections.abc import Iterator

import numpy as np

from microbench.extension.commands import Case, Finding, across_rounds, side_by_side, units

CHAIN = 100
ARGUMENTS = 8


def findings(cases: list[Case]) -> list[Finding]:
    """The rows for one device."""
    named = {case.benchmark: case for case in cases}

    def missing(*needed: Case, metric: str = "host") -> str | None:
        for case in needed:
            if metric not in case.metrics:
                return (case.reason or "the device's stamps can't be trusted").splitlines()[0]
        return None

    def plain(name: str, of: str, note: str, metric: str = "host", per: int = 1) -> Finding:
        clock, queue = ("host", "unprofiled") if metric == "host" else ("device", "profiled")
        if why := missing(named[of], metric=metric):
            return Finding(name, None, clock, queue, why)
        return Finding(name, named[of].metrics[metric]["p50"].times(1 / per), clock, queue, note)

    def extra(name: str, more: str, less: str, per: int, note: str) -> Finding:
        queue = "one of each" if named[more].params["profiling"] else "unprofiled"
        times = side_by_side(named[each].by_round() for each in (more, less))
        if (why := missing(named[more], named[less])) or not len(times):
            return Finding(name, None, "host", queue, why or "not measured in the same round")
        return Finding(name, across_rounds(times @ [1, -1] / per), "host", queue, note)

    spins = [case for case in cases if case.benchmark == "spin" and case.measured]
    buffers, links = f"{ARGUMENTS} arguments", CHAIN - 1
    round_trip = plain("Round trip of one launch", "single", "enqueue, then wait")
    round_trip.key = "round-trip"
    return [
        round_trip,
        extra("Each further launch", "chain", "single", links, f"in an event chain of {CHAIN}"),
        plain("Host time in the enqueue call", "enqueue", "the chain, with no wait", per=CHAIN),
        extra("Event dependency", "chain", "in-order", links, "against a plain in-order queue"),
        extra(f"{buffers}, set once", "arguments", "chain", CHAIN, "buffers, against none"),
        extra(
            f"{buffers}, set each time", "arguments-each", "arguments", CHAIN, "against set once"
        ),
        extra("Python's kernel(...) call", "python", "chain", CHAIN, "against the direct enqueue"),
        extra("Local size left to the driver", "driver-local", "chain", CHAIN, "against giving it"),
        extra("Profiling", "chain-profiled", "chain", CHAIN, "the chain with it, against without"),
        plain("Queued → submit", "single-profiled", "one launch", "queued_to_submit"),
        plain("Submit → start", "single-profiled", "one launch", "submit_to_start"),
        plain("Start → end", "single-profiled", "one launch", "start_to_end"),
        plain("Queued → start", "single-profiled", "clpeak's launch latency", "queued_to_start"),
        plain("Gap between kernels", "chain-profiled", "end to next start, in the chain", "gap"),
        *(_threshold(spins, share) for share in (0.1, 0.5)),
    ]


def _threshold(spins: list[Case], share: float) -> Finding:
    """The kernel duration at which overhead is this share of the total."""
    row = Finding(f"Overhead exceeds {share:.0%} below", None, "host", "unprofiled", "not measured")
    row.key = f"break-even-{share}"
    if len(spins) < 2:
        return row
    kernels, overheads = (
        np.log(side_by_side(case.by_round(metric) for case in spins).clip(1.0))
        for metric in ("kernel", "overhead")
    )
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
        row.time, row.note = time, "kernel duration; spin kernels against one fused"
    return row


def advice(rows: list[Finding]) -> Iterator[str]:
    """What to do about the figures."""
    times = {row.key: units.figure(row.time) for row in rows if row.time}
    if time := times.get("round-trip"):
        yield f"Stay on the host for work that takes it less than {time}, transfers aside."
        yield f"Batch launches and wait once: each wait in between costs up to {time}."
    if time := times.get("break-even-0.1"):
        yield f"Fuse kernels shorter than {time}. Above that, fusing saves under 10% in launches."
