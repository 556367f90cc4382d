"""The cases behind the dispatch breakdown, measured interleaved."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from microbench import InputError, Options, Result
from microbench.extension.commands import (
    Case,
    FixtureJob,
    PlannedCase,
    Run,
    Session,
    api_call,
    execute,
    until_precise,
)
from microbench.opencl.dispatch import advice, own_case
from microbench.opencl.dispatch.breakdown import ARGUMENTS, CHAIN, findings
from microbench.opencl.dispatch.spec import DispatchSpec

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
_SPINS = {"duration": [0.25, 1, 4, 16, 64, 256], "launches": [100, 100, 100, 60, 30, 12]}
"""Microseconds that span the break-even points of known drivers, in chains of up to 3 ms."""
_ONE_CASE_SECONDS = 1.0
"""Less than a lone case gets: the rows are differences within rounds, in which drift cancels."""


def measure_dispatch(options: Options | Mapping[str, Any] | None = None, **keywords: Any) -> Result:
    """Where a launch's time goes, as the rows of `result.breakdown`.

    With `duration` and `launches`, it also says what overhead a chain of such kernels pays.
    """
    run = Dispatch(DispatchSpec.from_keywords(keywords), Options.of(options))
    return execute(run, api_call("measure_dispatch", **keywords))


class Dispatch(Run):
    """A short set of launch variants, and a ladder of kernel durations for C and for pyopencl."""

    def __init__(self, spec: DispatchSpec, options: Options) -> None:
        if spec.duration is None and "launches" in spec.given():
            raise InputError("--launches needs --duration: how long each of those kernels runs.")
        jobs = [
            FixtureJob("launch-latency", given, options, benchmark=name)
            for name, given in _LAUNCHES.items()
        ]
        spins = {f"spin-{call}": _SPINS | {"call": call} for call in ("native", "direct")}
        jobs += [
            FixtureJob("spin", given, options, [list(_SPINS)], benchmark=name)
            for name, given in (spins | own_case.spins(spec)).items()
        ]
        super().__init__(jobs, options)
        self._spec = spec

    def measure(self, session: Session) -> None:
        until_precise(session, session.plans, self.options, _ONE_CASE_SECONDS, long_look=False)

    def conclude(self, result: Result, plans: list[PlannedCase]) -> None:
        by_device: dict[object, list[Case]] = defaultdict(list)
        for case in result.cases:
            by_device[case.params.get("device")].append(case)
        for device, cases in by_device.items():
            prefix = "" if device is None else f"Device {device}: "
            rows = findings(cases) + own_case.findings(cases, self._spec)
            notes = [*advice.in_general(rows), *advice.for_own_case(rows, self._spec)]
            result.notes += [prefix + text for text in notes]
            for row in rows:
                row.name = prefix + row.name
            result.breakdown += rows
