"""What a user's own chain of kernels pays, from chains of spinning kernels like theirs."""

from typing import Any

from microbench.extension.commands import Case, Finding, across_rounds, side_by_side
from microbench.opencl.dispatch.breakdown import why_missing
from microbench.opencl.dispatch.spec import DispatchSpec

_WAYS = {
    "own-bare": ({"call": "native"}, "single", "Your overhead from C", "with no events"),
    "own-events": (
        {"call": "native", "events": "all"},
        "single",
        "The same with events",
        "one each",
    ),
    "own-direct": ({"call": "direct"}, "single-direct", "Your overhead from pyopencl", "in all"),
}
_SHORTEST, _LONGEST = 0.05, 100
"""Microseconds to spin for. Beyond, the host is far ahead, and only the noise goes on growing."""
_MOST_LAUNCHES = 200
"""The cost of each further launch has levelled out by then."""


def spins(spec: DispatchSpec) -> dict[str, dict[str, Any]]:
    """The parameters of `spin` for each way of launching the user's kernel."""
    if spec.duration is None:
        return {}
    duration = min(max(spec.duration, _SHORTEST), _LONGEST)
    size = {"duration": duration, "launches": min(max(spec.launches, 2), _MOST_LAUNCHES)}
    return {name: way | size for name, (way, *_) in _WAYS.items()}


def findings(cases: list[Case], spec: DispatchSpec) -> list[Finding]:
    """The whole chain's overhead for each way, and what fusing or dropping events would save."""
    named = {case.benchmark: case for case in cases}

    def row(key: str, name: str, note: str, terms: dict[str, float]) -> Finding:
        """A weighted sum of round trips and of the overheads of further launches."""
        times = side_by_side(
            named[each].by_round("overhead" if each in _WAYS else "host") for each in terms
        )
        if (why := why_missing(named[each] for each in terms)) or not len(times):
            return Finding(name, None, "host", "unprofiled", why or "not measured", key)
        total = across_rounds(times @ list(terms.values()))
        return Finding(name, total, "host", "unprofiled", note, key)

    if spec.duration is None:
        return []
    further = spec.launches - 1
    return [
        *(
            row(way, name, note, {single: 1, way: further})
            for way, (_, single, name, note) in _WAYS.items()
        ),
        row("fuse-native", "Fusing saves, from C", "all into one", {"own-bare": further}),
        row("fuse-direct", "Fusing saves, from pyopencl", "all into one", {"own-direct": further}),
        row(
            "drop", "Dropping events saves", "from C", {"own-events": further, "own-bare": -further}
        ),
    ]
