"""Visits whose times are not kept: for observers, `--memory`, `--energy` and `--profile`."""

import marshal
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from microbench.engine.outcomes import keep_extra
from microbench.plan.planned import PlannedCase
from microbench.result.files import write_output
from microbench.stats.summary import MIN_PROCESSES

if TYPE_CHECKING:
    from microbench.engine.session import Session

_PROFILE_SECONDS = 0.1
"""Of unprofiled work. The profiler makes that up to ten times as long."""
_LONGEST_NAME = 100


def after_round(session: "Session", plans: list[PlannedCase]) -> None:
    """Repeat the visits just made, once for each pass that was asked for."""

    def observed(plan: PlannedCase) -> dict[str, Any]:
        as_many = len(plan.case.processes[-1].samples["host"])
        return {"iterations": as_many, "observers": session.observers}

    def traced(plan: PlannedCase) -> dict[str, Any]:
        return {"iterations": None, "purpose": "memory"}

    def metered(plan: PlannedCase) -> dict[str, Any]:
        return {"iterations": None, "purpose": "energy"}

    # That pass is slow, so it is made only until there is an interval.
    few = [plan for plan in plans if len(plan.case.processes) <= MIN_PROCESSES]
    passes = (observed, session.observers), (traced, session.memory), (metered, session.energy)
    for changes in (changes for changes, wanted in passes if wanted):
        working = [p for p in (few if changes is metered else plans) if p.case.status == "ok"]
        for plan, answer in session.revisit(working, changes):
            keep_extra(plan.case, answer, session.workspace.secrets)
            session.record(plan.case, plan.case.processes[-1])


def save_profiles(session: "Session", path: str | os.PathLike[str]) -> None:
    """Profile each measured case. Several get a file each, beside one that adds them up."""
    from pstats import add_func_stats  # type: ignore[attr-defined]

    changes = {"iterations": None, "purpose": "profile", "seconds": _PROFILE_SECONDS}
    plans = [
        plan
        for plan in session.plans
        if plan.case.status == "ok" and plan.case.processes and plan.case.stopped != "dropped"
    ]
    numbers = {plan: number for number, plan in enumerate(plans, start=1)}
    total: dict[object, Any] = {}
    path = Path(path)
    for count, (plan, answer) in enumerate(session.revisit(plans, lambda _: changes), start=1):
        session.progress("Profiling", count / len(plans))
        for function, figures in marshal.loads(answer.profile).items():
            total[function] = add_func_stats(total.get(function, (0, 0, 0, 0, {})), figures)
        if len(plans) > 1:
            name = re.sub(r"[^A-Za-z0-9_=]+", "-", plan.case.name)[:_LONGEST_NAME].strip("-")
            write_output(path.with_stem(f"{path.stem}-{numbers[plan]}-{name}"), answer.profile)
    if total:
        write_output(path, marshal.dumps(total))
        each = f", and that of each case as {path.with_stem(f'{path.stem}-…')}" * (len(plans) > 1)
        session.result.notes.append(f"Saved the profile as {path}{each}.")
