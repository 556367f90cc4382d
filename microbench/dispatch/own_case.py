"""What a user's own chain of kernels pays, from chains of spinning kernels like theirs."""

from typing import Any

from microbench.analysis.rounds import side_by_side
from microbench.dispatch.page import DispatchPage
from microbench.dispatch.rows import why_missing
from microbench.dispatch.spec import DispatchSpec
from microbench.result.conclusions import Finding
from microbench.result.model import Case
from microbench.stats.paired import across_rounds

_SHORTEST, _LONGEST = 0.05, 100
"""Microseconds to spin for. Beyond, the host is far ahead, and only the noise goes on growing."""
_MOST_LAUNCHES = 200
"""The cost of each further launch has levelled out by then."""


def _ways(page: DispatchPage) -> dict[str, tuple[dict[str, Any], str, str, str]]:
    """By key: the parameters of the chain, the case of its first launch, and the row's words."""
    (call, caller), native = page.second_call, {"call": "native"}
    return {
        "own-bare": (native, "single", "Your overhead from C", "with no events"),
        "own-events": (native | {"events": "all"}, "single", "The same with events", "one each"),
        f"own-{call}": ({"call": call}, f"single-{call}", f"Your overhead from {caller}", "in all"),
    }


def spins(spec: DispatchSpec, page: DispatchPage) -> dict[str, dict[str, Any]]:
    """The parameters of `spin` for each way of launching the user's kernel."""
    if spec.duration is None:
        return {}
    duration = min(max(spec.duration, _SHORTEST), _LONGEST)
    size = {"duration": duration, "launches": min(max(spec.launches, 2), _MOST_LAUNCHES)}
    return {name: way | size for name, (way, *_) in _ways(page).items()}


def findings(named: dict[str, Case], spec: DispatchSpec, page: DispatchPage) -> list[Finding]:
    """The whole chain's overhead for each way, and what fusing or dropping events would save."""
    ways, (call, caller) = _ways(page), page.second_call

    def row(key: str, name: str, note: str, terms: dict[str, float]) -> Finding:
        """A weighted sum of round trips and of the overheads of further launches."""
        times = side_by_side(
            named[each].by_round("overhead" if each in ways else "host") for each in terms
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
            for way, (_, single, name, note) in ways.items()
        ),
        row("fuse-native", "Fusing saves, from C", "all into one", {"own-bare": further}),
        row(
            f"fuse-{call}", f"Fusing saves, from {caller}", "all into one", {f"own-{call}": further}
        ),
        row(
            "drop", "Dropping events saves", "from C", {"own-events": further, "own-bare": -further}
        ),
    ]
