"""A case's figures, and the patterns in its samples that a reader should know of."""

import numpy as np

from microbench.result.model import Case, Counts
from microbench.stats import patterns
from microbench.stats.summary import summarise

BETWEEN_PROCESSES = ("two-states-between", "drift-between", "slow-drift")
"""The kinds of notice that are about the machine, whose effect paired rounds cancel."""
_WAIT_NANOSECONDS, _WAIT_FACTOR = 500_000, 4
"""Launching and waiting can explain a host time up to this, plus so many times the device's."""


def conclude(case: Case) -> None:
    """Fill in the metrics, counts, rates and notices of a case from its samples."""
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
            case.metrics[metric] = summarise(samples)
        if discarded:
            left_out[metric] = [discarded, kept + discarded]
    if left_out:
        case.warn("left-out", counts=left_out)
    if case.is_timed and case.p50.value > 0:
        case.rates = {name: case.p50.rate(amount) for name, amount in case.work.items()}
    if case.device and "device" in case.metrics:
        host, device = (case.metrics[name]["p50"].value for name in ("host", "device"))
        if host > _WAIT_NANOSECONDS + _WAIT_FACTOR * device:
            case.warn("device-far-below-host", device=device, host=host)
    _note_patterns(case)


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
