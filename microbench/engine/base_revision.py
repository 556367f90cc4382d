"""`ab --base`: one command, on a git revision and on the working tree or another revision."""

from pathlib import Path

from microbench.analysis.verdicts import Criteria, begin
from microbench.engine import git
from microbench.engine.missing_builds import MissingBuildCheck
from microbench.engine.paired import LiveComparison
from microbench.engine.revisions import Revisions
from microbench.engine.session import Session
from microbench.plan.options import Options
from microbench.plan.planned import PlannedCase
from microbench.result.model import Case, Result

_MOST_NAMED = 5


class AgainstBase(LiveComparison):
    """A is the revision `base`, and B is the commit `head` or, without one, the working tree."""

    def __init__(
        self,
        revisions: Revisions,
        base: str,
        head: str | None,
        options: Options,
        criteria: Criteria,
        gate: bool,
    ) -> None:
        self._revisions, self._base, self._head = revisions, base, head
        self._commit = git.commit_of(revisions.project, base)
        with revisions.hinting():
            self._old, self._new = revisions.revision(self._commit), revisions.revision(head)
            jobs = [*revisions.jobs("A", self._old), *revisions.jobs("B", self._new)]
        super().__init__(jobs, options, criteria, gate)

    def check(self, session: Session) -> None:
        with self._revisions.hinting():
            super().check(session)
        builds, between_sides = (
            MissingBuildCheck(self._old.tree, self._new.tree),
            session.check_modules,
        )

        def check_modules(plan: PlannedCase, modules: dict[str, str]) -> None:
            builds.check(plan.case.side, modules)
            if between_sides:
                between_sides(plan, modules)

        session.check_modules = check_modules

    def conclude(self, result: Result, plans: list[PlannedCase]) -> None:
        result.environment["base"] = {"revision": self._base, "commit": self._commit}
        if names := _named(self._old.refused):
            result.warnings.append(f"The base can't load the new {names}, so it ran its own.")
        if names := _named(self._old.borrowed):
            result.warnings.append(
                f"Both sides ran the working tree's {names}, so no edit there is judged."
            )
        # A new benchmark may well call what the revision lacks.
        for plan in plans:
            case, file = plan.case, plan.file or plan.target.file
            is_new = case.benchmark in self._old.new_names or file in self._old.new_files
            if is_new and case.side == "A" and case.status == "failed":
                case.status, case.reason = "skipped", f"the base can't run it: {case.reason}"
        super().conclude(result, plans)
        if not self._head:
            self._list_removed(result)
        base = (
            self._commit[:10]
            if self._commit == self._base
            else f"{self._base} ({self._commit[:10]})"
        )
        result.notes.append(
            f"A is {base}, and B is {(self._head or '')[:10] or 'the working tree'}."
        )

    def _list_removed(self, result: Result) -> None:
        """Neither side ran these, as both have the working tree's files. A gate must still know."""
        ran = {case.benchmark for case in result.cases}
        for name in (name for name in self._old.removed if name not in ran):
            case = Case(fixture=name, params={}, name=f"A: {name}", benchmark=name, side="A")
            case.status, case.reason = "skipped", "the working tree no longer has it"
            result.cases.append(case)
            comparison = begin(case.name, result.cases, len(result.cases) - 1, None, self._criteria)
            comparison.reason, comparison.unjudged = "missing from B", True
            result.comparisons.append(comparison)


def _named(files: list[Path]) -> str:
    more = len(files) - _MOST_NAMED
    return ", ".join(map(str, files[:_MOST_NAMED])) + f" and {more} more" * (more > 0)
