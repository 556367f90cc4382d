"""Finding all the fixtures of a file or a folder."""

import ast
import copy
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from microbench.engine.job import Definitions, Job
from microbench.engine.workspace import Workspace
from microbench.errors import InputError, unknown
from microbench.fixture.parameters import Parameter
from microbench.plan.host import Host, Interpreter
from microbench.plan.options import Options
from microbench.plan.planned import PlannedCase
from microbench.plan.settings import flag
from microbench.plan.targets import locate, split_file
from microbench.result.model import Case
from microbench.worker.loading import FUNCTION_PREFIX
from microbench.worker.protocol import Call, Target

if TYPE_CHECKING:
    from microbench.engine.fixture_job import FixtureJob

_NOT_SOURCES = ("__pycache__", "site-packages", "node_modules")


@dataclass
class Broken(Job):
    """One of several things that were found, which can't be measured. It costs one row."""

    options: Options
    reason: str
    benchmark: str
    side: str
    file: Path | None = None

    def definitions(self, workspace: Workspace) -> Definitions:
        files = [str(self.file.resolve())] if self.file else []
        return Definitions(files, broken=files, names=[self.benchmark])

    def plan(self, workspace: Workspace) -> list[PlannedCase]:
        return [
            failed_row(
                self.benchmark,
                workspace.secrets.text(self.reason),
                self.options,
                str(self.file or ""),
            )
        ]


def failed_row(name: str, reason: str, options: Options, file: str) -> PlannedCase:
    """A case that has failed before any visit."""
    case = Case(fixture=name, params={}, benchmark=name, status="failed", reason=reason)
    return PlannedCase(case, Target(name), Host(Interpreter.of(options)), options, file=file)


def outline(job: "FixtureJob", workspace: Workspace) -> tuple[dict[str, Parameter], str]:
    """The parameters of all the fixtures that a job names, and some words about them."""
    if (members := _members(job, workspace)) is None:
        description = job.describe(workspace)
        return description.parameters, description.doc
    names = ", ".join(member.benchmark for member, _ in members)
    return {name: each for _, own in members for name, each in own.items()}, f"Measures {names}."


def parts(job: "FixtureJob", workspace: Workspace) -> list[Job]:
    """A job for each fixture that a job names. Each gets the values of its own parameters."""
    if (members := _members(job, workspace)) is None:
        return [job]
    known, _ = outline(job, workspace)
    for name in job.given.keys() - known.keys():
        raise unknown("parameter", name, known)
    jobs: list[Job] = []
    for member, own in members:
        required = [n for n, each in own.items() if each.default is ... and n not in job.given]
        if required:
            member = Broken(
                job.options, f"{flag(required[0])} is required", member.benchmark, job.side
            )
        elif isinstance(member, type(job)):
            member.given = {name: value for name, value in job.given.items() if name in own}
            member.zipped = [names for names in job.zipped if own.keys() >= set(names)]
        jobs.append(member)
    return jobs


def _members(
    job: "FixtureJob", workspace: Workspace
) -> list[tuple[Job, dict[str, Parameter]]] | None:
    if not isinstance(job.fixture, str | os.PathLike):
        return None
    text, start = os.fspath(job.fixture), Path(job.folder or "")
    if text and text not in workspace.registry.fixtures and os.path.isdir(start / text):  # noqa: PTH112
        files = [file.relative_to(start / text) for file in _likely_files(start / text)]
        if not files:
            raise InputError(
                f"{text} holds no subclass of microbench.Fixture, and no function named "
                f"{FUNCTION_PREFIX}…. For a pytest-benchmark suite, use `microbench pytest`."
            )
        sources = {f"{file}:": str(text / file) for file in files}
    elif len(_found(job, workspace)) > 1:
        sources = {"": text.rstrip(":")}
    else:
        return None
    members: list[tuple[Job, dict[str, Parameter]]] = []
    for prefix, source in sources.items():
        try:
            names = _found(_like(job, source, prefix), workspace)
        except InputError as error:
            members.append((_broken(_like(job, source, prefix.rstrip(":")), error), {}))
            continue
        for name in names:
            member = _like(job, f"{source}:{name}", prefix + name)
            try:
                members.append((member, member.describe(workspace).parameters))
            except InputError as error:
                members.append((_broken(member, error), {}))
    return members


def _found(job: "FixtureJob", workspace: Workspace) -> list[str]:
    """The names of the fixtures in a module, where a job picks none of them."""
    _, target = locate(job.fixture, workspace.registry, job.folder, job.options)
    if target.name or not target.is_named_in_module:
        return []
    call = Call("microbench.worker.loading:fixtures_of", (target,))
    return list(workspace.inspect(str(job.fixture), target, job.options, call))


def _like(job: "FixtureJob", fixture: str, name: str) -> "FixtureJob":
    member = copy.copy(job)
    member.fixture, member.benchmark = fixture, "/".join(filter(None, [job.benchmark, name]))
    return member


def _broken(job: "FixtureJob", error: InputError) -> Broken:
    split = split_file(str(job.fixture))
    file = Path(job.folder or "", split[0]) if split else None
    return Broken(job.options, str(error), job.benchmark, job.side, file)


def _likely_files(folder: Path) -> list[Path]:
    """The files that define fixtures, told without running any: others may be scripts."""
    classes: list[tuple[Path, str, set[str]]] = []
    likely, known = set(), set[str]()
    for file in files_below(folder):
        if file.suffix.lower() != ".py":
            continue
        source = file.read_bytes()
        try:
            nodes = list(ast.walk(tree := ast.parse(source)))
        except (SyntaxError, ValueError):
            marks = b"microbench", f"def {FUNCTION_PREFIX}".encode()
            likely |= {file} if any(mark in source for mark in marks) else set()
            continue
        functions = (n for n in tree.body if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef))
        if any(node.name.startswith(FUNCTION_PREFIX) for node in functions):
            likely.add(file)
        for node in nodes:
            if isinstance(node, ast.ClassDef):
                bases = {ast.unparse(base).rpartition(".")[2] for base in node.bases}
                classes.append((file, node.name, bases))
                known |= {b for b in bases if b.endswith("Fixture") and b"microbench" in source}
            elif isinstance(node, ast.ImportFrom) and "microbench" in (node.module or ""):
                known |= {each.asname or each.name for each in node.names}
    while new := {name for _, name, bases in classes if bases & known} - known:
        known |= new
    return sorted(likely | {file for file, _, bases in classes if bases & known})


def files_below(folder: Path) -> Iterator[Path]:
    """A user's own files: none that is hidden, cached or installed."""
    for parent, folders, files in os.walk(folder):
        folders[:] = [
            name
            for name in folders
            if not (name.startswith(".") or name in _NOT_SOURCES)
            and not Path(parent, name, "pyvenv.cfg").exists()
        ]
        paths = (Path(parent, name) for name in files if not name.startswith("."))
        yield from (path for path in paths if path.is_file())
