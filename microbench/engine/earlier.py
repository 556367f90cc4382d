"""The record of recent runs, which shows the states of a machine that one short run can't.

It is a convenience: whatever goes wrong with it, the run goes on as if it were empty.
"""

import hashlib
import os
import platform
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from microbench.plan.options import DECISIVE_OPTIONS
from microbench.plan.planned import PlannedCase
from microbench.result.files import encode

if TYPE_CHECKING:
    from microbench.engine.session import Session

_RUNS_OF_A_CASE, _MOST_ROWS = 30, 50_000
"""Thirty runs place a 10th and a 90th percentile. The whole record stays under 5 MB."""
_OLDEST_SECONDS = 24 * 3600
_LOCK_SECONDS = 0.2
_MACHINE = ("cpu", "cpus", "system", "governor", "turbo", "versions")


def cache_folder() -> Path:
    """The user's folder for microbench's record, made if need be."""
    (folder := user_cache_path("microbench")).mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


class EarlierRuns:
    """Finds and adds to the p50s of the very same cases."""

    def __init__(self, session: "Session") -> None:
        self._session = session
        facts, secrets = session.result.environment, session.workspace.secrets
        tuning = sorted(item for item in os.environ.items() if secrets.tunes(item[0]))
        # A folder of packages changes whenever one is installed, upgraded or removed.
        folders = (Path(each) for each in sys.path if each.endswith("-packages"))
        installed = [(each, each.stat().st_mtime_ns) for each in folders if each.is_dir()]
        self._common = encode([platform.node(), [facts[n] for n in _MACHINE], tuning, installed])

    def recall(self, plans: list[PlannedCase]) -> None:
        """Give cases that have had their first visit the p50s of their earlier runs."""
        query = (
            "select p50 from runs where key = ? and time > ? and typeof(p50) = 'real' "
            "and p50 between -1e300 and 1e300 order by time desc limit ?"
        )
        with _record() as record:
            for plan in _known(plans):
                given = self._key(plan), time.time() - _OLDEST_SECONDS, _RUNS_OF_A_CASE
                plan.case.earlier = [p50 for (p50,) in record.execute(query, given)][::-1]

    def add(self, plans: list[PlannedCase]) -> None:
        """Record the cases that were measured in full, by a worker that had its CPU."""
        rows = [
            (self._key(plan), time.time(), plan.case.p50.value)
            for plan in _known(plans)
            if plan.case.measured
            and plan.case.p50.bounds
            and all(notice.kind != "no-cpu" for notice in plan.case.notices)
        ]
        with _record() as record:
            record.executemany("insert into runs values (?, ?, ?)", rows)
            record.execute(
                "delete from runs where time < ? or rowid <= (select max(rowid) from runs) - ?",
                (time.time() - _OLDEST_SECONDS, _MOST_ROWS),
            )

    def _key(self, plan: PlannedCase) -> bytes:
        case, given = plan.case, plan.options.given()
        options = {
            n: given.get(n) for n in sorted({*DECISIVE_OPTIONS, "iterations", "warmup", "seed"})
        }
        how = case.batch, case.ranked_on, bool(case.settle), bool(case.long_visits), options
        what = case.fixture, plan.params, plan.host.device and plan.host.device.index, case.device
        code = self._session.inputs_of(plan), sorted(case.sources.values())
        return hashlib.sha256(self._common + encode([what, how, code])).digest()[:16]


def _known(plans: list[PlannedCase]) -> list[PlannedCase]:
    """Code that depends on this process's state is never known to be the very same again."""
    return [plan for plan in plans if not plan.target.held]


@contextmanager
def _record() -> Iterator[sqlite3.Connection]:
    """The record, or an empty stand-in. An error inside the block ends it in silence."""
    with closing(_open()) as record:
        try:
            with record:
                yield record
        except sqlite3.DatabaseError as error:
            _discard_if_damaged(error)


def _open(in_memory: bool = False) -> sqlite3.Connection:
    try:
        record = sqlite3.connect(":memory:" if in_memory else _file(), timeout=_LOCK_SECONDS)
        try:
            record.executescript(
                "pragma synchronous = off;"
                "create table if not exists runs (key blob, time real, p50 real);"
                "create index if not exists by_key on runs (key);"
            )
        except BaseException:
            record.close()
            raise
    except (OSError, RuntimeError, sqlite3.Error) as error:
        _discard_if_damaged(error)
        return _open(in_memory=True)
    return record


def _file() -> Path:
    return cache_folder() / "runs-1.sqlite"


def _discard_if_damaged(error: Exception) -> None:
    if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        with suppress(OSError):
            _file().unlink()
