"""Continuing a run, provided that it would measure the same thing."""

from pathlib import Path

from microbench.engine.session import Session
from microbench.errors import InputError
from microbench.plan.options import Options
from microbench.result.files import parse, read_text
from microbench.result.journal import journal_path, replay
from microbench.result.model import Result
from microbench.worker.digest import digest

_CARRIED = (
    *("status", "reason", "processes", "batch", "ranked_on", "finalist"),
    *("work", "notes", "attachments", "verification", "sources", "builds", "notices"),
    *("longest_look", "early", "settle", "long_visits", "tried_after", "recipe"),
    *("group", "extra_info", "units", "kernels", "clocks", "device", "driver"),
)
_MACHINE = {"cpu": "the CPU", "cpus": "the number of CPUs", "system": "the system"}


def run_to_resume(options: Options) -> Result | None:
    """What the run that is to be resumed left behind, if anything."""
    if not options.resume:
        return None
    if not (path := options.json):
        raise InputError("--resume needs --json FILE: the file of the run to continue")
    if journal_path(path).exists():
        return replay(journal_path(path))
    return parse(read_text(path), path) if Path(path).exists() else None


def carry_over(earlier: Result, session: Session) -> None:
    """Copy an earlier run's samples and verdicts into a planned one, with any cases it added."""
    result = session.result
    if reason := _difference(earlier, result):
        raise InputError(f"Can't resume: {reason}. Run without --resume to start again.")
    for case in earlier.cases[len(result.cases) :]:
        job = session.jobs[case.added_by or 0]
        plan = job.plan_case(session.workspace, case.params)
        plan.case.added_by = case.added_by
        session.enrol(job, [plan])
    for old, new in zip(earlier.cases, result.cases, strict=True):
        if old.status != "skipped":  # Skips are cheap to find again, and some were only unreached.
            for name in _CARRIED:
                setattr(new, name, getattr(old, name))
            new.stopped = old.stopped if old.stopped == "dropped" else None
            if old.status == "timeout":  # A stalled machine, or too short a limit, may be to blame.
                new.status, new.reason = "ok", None
    for search in session.searches:
        search.adopt(session.plans_of(search.job))
    session.rounds = max((p.round + 1 for c in result.cases for p in c.processes), default=0)


def _difference(earlier: Result, result: Result) -> str | None:
    old, new = earlier.environment, result.environment
    built = (pair for case in earlier.cases for pair in case.sources.items())
    for file, before in {*old.get("sources", {}).items(), *built}:
        if not Path(file).is_file() or digest(Path(file)) != before:
            return f"the source {file} has changed"
    for file in new["sources"].keys() - old.get("sources", {}).keys():
        return f"the source {file} was not part of the earlier run"
    if old.get("devices") != new["devices"]:
        names = (", ".join(each.get("devices", [])) or "none" for each in (old, new))
        return "the device has changed from {} to {}".format(*names)
    was, now = ({**each, **each.get("versions", {})} for each in (old, new))
    for key, name in (_MACHINE | {package: package for package in new["versions"]}).items():
        if was.get(key) != now[key]:
            return f"{name} has changed from {was.get(key)} to {now[key]}"
    if old.get("seed") != new["seed"]:
        return f"the earlier run had --seed {old.get('seed')}"
    cases = [
        [(c.side, c.benchmark, c.fixture, c.params) for c in run.cases if c.added_by is None]
        for run in (earlier, result)
    ]
    if cases[0] != cases[1] or old.get("settings") != new["settings"]:
        return f"the earlier run had other cases or settings: {old.get('command')}"
    if old.get("hidden") != new.get("hidden"):
        return "a hidden value, of a variable or a secret parameter, may have changed"
    return None
