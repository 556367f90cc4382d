"""`microbench split`: a command that adds cases while it runs."""

from dataclasses import dataclass
from typing import Any

from microbench import Options, Result
from microbench.extension.commands import (
    FixtureJob,
    Job,
    Run,
    Session,
    Settings,
    api_call,
    execute,
    live,
    numbers,
    option,
    until_precise,
)

ROUGH_SECONDS = 0.01


@dataclass(frozen=True, kw_only=True)
class Split(Settings):
    size: int = option("Bytes to hash. [default: 4MiB]", "N", parse=numbers.integer, default=2**22)
    most: int = option("The most pieces. [default: 16]", "N", parse=numbers.integer, default=16)

    def job(self, options: Options) -> Job:
        return FixtureJob("hash-pieces", {"size": self.size, "pieces": [1, 2]}, options)


@dataclass
class Doubling(Run):
    """Doubles the pieces until that is much slower, and then measures all that it tried."""

    most: int

    def measure(self, session: Session) -> None:
        pieces, best = 1, float("inf")
        while pieces <= self.most:
            (plan,) = session.add(self.jobs[0], [{"pieces": pieces}])
            if not plan.case.processes:  # After --resume, it may have been visited already.
                session.round(live([plan]), ROUGH_SECONDS)
            if not live([plan]) or (time := plan.case.samples().min()) > 10 * best:
                break
            pieces, best = 2 * pieces, min(best, time)
        until_precise(session, session.plans, self.options)


def find_split(options: Any = None, **keywords: Any) -> Result:
    split, options = Split.from_keywords(keywords), Options.of(options)
    run = Doubling([split.job(options)], options, split.most)
    return execute(run, api_call("find_split", **keywords))
