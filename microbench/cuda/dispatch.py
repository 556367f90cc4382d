"""CUDA's part of `microbench dispatch`."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from microbench.extension.commands import CHAIN, DispatchPage, Estimate, Finding, Rows, units

_ARGUMENTS = 8
_BARE = {"size": CHAIN}
_LAUNCHES: dict[str, dict[str, Any]] = {
    "single": {},
    "single-graph": {"call": "graph"},
    "in-order": _BARE,
    "events": _BARE | {"events": "all"},
    "chain": _BARE | {"dependency": "event"},
    "streams": _BARE | {"dependency": "streams"},
    "enqueue": _BARE | {"wait_by": "none"},
    "graph": _BARE | {"call": "graph"},
    "arguments": _BARE | {"arguments": _ARGUMENTS},
    "timed": _BARE | {"events": "all", "profiling": True},
}
_LIBRARIES = {"torch": "PyTorch", "cupy": "CuPy"}


class CUDAPage(DispatchPage):
    """The driver's costs, a graph's, and what PyTorch and CuPy add."""

    launch_fixture, spin_fixture = "cuda-launch", "cuda-spin"
    second_call = "graph", "a graph"
    launches: ClassVar = _LAUNCHES
    libraries: ClassVar = {
        f"{start}{module}": (
            f"microbench_fixtures.cuda.with_{module}:{title}Launch",
            {"size": size},
        )
        for module, title in _LIBRARIES.items()
        for start, size in (("single-", 1), ("", CHAIN))
    }

    def findings(self, rows: Rows) -> list[Finding]:
        whole, extra, further = rows.whole, rows.extra, rows.further
        trip = "launch, then wait"
        found = [
            whole("round-trip-native", "Round trip of one launch", "single", trip),
            *rows.chain_costs(
                extra(
                    "make-event",
                    "Recording an event",
                    "events",
                    "in-order",
                    "that nothing waits on",
                )
            ),
            further("streams", "Changing streams", "streams", "chain", "two in turn, against one"),
            whole(
                "enqueue", "Host time in the launch call", "enqueue", "bare, with no wait", CHAIN
            ),
            extra("arguments", f"{_ARGUMENTS} arguments", "arguments", "in-order", "against none"),
            extra("profiling", "Timing in an event", "timed", "events", "against one without"),
            whole("round-trip-graph", "Round trip of a graph", "single-graph", "of one kernel"),
            further(
                "recorded", "Launch in a graph", "graph", "single-graph", f"one of {CHAIN} nodes"
            ),
        ]
        for key, title in _LIBRARIES.items():
            found += [
                whole(f"round-trip-{key}", f"Round trip from {title}", f"single-{key}", trip),
                further(
                    key, f"Launch from {title}", key, f"single-{key}", "adding 1 to one number"
                ),
                extra(f"{key}-adds", f"What {title} adds", key, "in-order", "to a bare launch"),
            ]
        return found

    def advice(self, times: Mapping[str, Estimate]) -> Iterator[str]:
        event, bare, node = (times.get(key) for key in ("make-event", "bare", "recorded"))
        if event and bare and (event.low or 0) > 0 and bare.value > 0:
            yield (
                f"Record no event that you do not wait on: each adds {units.figure(event)}, "
                f"or {event.value / bare.value:.0%}."
            )
        dearer = [
            f"{units.figure(time)} from {title}"
            for key, title in {"bare": "C", **_LIBRARIES}.items()
            if node and (time := times.get(key)) and (time.low or 0) > (node.high or time.value)
        ]
        if node and dearer:
            yield (
                f"Capture a repeated chain as a graph: each launch is then {units.figure(node)}, "
                f"against {', '.join(dearer)}."
            )
