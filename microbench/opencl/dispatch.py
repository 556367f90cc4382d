"""OpenCL's part of `microbench dispatch`."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from microbench.extension.commands import CHAIN, DispatchPage, Estimate, Finding, Rows, units

ARGUMENTS = 8
_BARE = {"size": CHAIN, "dependency": "in-order"}
_LAUNCHES: dict[str, dict[str, Any]] = {
    "single": {},
    "single-direct": {"call": "direct"},
    "single-profiled": {"profiling": True},
    "in-order": _BARE,
    "events": _BARE | {"events": "all"},
    "chain": {"size": CHAIN},
    "enqueue": _BARE | {"wait_by": "none"},
    "recorded": _BARE | {"call": "recorded"},
    "arguments": _BARE | {"arguments": ARGUMENTS},
    "arguments-each": _BARE | {"arguments": ARGUMENTS, "set_arguments": "each"},
    "driver-local": _BARE | {"driver_local": True},
    "chain-profiled": {"size": CHAIN, "profiling": True},
    "direct": _BARE | {"call": "direct"},
    "python": _BARE | {"call": "python"},
}
_STAGES = {
    "queued_to_submit": ("Queued → submit", "one launch"),
    "submit_to_start": ("Submit → start", "one launch"),
    "start_to_end": ("Start → end", "one launch"),
    "queued_to_start": ("Queued → start", "clpeak's launch latency"),
}


class OpenCLPage(DispatchPage):
    """The driver's costs, pyopencl's, and the device's stamps."""

    launch_fixture, spin_fixture = "launch-latency", "spin"
    second_call = "direct", "pyopencl"
    launches: ClassVar = _LAUNCHES
    is_default = True

    def findings(self, rows: Rows) -> list[Finding]:
        whole, extra, further = rows.whole, rows.extra, rows.further
        buffers = f"{ARGUMENTS} arguments"
        return [
            whole("round-trip-native", "Round trip of one launch", "single", "enqueue, then wait"),
            *rows.chain_costs(
                further(
                    "make-event", "Making an event", "events", "in-order", "that nothing waits on"
                )
            ),
            whole(
                "enqueue", "Host time in the enqueue call", "enqueue", "bare, with no wait", CHAIN
            ),
            further("recorded", "Replayed launch", "recorded", "single", "from a command buffer"),
            extra(
                "arguments",
                f"{buffers}, set once",
                "arguments",
                "in-order",
                "buffers, against none",
            ),
            extra(
                "set-each",
                f"{buffers}, set each time",
                "arguments-each",
                "arguments",
                "against once",
            ),
            extra(
                "local",
                "Local size left to the driver",
                "driver-local",
                "in-order",
                "against giving it",
            ),
            extra(
                "profiling",
                "Profiling",
                "chain-profiled",
                "chain",
                "an event chain, against without",
            ),
            whole(
                "round-trip-direct",
                "Round trip from pyopencl",
                "single-direct",
                "enqueue, then wait",
            ),
            further(
                "direct",
                "Launch from pyopencl",
                "direct",
                "single-direct",
                "it always makes an event",
            ),
            extra("binding", "What pyopencl adds", "direct", "events", "beyond that event"),
            extra(
                "python",
                "Python's kernel(...) call",
                "python",
                "direct",
                "against the direct enqueue",
            ),
            *(
                whole(metric, name, "single-profiled", note, metric=metric)
                for metric, (name, note) in _STAGES.items()
            ),
            whole(
                "gap", "Gap between kernels", "chain-profiled", "end to next start", metric="gap"
            ),
        ]

    def advice(self, times: Mapping[str, Estimate]) -> Iterator[str]:
        event, bare = times.get("make-event"), times.get("bare")
        if event and bare and (event.low or 0) > 0 and bare.value > 0:
            yield (
                f"In C, ask for no event that you do not wait on: each adds {units.figure(event)}, "
                f"or {event.value / bare.value:.0%}. pyopencl always makes one."
            )
        if (call := times.get("python")) and (call.low or 0) > 0:
            yield (
                "In pyopencl, set arguments once and call enqueue_nd_range_kernel: it saves "
                f"{units.figure(call)} on kernel(...)."
            )
        if (
            (replayed := times.get("recorded"))
            and bare
            and (replayed.high or bare.value) < (bare.low or 0)
        ):
            yield "In C, record a chain that repeats in a command buffer: replaying it is cheaper."
