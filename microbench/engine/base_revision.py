"""`ab --base`: one command, on a git revision and on the working tree."""

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from microbench.analysis.verdicts import Criteria
from microbench.engine import git, same_benchmarks
from microbench.engine.job import Definitions, Job
from microbench.engine.own_tree import BUILD_HINT, OwnTrees
from microbench.engine.paired import LiveComparison
from microbench.engine.session import Session
from microbench.engine.sides import jobs_of_side
from microbench.engine.trees import Tree
from microbench.engine.workspace import Workspace
from microbench.errors import InputError, LoadError
from microbench.plan.options import Options
from microbench.plan.planned import PlannedCase
from microbench.result.model import Result

_MOST_NAMED = 5


class AgainstBase(LiveComparison):
    """A is the revision and B the working tree. The copies are removed with the workspace."""

    def __init__(
        self,
        command: str,
        revision: str,
        build: str | None,
        workspace: Workspace,
        options: Options,
        criteria: Criteria,
        gate: bool,
    ) -> None:
        try:
            self._words = shlex.split(command)
        except ValueError as error:
            raise InputError(f"The command can't be read: {error}.") from None
        self._workspace, self._shared, self._warnings = workspace, options, list[str]()
        project = git.top_of(Path.cwd())
        self._revision, self._commit = revision, git.commit_of(project, revision)
        old, new = self._trees(project, build)
        self._own_trees, self._hint = OwnTrees(old, new), f"\n{BUILD_HINT}" * (not build)
        with self._hinting():
            new_jobs, definitions = self._jobs("B", new)
            changed = same_benchmarks.changed(definitions, workspace.data, old, new)
            added = same_benchmarks.add_new(definitions, old, new)
            used = [name for name in added if str(new.root / name) in definitions.imported]
            self._borrowed = [*changed, *used]
            entered = (str(new.root / name) in definitions.entered for name in added)
            self._has_new_benchmarks = bool(changed) or any(entered)
            old_jobs = self._with_benchmarks(changed, old, new)
        super().__init__([*old_jobs, *new_jobs], options, criteria, gate)

    def check(self, session: Session) -> None:
        with self._hinting():
            super().check(session)
        between_sides = session.check_modules

        def check_modules(plan: PlannedCase, modules: dict[str, str]) -> None:
            self._own_trees.check(plan.case.side, modules)
            if between_sides:
                between_sides(plan, modules)

        session.check_modules = check_modules

    @contextmanager
    def _hinting(self) -> Iterator[None]:
        try:
            yield
        except LoadError as error:
            raise InputError(f"{error}{self._hint}") from None

    def conclude(self, result: Result, plans: list[PlannedCase]) -> None:
        result.environment["base"] = {"revision": self._revision, "commit": self._commit}
        result.warnings += self._warnings
        if self._borrowed:
            names = _named(self._borrowed)
            result.warnings.append(
                f"Both sides ran the working tree's {names}, so no edit there is judged."
            )
        # A new benchmark may well call what the revision lacks.
        for case in result.cases if self._has_new_benchmarks else ():
            if case.side == "A" and case.status == "failed":
                case.status, case.reason = "skipped", f"the base can't run it: {case.reason}"
        super().conclude(result, plans)
        result.notes.append(f"A is {self._revision} ({self._commit[:10]}), and B the working tree.")

    def _trees(self, project: Path, build: str | None) -> tuple[Tree, Tree]:
        """A build gets a copy of the working tree too, so that it leaves no trace in that."""
        folder = Path(tempfile.mkdtemp(dir=self._workspace.scratch)).resolve()
        old, new = Tree(project, folder / "old"), Tree(project, project)
        self._workspace.progress("Checking out", 0)
        git.check_out(project, self._commit, old.root)
        old.here.mkdir(parents=True, exist_ok=True)
        if build:
            git.copy_working_tree(project, (new := Tree(project, folder / "new")).root)
            self._workspace.progress("Building", 0)
            python = self._shared.python or sys.executable
            return old.build(build, "the base", python), new.build(
                build, "the working tree", python
            )
        return old, new

    def _with_benchmarks(self, changed: list[Path], old: Tree, new: Tree) -> list[Job]:
        """The revision's jobs: from the changed benchmarks if it can load them, or from its own."""
        if not changed:
            return self._jobs("A", old)[0]
        thresholds = {}
        if any(name.suffix == ".toml" for name in changed):  # A change can't loosen its own gate.
            with suppress(InputError):
                thresholds = {job.benchmark: job.threshold for job in self._jobs("A", old)[0]}
        for name in changed:
            git.copy_file(new.root / name, old.root / name)
        try:
            jobs, definitions = self._jobs("A", old)
            broken = [name for name in changed if str(old.root / name) in definitions.broken]
        except InputError:
            broken = changed
        if broken:
            git.git(old.root, "checkout", "--", *broken)
            self._borrowed = [name for name in self._borrowed if name not in broken]
            self._warnings.append(
                f"The base can't load the new {_named(broken)}, so it ran its own."
            )
            jobs, _ = self._jobs("A", old)
        for job in jobs:
            job.threshold = thresholds.get(job.benchmark, job.threshold)
        return jobs

    def _jobs(self, side: str, tree: Tree) -> tuple[list[Job], Definitions]:
        workspace, copied = self._workspace, tree.root != tree.project
        if copied:
            same_benchmarks.link_inputs(self._words, tree)
            workspace.forget_imports(under=tree.root)
        command = shlex.join(_moved(word, tree) for word in self._words)
        options, folder = tree.options(self._shared), tree.here if copied else None
        jobs, each = list[Job](), list[Definitions]()
        for job in jobs_of_side(side, command, options, workspace, folder):
            with job.named_in_errors():
                jobs += (parts := job.parts(workspace))
                each += [part.definitions(workspace) for part in parts]
        return jobs, Definitions(
            entered={file for own in each for file in own.entered},
            imported={file for own in each for file in own.imported},
            broken={file for own in each for file in own.broken},
        )


def _moved(word: str, tree: Tree) -> str:
    """A word whose whole paths lead into a copy, where that has them. It has no environment."""

    def move(found: re.Match[str]) -> str:
        path = f"{tree.root}{found[1] or ''}"
        return path if os.path.lexists(path) and not os.path.islink(path) else found[0]  # noqa: PTH114

    return re.sub(rf"(?<![^=,:]){re.escape(str(tree.project))}(/[^,:]*)?(?![^,:])", move, word)


def _named(files: list[Path]) -> str:
    more = len(files) - _MOST_NAMED
    return ", ".join(map(str, files[:_MOST_NAMED])) + f" and {more} more" * (more > 0)
