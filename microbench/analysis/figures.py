"""A case's figures, and what their patterns mean in plain words."""

from collections.abc import Iterator

import numpy as np

from microbench.result.model import Case, Counts
from microbench.result.units import quantity
from microbench.stats import patterns
from microbench.stats.summary import summarise

BETWEEN = "between processes"


def conclude(case: Case) -> None:
    """Fill in the metrics, counts, rates and warnings of a case from its samples."""
    if case.status == "ok" and not case.processes:
        case.status, case.reason = "skipped", "the run ended before it was measured"
    if case.status != "ok":
        return
    for metric in dict.fromkeys(name for process in case.processes for name in process.samples):
        samples = case.by_process(metric)
        kept = sum(map(len, samples))
        discarded = sum(process.discarded.get(metric, 0) for process in case.processes)
        case.counts[metric] = Counts(len(samples), kept, discarded)
        if samples:
            case.metrics[metric] = summarise(samples)
        if discarded:
            case.warn(
                f"{discarded:,} of {kept + discarded:,} readings of {metric} were left out: they "
                "were missing, or came from stamps that were zero, reversed or at odds with the "
                "host's clock."
            )
    if case.p50.value > 0:
        case.rates = {name: case.p50.rate(amount) for name, amount in case.work.items()}
    if "device" in case.metrics:
        host, device = (case.metrics[name]["p50"].value for name in ("host", "device"))
        if host > 500_000 + 4 * device:
            case.warn(
                f"Device time is far below host time: {quantity(device)} of {quantity(host)}. "
                "Check that run returns the event of every command."
            )
    for text in _patterns(case):
        case.warn(text)


def _patterns(case: Case) -> Iterator[str]:
    processes, unit = case.by_process(), case.unit(case.ranked_on)
    medians = np.array(list(case.round_medians().values()))

    def levels(states: tuple[float, float, float]) -> str:
        low, high, share = states
        return (
            f"about {quantity(low, unit)} ({1 - share:.0%}) or {quantity(high, unit)} ({share:.0%})"
        )

    if states := patterns.two_states(medians):
        yield (
            f"Two states {BETWEEN}: they ran at {levels(states)}. p50 depends on the mix, "
            "so another run may land on either; compare with `microbench ab`."
        )
    if change := patterns.drift_between(medians):
        yield (
            f"Drift {BETWEEN}: later ones were {_faster_or_slower(change)}. The machine "
            "changed during the run, so a later run may fall outside this interval."
        )
    elif correlation := patterns.neighbour_correlation(medians):
        yield (
            f"Slow drift {BETWEEN}: neighbours ran alike (correlation {correlation:.2f}). "
            "The interval is widened for it, but may still be too narrow; try a longer --max-time."
        )
    if change := patterns.drift_within(processes):
        advice = "try a larger --warmup" if change < 0 else "look for state that builds up, or heat"
        yield (
            f"Drift within processes: iterations became {_faster_or_slower(change)}. The figures "
            f"depend on how long each process runs; {advice}."
        )
    elif states := patterns.two_states_within(processes):
        yield (
            f"Two states within processes: iterations took {levels(states)}. p50 shows only one "
            "of them; the mean gives the cost over many iterations."
        )


def _faster_or_slower(change: float) -> str:
    return f"{abs(change):.0%} {'slower' if change > 0 else 'faster'}"
