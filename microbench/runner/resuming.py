"""Continuing a run, provided that it would measure the same thing."""

import os
from pathlib import Path

from microbench.errors import InputError
from microbench.fixture.sources import digest
from microbench.result.files import parse, read_text
from microbench.result.journal import journal_path, replay
from microbench.result.model import Result


def earlier_run(path: str | os.PathLike[str]) -> Result | None:
    """What a run that saved to this path left behind, if anything."""
    if journal_path(path).exists():
        return replay(journal_path(path))
    return parse(read_text(path), path) if Path(path).exists() else None


def carry_over(earlier: Result, result: Result) -> None:
    """Copy an earlier run's samples and verdicts into the cases of a planned one."""
    if reason := _difference(earlier, result):
        raise InputError(f"Can't resume: {reason}. Run without --resume to start again.")
    for old, new in zip(earlier.cases, result.cases, strict=True):
        if old.status != "skipped":  # Skips are cheap to find again, and some were only unreached.
            for name in _CARRIED:
                setattr(new, name, getattr(old, name))
            new.stopped = old.stopped if old.stopped == "dropped" else None


_CARRIED = (
    *("status", "reason", "processes", "batch", "ranked_on", "finalist"),
    *("work", "notes", "attachments", "verification", "sources", "builds"),
)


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
    if old.get("seed") != new["seed"]:
        return f"the earlier run had --seed {old.get('seed')}"
    cases = [
        [(c.side, c.benchmark, c.fixture, c.params) for c in run.cases] for run in (earlier, result)
    ]
    if cases[0] != cases[1] or old.get("settings") != new["settings"]:
        return f"the earlier run had other cases or settings: {old.get('command')}"
    return None
