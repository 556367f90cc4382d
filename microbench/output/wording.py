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
        "changed during the run, which widens the interval."
    ),
    "drift-within": _drift_within,
    "failed-in-company": (
        "It went wrong once after other cases ({reason}), but not alone. It has an intermittent "
        "fault, or another case corrupts the process."
    ),
    "first-call": lambda first, rest: (
        f"The first call took {quantity(first)}, {first / max(rest, 1):,.0f} times as long as the "
        "rest. If it fills a cache, the figures are of that cache; clear it in reset."
    ),
    "host-in-common": (
        "It is ranked on host time, and not on {metric}: a case that it is measured against lacks "
        "that metric, has another unit for it, or has it from another driver."
    ),
    "left-out": _left_out,
    "long-look-failed": (
        "It failed when one process ran it for longer ({reason}), so only its first moments were "
        "seen."
    ),
    "no-cpu": (
        "The worker did not have its CPU: it waited for one {share:.0%} of the time, while other "
        "processes ran. The figures are too high. Stop those, or pick a free CPU with --affinity."
    ),
    "one-pause": lambda pause, unit: (
        f"One long look met pauses of up to {quantity(pause, unit)}, and the next did not. If they "
        "are the work's own, the mean is too low; measure more --iterations."
    ),
    "rare-pauses": lambda pause, unit: (
        f"It pauses now and then, for up to {quantity(pause, unit)}, which short visits missed. So "
        "it was measured in long ones. The mean includes the pauses, and p50 does not."
    ),
    "steady-state": lambda early, unit: (
        f"It changes after a while: p50 is {quantity(early, unit)} at first. The figures are of "
        "the steady state that follows."
    ),
    "in-this-process": (
        "It was measured in the calling process, as forks of that lack its threads or its device, "
        "or have to copy its data. Its side effects remain, and all rounds share that one process."
    ),
    "energy-with-reset": "Its energy includes that of reset or --cold, as the counter does.",
    "no-energy": "No energy: {cause}.",
    "no-device-time": "No device time: {cause}.",
    "observer-missing": "The plugin {plugin} did not observe it: the worker lacks it ({cause}).",
    "printed": "It printed output, which ended: {ending}",
    "slow-drift": (
        "Slow drift between processes: neighbours ran alike (correlation {correlation:.2f}). "
        "To meet more of the machine's states, try --span."
    ),
    "still-warming": "It was still getting faster when warm-up gave up. Try a larger --warmup.",
    "tests-share-a-process": (
        "It shared a process with other tests, as under pytest: its module or shared fixtures are "
        "slow to set up, and leave threads or open files that a fork can't have."
    ),
    "two-states-between": lambda states, unit: (
        f"Two states between processes: they ran at {_levels(states, unit)}. p50 depends on the "
        "mix, so another run may land on either; compare with `microbench ab`."
    ),
    "two-states-within": lambda states, unit: (
        f"Two states within processes: iterations took {_levels(states, unit)}. p50 shows only "
        "one of them; the mean gives the cost over many iterations."
    ),
}
