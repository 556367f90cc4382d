"""The words for each kind of notice."""

from collections.abc import Callable, Mapping, Sequence

from microbench.fixture.remarks import Notice
from microbench.result.model import Result
from microbench.result.units import quantity


def put_in_words(result: Result) -> None:
    """Fill in each case's `warnings` from its notices."""
    for case in result.cases:
        case.warnings = list(map(words, case.notices))


def words(notice: Notice) -> str:
    """What a notice says. A plugin's notice brings its own text."""
    wording = _WORDING.get(notice.kind, "{text}")
    return wording.format(**notice.facts) if isinstance(wording, str) else wording(**notice.facts)


def _levels(states: Sequence[float], unit: str) -> str:
    low, high, share = states
    return f"about {quantity(low, unit)} ({1 - share:.0%}) or {quantity(high, unit)} ({share:.0%})"


def _faster_or_slower(change: float) -> str:
    return f"{abs(change):.0%} {'slower' if change > 0 else 'faster'}"


def _drift_within(change: float) -> str:
    advice = "try a larger --warmup" if change < 0 else "look for state that builds up, or heat"
    return (
        f"Drift within processes: iterations became {_faster_or_slower(change)}. The figures "
        f"depend on how long each process runs; {advice}."
    )


def _left_out(counts: Mapping[str, Sequence[int]]) -> str:
    parts = (f"{bad:,} of {total:,} readings of {name}" for name, (bad, total) in counts.items())
    return (
        f"{' and '.join(parts)} were left out: they were missing, or came from stamps that were "
        "zero, reversed or at odds with the host's clock."
    )


_WORDING: dict[str, str | Callable[..., str]] = {
    "asserts-off": "Python runs with -O, so verify's asserts are off.",
    "device-far-below-host": lambda device, host: (
        f"Device time is far below host time: {quantity(device)} of {quantity(host)}. "
        "Check that run returns the event of every command."
    ),
    "drift-between": lambda change: (
        f"Drift between processes: later ones were {_faster_or_slower(change)}. The machine "
        "changed during the run, so a later run may fall outside this interval."
    ),
    "drift-within": _drift_within,
    "failed-in-company": (
        "It went wrong once after other cases ({reason}), but not alone. It has an intermittent "
        "fault, or another case corrupts the process."
    ),
    "host-in-common": (
        "It is ranked on host time, and not on {metric}: a case that it is measured against lacks "
        "that metric, or has another unit for it."
    ),
    "left-out": _left_out,
    "no-device-time": "No device time: {cause}.",
    "observer-missing": "The plugin {plugin} did not observe it: the worker lacks it ({cause}).",
    "printed": "It printed output, which ended: {ending}",
    "slow-drift": (
        "Slow drift between processes: neighbours ran alike (correlation {correlation:.2f}). "
        "The interval is widened for it, but may still be too narrow; try a longer --max-time."
    ),
    "still-warming": "It was still getting faster when warm-up gave up. Try a larger --warmup.",
    "two-states-between": lambda states, unit: (
        f"Two states between processes: they ran at {_levels(states, unit)}. p50 depends on the "
        "mix, so another run may land on either; compare with `microbench ab`."
    ),
    "two-states-within": lambda states, unit: (
        f"Two states within processes: iterations took {_levels(states, unit)}. p50 shows only "
        "one of them; the mean gives the cost over many iterations."
    ),
}
