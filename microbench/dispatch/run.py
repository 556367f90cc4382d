"""The cases behind the dispatch breakdown, measured interleaved."""

from collections import defaultdict
from typing import Any

from microbench.dispatch.breakdown import ARGUMENTS, CHAIN, advice, findings
from microbench.jobs.fixture import FixtureJob
from microbench.plan.options import Options
from microbench.plan.planned import Planned
from microbench.result.model import Case, Result
from microbench.runner.run import Run
from microbench.scheduler.session import Session
from microbench.scheduler.stopping import until_precise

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


class Dispatch(Run):
    """A short set of launch variants, and a ladder of kernel durations."""

    def __init__(self, options: Options) -> None:
        jobs = [
            FixtureJob("launch-latency", given, options, benchmark=name)
            for name, given in _LAUNCHES.items()
        ]
        jobs.append(FixtureJob("spin", _SPINS, options, [list(_SPINS)], benchmark="spin"))
        super().__init__(jobs, options)

    def measure(self, session: Session, plans: list[Planned]) -> None:
        until_precise(session, plans, self.options, _ONE_CASE_SECONDS)

    def conclude(self, result: Result, plans: list[Planned]) -> None:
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
