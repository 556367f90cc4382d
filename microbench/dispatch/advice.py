"""What to do about the figures of the breakdown."""

from collections.abc import Iterator

from microbench.dispatch.page import DispatchPage
from microbench.dispatch.rows import BREAK_EVEN_SHARES
from microbench.dispatch.spec import DispatchSpec
from microbench.result import units
from microbench.result.conclusions import Finding


def in_general(rows: list[Finding], page: DispatchPage) -> Iterator[str]:
    """Advice to C programs, and to those that launch in the page's second way."""
    times = {row.key: row.time for row in rows if row.time}

    def for_both(key: str) -> str:
        found = ((times.get(key.format(call)), caller) for call, caller in page.callers.items())
        return " or ".join(f"{units.figure(time)} from {caller}" for time, caller in found if time)

    if trips := for_both("round-trip-{}"):
        yield f"Stay on the host for work that takes it less than {trips}, transfers aside."
        yield "Batch launches and wait once: each wait in between costs up to that much."
    share = BREAK_EVEN_SHARES[0]
    if limits := for_both(f"break-even-{{}}-{share}"):
        yield f"Fuse kernels shorter than {limits}. Above that, launches cost under {share:.0%}."
    yield from page.advice(times)


def for_own_case(rows: list[Finding], spec: DispatchSpec, page: DispatchPage) -> Iterator[str]:
    """The share of the user's chain that is overhead, and what would save it."""
    times = {row.key: row.time for row in rows if row.time}
    call, caller = page.second_call
    if spec.duration is None or not {"own-bare", "own-events", f"own-{call}"} <= times.keys():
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
        f"{share('own-events')} with events, and {share(f'own-{call}')} from {caller}."
    )
    yield (
        f"Fusing them would save {saving('fuse-native', 'own-bare')} from C, and "
        f"{saving(f'fuse-{call}', f'own-{call}')} from {caller}. Dropping events in C would save "
        f"{saving('drop', 'own-events')}."
    )
