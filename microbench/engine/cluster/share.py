"""One machine's share of a run: whole groups of cases, and searches."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import msgspec

from microbench.engine import alike
from microbench.engine.cluster.merging import identity
from microbench.engine.hiding import fingerprint
from microbench.engine.run import Run
from microbench.engine.searching import Search
from microbench.engine.session import Session
from microbench.plan.planned import PlannedCase
from microbench.result.files import encode
from microbench.result.model import Result


@dataclass
class Share:
    """Every machine plans the same run, and so all agree on who measures what."""

    number: int
    count: int
    key: bytes = b""
    """For the fingerprint of the run's secrets."""
    mirror: str = ""
    """What this machine puts before the client's paths. It differs from one try to the next."""
    earlier: Result | None = None
    """What has been measured so far, by any share."""
    may_only_search: bool = False
    only_searches: bool = False
    """There are too few searches to go round, so all machines try some of each one's variants.

    The finalists are then measured by a further pass, in which each search has one machine.
    """

    def take(self, run: Run, session: Session) -> Result | None:
        """Drop what falls to other machines. Returns the run to resume, if there is one."""
        plans, searches = session.plans, session.searches
        begun = self.earlier and any(case.added_by is not None for case in self.earlier.cases)
        whole = run.options.ceilings or not _is_divisible(type(run))
        self.only_searches = (
            self.may_only_search and 0 < len(searches) < self.count and not (begun or whole)
        )
        if self.only_searches:
            kept, own = set[PlannedCase](), searches
            for search in searches:
                count = search.budget.count and math.ceil(search.budget.count / self.count)
                search.budget, search.seed_offset = replace(search.budget, count=count), self.number
        else:
            groups = [plans] if whole else _groups(run, plans)
            units = self._units([*([s] for s in searches), *groups], 0 if whole else None)
            kept, own = (
                {each for each in plans if each in units},
                [s for s in searches if s in units],
            )
        run.keep(session, kept)
        session.elsewhere = len(plans) - len(kept)
        for job in session.jobs:
            job.searches = [search for search in job.searches if search in own]
        places = [place for place, plan in enumerate(plans) if plan in kept]
        session.result.environment["share"] = {
            "places": places,
            "only_searches": self.only_searches,
        }
        if hidden := {each.replace(self.mirror, "") for each in session.workspace.secrets.values}:
            session.result.environment["hidden"] = fingerprint(hidden, self.key)
        return self.earlier and self._own_part(self.earlier, session)

    def _own_part(self, earlier: Result, session: Session) -> Result:
        known = {identity(case): case for case in earlier.cases}
        planned = [known.pop(identity(case), case) for case in session.result.cases]
        added = [
            case
            for case in known.values()
            if case.added_by is not None
            and any(search.owns(case.params) for search in session.jobs[case.added_by].searches)
        ]
        facts, settings = earlier.environment, session.result.environment["settings"]
        if as_the_client_sees(encode(settings), self.mirror) == encode(facts.get("settings")):
            facts = facts | {"settings": settings}
        return msgspec.structs.replace(earlier, cases=planned + added, environment=facts)

    def _units(
        self, units: list[list[Search] | list[PlannedCase]], only: int | None
    ) -> set[object]:
        """Those that fall to this share, when each goes to the one with the least so far."""
        loads, own = [0] * self.count, set[object]()

        def weight(unit: list[Search] | list[PlannedCase]) -> int:
            return sum(each.budget.count or 100 if isinstance(each, Search) else 1 for each in unit)

        for unit in sorted(units, key=weight, reverse=True):
            least = loads.index(min(loads)) if only is None else only
            loads[least] += weight(unit)
            own.update(unit if least == self.number else ())
        return own


def _is_divisible(kind: type[Run]) -> bool:
    nearest = next(
        vars(each) for each in kind.__mro__ if vars(each).keys() & {"conclude", "divisible"}
    )
    return bool(nearest.get("divisible"))


def _groups(run: Run, plans: list[PlannedCase]) -> list[list[PlannedCase]]:
    families: dict[object, list[PlannedCase]] = defaultdict(list)
    for plan in plans:
        families[plan.together or plan].append(plan)
    return alike.merged([*families.values(), *run.groups(plans)])


def as_the_client_sees(data: bytes, mirror: object) -> bytes:
    """JSON in which the copies of files have their originals' paths."""
    return data.replace(encode(str(mirror))[1:-1], b"")
