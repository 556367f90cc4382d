"""The cases behind the dispatch breakdown, measured interleaved."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from microbench import Options, Result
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
from microbench.opencl.dispatch.breakdown import ARGUMENTS, CHAIN, advice, findings

_LAUNCHES: dict[str, dict[str, Any]] = {
    "single": {},
    "single-profiled": {"profiling": True},
    "chain": {"size": CHAIN},
    "enqueue": {"size": CHAIN, "wait_by": "none"},
    "in-order": {"size": CHAIN, "dependency": "in-order"},
    "arguments": {"size": CHAIN, "arguments": ARGUMENTS},
    "arguments-each": {"size": CHAIN, "arguments": ARGUMENTS, "set_arguments": "each"},
    "chain-profiled": {"size": CHAIN, "profiling": True},
    "driver-local": {"size": CHAIN, "driver_local": True},
    "python": {"size": CHAIN, "call": "python"},
}
_SPINS = {"duration": [0.25, 1, 4, 16, 64, 256], "launches": [100, 100, 100, 100, 40, 20]}
_ONE_CASE_SECONDS = 1.8
"""Less than a lone case gets: the rows are differences within rounds, in which drift cancels."""


def measure_dispatch(options: Options | Mapping[str, Any] | None = None) -> Result:
    """Where a launch's time goes, as the rows of `result.breakdown`."""
    return execute(Dispatch(Options.of(options)), api_call("measure_dispatch"))


class Dispatch(Run):
    """A short set of launch variants, and a ladder of kernel durations."""

    def __init__(self, options: Options) -> None:
        jobs = [
            FixtureJob("launch-latency", given, options, benchmark=name)
            for name, given in _LAUNCHES.items()
        ]
        jobs.append(FixtureJob("spin", _SPINS, options, [list(_SPINS)], benchmark="spin"))
        super().__init__(jobs, options)

    def measure(self, session: Session) -> None:
        until_precise(session, session.plans, self.options, _ONE_CASE_SECONDS, long_look=False)

    def conclude(self, result: Result, plans: list[PlannedCase]) -> None:
        by_device: dict[object, list[Case]] = defaultdict(list)
        for case in result.cases:
            by_device[case.params.get("device")].append(case)
        for device, cases in by_device.items():
            prefix = "" if device is None else f"Device {device}: "
            rows = findings(cases)
            result.notes += [prefix + text for text in advice(rows)]
            for row in rows:
                row.name = prefix + row.name
            result.breakdown += rows
