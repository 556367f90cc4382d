"""One command's jobs on git revisions and on the working tree, all with the same benchmarks."""

import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from microbench.engine import git, same_benchmarks
from microbench.engine.job import Definitions, Job
from microbench.engine.missing_builds import BUILD_HINT
from microbench.engine.sides import jobs_of_side
from microbench.engine.trees import Tree
from microbench.engine.workspace import Workspace
from microbench.errors import InputError, LoadError
from microbench.plan.options import Options


@dataclass
class Revision:
    """A tree that is ready to be measured."""

    tree: Tree
    borrowed: list[Path] = field(default_factory=list)
    """The working tree's files that it runs."""
    new_files: set[str] = field(default_factory=set)
    """The whole paths of the benchmark files that it did not have like this."""
    new_names: set[str] = field(default_factory=set)
    """Of the benchmarks that it did not have."""
    removed: list[str] = field(default_factory=list)
    """The names of its benchmarks that the working tree's files no longer have."""
    refused: list[Path] = field(default_factory=list)
    """The working tree's benchmarks that it could not load, and so runs its own of."""
    thresholds: dict[str, float | None] = field(default_factory=dict)


class Revisions:
    """Checks out each revision once. The copies are removed with the workspace."""

    def __init__(
        self, command: str, build: str | None, options: Options, workspace: Workspace
    ) -> None:
        try:
            self._words = shlex.split(command)
        except ValueError as error:
            raise InputError(f"The command can't be read: {error}.") from None
        if options.cluster:
            raise InputError("Revisions are compared on this machine, so leave out --cluster.")
        self._build, self._options, self._workspace = build, options, workspace
        self.project = git.top_of(Path.cwd())
        self._folder = Path(tempfile.mkdtemp(dir=workspace.scratch)).resolve()
        self._ready: dict[str | None, Revision] = {}

    def revision(self, commit: str | None) -> Revision:
        """A commit, or with None, the working tree."""
        if commit not in self._ready:
            self._ready[commit] = self._checked_out(commit) if commit else self._working_tree()
        return self._ready[commit]

    def jobs(self, side: str, revision: Revision) -> list[Job]:
        """The command's jobs on a revision."""
        jobs, _ = self._jobs(side, revision.tree)
        for job in jobs:
            job.threshold = revision.thresholds.get(job.benchmark, job.threshold)
        return jobs

    @contextmanager
    def hinting(self) -> Iterator[None]:
        """Add to an error in importing that the project may need a build."""
        try:
            yield
        except LoadError as error:
            raise InputError(str(error) + f"\n{BUILD_HINT}" * (not self._build)) from None

    def _working_tree(self) -> Revision:
        """A build gets a copy of it, so that it leaves no trace there."""
        tree = self._tree(self._folder / "new" if self._build else self.project)
        if self._build:
            git.copy_working_tree(self.project, tree.root)
            tree = self._built(tree, "the working tree")
            same_benchmarks.link_inputs(self._words, tree)
        self._definitions = self._jobs("B", tree)[1]
        self._suites = list(self._workspace.data)
        return Revision(tree)

    def _checked_out(self, commit: str) -> Revision:
        old = self._tree(self._folder / commit[:12])
        self._workspace.progress("Checking out", 0)
        git.check_out(self.project, commit, old.root)
        old.here.mkdir(parents=True, exist_ok=True)
        old, new = self._built(old, "the base"), self.revision(None).tree
        changed = same_benchmarks.changed(self._definitions, self._suites, old, new)
        added = {str(new.root / n): n for n in same_benchmarks.add_new(self._definitions, old, new)}
        linked = same_benchmarks.link_inputs(self._words, old)
        revision = Revision(old)
        if changed:
            self._use_benchmarks(changed, revision, new)
        revision.borrowed = [name for name in changed if name not in revision.refused]
        revision.new_files = {str(old.root / n) for n in (*revision.borrowed, *added.values())}
        revision.borrowed += linked
        revision.borrowed += [
            name for file, name in added.items() if file in self._definitions.imported
        ]
        return revision

    def _tree(self, root: Path) -> Tree:
        python = self._options.python
        return Tree(self.project, root, python=str(python) if python else None)

    def _built(self, tree: Tree, name: str) -> Tree:
        if self._build:
            self._workspace.progress(f"Building {name}", 0)
            tree = tree.build(self._build, name)
        return tree

    def _use_benchmarks(self, changed: list[Path], revision: Revision, new: Tree) -> None:
        old = revision.tree
        wanted, had = set(self._definitions.names), set[str]()
        with suppress(InputError):  # A change can neither loosen its own gate nor drop it.
            jobs, own = self._jobs("A", old)
            revision.thresholds, had = {j.benchmark: j.threshold for j in jobs}, set(own.names)
            revision.new_names = wanted - had
        revision.removed = sorted(had - wanted)
        for name in changed:
            git.copy_file(new.root / name, old.root / name)
        self._workspace.forget_imports(under=old.root)
        try:
            broken = self._jobs("A", old)[1].broken
            revision.refused = [name for name in changed if str(old.root / name) in broken]
        except InputError:
            revision.refused = changed
        if revision.refused:
            git.git(old.root, "checkout", "--", *revision.refused)
            self._workspace.forget_imports(under=old.root)

    def _jobs(self, side: str, tree: Tree) -> tuple[list[Job], Definitions]:
        workspace, copied = self._workspace, tree.root != tree.project
        command = shlex.join(_moved(word, tree) for word in self._words)
        options, folder = tree.options(self._options), tree.here if copied else None
        jobs, each = list[Job](), list[Definitions]()
        for job in jobs_of_side(side, command, options, workspace, folder):
            with job.named_in_errors():
                jobs += (parts := job.parts(workspace))
                each += [part.definitions(workspace) for part in parts]
        return jobs, Definitions(
            entered={file for own in each for file in own.entered},
            imported={file for own in each for file in own.imported},
            broken={file for own in each for file in own.broken},
            names={name for own in each for name in own.names},
        )


def _moved(word: str, tree: Tree) -> str:
    """A word with its whole paths into the project changed to the copy's, where those exist."""

    def move(found: re.Match[str]) -> str:
        path = f"{tree.root}{found[1] or ''}"
        return path if os.path.lexists(path) and not os.path.islink(path) else found[0]  # noqa: PTH114

    return re.sub(rf"(?<![^=,:]){re.escape(str(tree.project))}(/[^,:]*)?(?![^,:])", move, word)
