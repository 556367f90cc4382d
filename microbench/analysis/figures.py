"""A case's figures, and the patterns in its samples that a reader should know of."""

import numpy as np

from microbench.result.model import Case, Counts, Result
from microbench.stats import patterns
from microbench.stats.summary import summarise

BETWEEN_PROCESSES = ("two-states-between", "drift-between", "slow-drift")
"""The kinds of notice that are about the machine, whose effect paired rounds cancel."""
_FROM_SAMPLES = (
    *BETWEEN_PROCESSES,
    *("drift-within", "two-states-within", "left-out", "device-far-below-host"),
    *("first-call", "no-cpu"),
)
"""The kinds that are worked out here, and so afresh for a run that was resumed."""
_FIRST_CALL_FACTOR = 100
_FIRST_CALL_IN_ALL, _FIRST_CALL_IN_ONE = 0.5e6, 20e6
"""Nanoseconds. Cold caches can explain less in every process, and an interruption less in one."""
_LEAST_WATCHED = 0.04
"""Seconds. The system counts others' use of a CPU in ticks of a quarter of that."""
_STARVED = 0.1
"""The share of the time spent waiting for a CPU that shows in the figures."""
_WAIT_NANOSECONDS, _WAIT_FACTOR = 500_000, 4
"""Launching and waiting can explain a host time up to this, plus so many times the device's."""


def conclude(case: Case) -> None:
    """Fill in the metrics, counts, rates and notices of a case from its samples."""
    case.notices = [notice for notice in case.notices if notice.kind not in _FROM_SAMPLES]
    if case.status == "ok" and not case.processes:
        case.status, case.reason = "skipped", "the run ended before it was measured"
    elif case.status == "ok" and not case.by_process():
        case.status = "failed"
        case.reason = f"it is ranked on {case.ranked_on}, and every reading of that was missing"
    if case.status != "ok":
        return
    left_out = {}
    for metric in dict.fromkeys(name for process in case.processes for name in process.samples):
        samples = case.by_process(metric)
        kept = sum(map(len, samples))
        discarded = sum(process.discarded.get(metric, 0) for process in case.processes)
        case.counts[metric] = Counts(len(samples), kept, discarded)
        if samples:
            case.metrics[metric] = summarise(samples, case.earlier * (metric == case.ranked_on))
        if discarded:
            left_out[metric] = [discarded, kept + discarded]
    if left_out:
        case.warn("left-out", counts=left_out)
    if case.is_timed and case.p50.value > 0:
        case.rates = {name: case.p50.rate(amount) for name, amount in case.work.items()}
        case.mean_rates = {name: case.figure("mean").rate(n) for name, n in case.work.items()}
    if case.device and "device" in case.metrics and not case.kernels:
        host, device = (case.metrics[name]["p50"].value for name in ("host", "device"))
        if host > _WAIT_NANOSECONDS + _WAIT_FACTOR * device:
            case.warn("device-far-below-host", device=device, host=host)
    _note_patterns(case)
    _note_first_call(case)
    _note_contention(case)


def conclude_unfinished(result: Result) -> None:
    """Give figures to the cases of a journal."""
    for case in result.cases:
        case.stopped = case.stopped or "interrupted"
        conclude(case)


def _note_first_call(case: Case) -> None:
    firsts = [process.first_call for process in case.processes if process.first_call]
    if case.device or not firsts:  # Drivers compile at the first launch, as their users know.
        return
    # A cache on disk is filled by the first process alone.
    for first, least in ((np.median(firsts), _FIRST_CALL_IN_ALL), (firsts[0], _FIRST_CALL_IN_ONE)):
        if first > max(least, _FIRST_CALL_FACTOR * case.figure("p50", "host").value):
            case.warn("first-call", first=float(first), rest=case.figure("p50", "host").value)


def _note_contention(case: Case) -> None:
    if readings := [process.contention for process in case.processes if process.contention]:
        wall, waited, others = np.sum(readings, axis=0)
        if wall >= _LEAST_WATCHED and (share := min(waited, others) / wall) > _STARVED:
            case.warn("no-cpu", share=float(min(share, 1)))


def _note_patterns(case: Case) -> None:
    processes, unit = case.by_process(), case.unit(case.ranked_on)
    medians = np.array(list(case.by_round().values()))
    if states := patterns.two_states(medians):
        case.warn("two-states-between", states=list(states), unit=unit)
    if change := patterns.drift_between(medians):
        case.warn("drift-between", change=change)
    elif correlation := patterns.neighbour_correlation(medians):
        case.warn("slow-drift", correlation=correlation)
    if change := patterns.drift_within(processes):
        case.warn("drift-within", change=change)
    elif states := patterns.two_states_within(processes):
        case.warn("two-states-within", states=list(states), unit=unit)
