"""What to do about the figures of the breakdown."""

from collections.abc import Iterator

from microbench.extension.commands import Finding, units
from microbench.opencl.dispatch.breakdown import BREAK_EVEN_SHARES, CALLERS
from microbench.opencl.dispatch.spec import DispatchSpec


def in_general(rows: list[Finding]) -> Iterator[str]:
    """Advice to C programs, and to those that use pyopencl."""
    times = {row.key: row.time for row in rows if row.time}

    def for_both(key: str) -> str:
        found = ((times.get(key.format(call)), caller) for call, caller in CALLERS.items())
        return " or ".join(f"{units.figure(time)} from {caller}" for time, caller in found if time)

    if trips := for_both("round-trip-{}"):
        yield f"Stay on the host for work that takes it less than {trips}, transfers aside."
        yield "Batch launches and wait once: each wait in between costs up to that much."
    share = BREAK_EVEN_SHARES[0]
    if limits := for_both(f"break-even-{{}}-{share}"):
        yield f"Fuse kernels shorter than {limits}. Above that, launches cost under {share:.0%}."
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


def for_own_case(rows: list[Finding], spec: DispatchSpec) -> Iterator[str]:
    """The share of the user's chain that is overhead, and what would save it."""
    times = {row.key: row.time for row in rows if row.time}
    if spec.duration is None or not {"own-bare", "own-events", "own-direct"} <= times.keys():
        return
    work = 1000 * spec.duration * spec.launches

    def share(key: str) -> str:
        return f"{(overhead := max(0, times[key].value)) / (overhead + work):.1%}"

    def saving(key: str, of: str) -> str:
        if not (time := times.get(key)) or (time.value if time.low is None else time.low) <= 0:
            return "nothing that shows"
        return f"{units.figure(time)} ({time.value / (times[of].value + work):.1%})"

    chain = f"{units.counted(spec.launches, 'launches')} of {units.quantity(1000 * spec.duration)}"
    yield (
        f"Your case, {chain}: overhead is {share('own-bare')} of the time from C, "
        f"{share('own-events')} with events, and {share('own-direct')} from pyopencl."
    )
    yield (
        f"Fusing them would save {saving('fuse-native', 'own-bare')} from C, and "
        f"{saving('fuse-direct', 'own-direct')} from pyopencl. Dropping events in C would save "
        f"{saving('drop', 'own-events')}."
    )
