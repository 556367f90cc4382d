"""What a plugin's commands and suite entries may use. These run in the parent.

docs/commands.md describes these names.
"""

from microbench.analysis.rounds import side_by_side
from microbench.dispatch.page import DispatchPage
from microbench.dispatch.rows import CHAIN, Rows
from microbench.engine.facts import api_call
from microbench.engine.fixture_job import FixtureJob
from microbench.engine.grid import Grid
from microbench.engine.job import Job, device_param, host_of
from microbench.engine.run import Run, ScreenedRun, execute
from microbench.engine.session import Session
from microbench.engine.stopping import until_precise
from microbench.engine.workspace import Workspace
from microbench.plan import numbers
from microbench.plan.host import Host
from microbench.plan.planned import PlannedCase, live
from microbench.plan.settings import Settings, beside, option, option_of, several
from microbench.plan.targets import split_file
from microbench.plan.values import axes_of
from microbench.result import units
from microbench.result.conclusions import Finding
from microbench.result.environment import usable_cpus
from microbench.result.model import Case, label
from microbench.stats.estimate import Estimate
from microbench.stats.paired import across_rounds
from microbench.tuning.space import Constraint, SearchSpace
from microbench.worker.protocol import Call, Failure, Target

__all__ = [
    "CHAIN",
    "Call",
    "Case",
    "Constraint",
    "DispatchPage",
    "Estimate",
    "Failure",
    "Finding",
    "FixtureJob",
    "Grid",
    "Host",
    "Job",
    "PlannedCase",
    "Rows",
    "Run",
    "ScreenedRun",
    "SearchSpace",
    "Session",
    "Settings",
    "Target",
    "Workspace",
    "across_rounds",
    "api_call",
    "axes_of",
    "beside",
    "device_param",
    "execute",
    "host_of",
    "label",
    "live",
    "numbers",
    "option",
    "option_of",
    "several",
    "side_by_side",
    "split_file",
    "units",
    "until_precise",
    "usable_cpus",
]
