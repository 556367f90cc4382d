"""What a case's GPU did: its kernels, who set the pace, and its clocks."""

from microbench.result.model import Case
from microbench.result.units import counted, quantity

_MOST_KERNELS, _LONGEST_NAME = 8, 70
_HOST_BOUND = 0.5
"""Below this share of the host's time, making the kernels faster can't halve it."""


def kernel_rows(case: Case) -> list[dict[str, str]]:
    """Each of the longest kernels, with its share of them all."""
    total, rest = sum(each.time for each in case.kernels) or 1, case.kernels[_MOST_KERNELS:]
    rows = [(each.name, each.launches, each.time) for each in case.kernels[:_MOST_KERNELS]]
    if rest:
        launches, time = sum(each.launches for each in rest), sum(each.time for each in rest)
        rows.append((counted(len(rest), "others"), launches, time))
    return [
        {
            "kernel or copy": name[:_LONGEST_NAME] + "…" * (len(name) > _LONGEST_NAME),
            "launches": f"{round(launches, 2):,g}",
            "time": quantity(time),
            "share": f"{time / total:.0%}",
        }
        for name, launches, time in rows
    ]


def remarks(case: Case) -> list[tuple[str, str]]:
    """Sentences, each with its kind."""
    kind = "throttled" if any(each.throttled for each in case.clocks.values()) else "clocks"
    found = {"pace": _pace(case), kind: _clocks(case)} if case.measured else {}
    if case.measured and case.kernels:
        other = "host" if case.ranked_on == "device" else "device"
        found["basis"] = (
            "Host time includes the wait for the device; device time is that in which a kernel or "
            f"copy ran. Ranks and rates use {case.ranked_on} time; gates judge {other} time too."
        )
    return [(kind, text) for kind, text in found.items() if text]


def _pace(case: Case) -> str:
    if not (case.kernels and "device" in case.metrics):
        return ""
    host, device = (case.figure("p50", name).value for name in ("host", "device"))
    if device >= _HOST_BOUND * host:
        return ""
    launches = round(sum(each.launches for each in case.kernels))
    advice = (
        f"A graph, or fusing its {launches:,} launches, could save up to {quantity(host - device)}."
        if launches > 1
        else "Give it more work in each call, or wait less often."
    )
    return (
        f"The host is the limit: the device is busy for {device / host:.0%} of the time. {advice}"
    )


def _clocks(case: Case) -> str:
    burst, sustained = case.clocks.get("burst"), case.clocks.get("sustained")
    if not (latest := sustained or burst):
        return ""
    held = f", held down by {' and '.join(latest.throttled)}" * bool(latest.throttled)
    if not (burst and sustained and (held or sustained.mhz < burst.mhz)):
        return f"The GPU ran at {latest.mhz:,} MHz, and its memory at {latest.memory_mhz:,}{held}."
    which = "sustained load" if case.settle or case.long_visits else "bursts"
    return (
        f"In a burst it takes {quantity(burst.p50)}, at {burst.mhz:,} MHz. Sustained, it takes "
        f"{quantity(sustained.p50)}, at {sustained.mhz:,} MHz{held}. "
        f"The other figures are of {which}."
    )
