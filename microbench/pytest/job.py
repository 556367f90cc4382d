"""`microbench pytest`, as settings, a job and a function."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from microbench.engine.facts import api_call
from microbench.engine.finding import failed_row
from microbench.engine.job import Definitions, Job
from microbench.engine.run import Run, execute
from microbench.engine.session import Session
from microbench.engine.workspace import Workspace
from microbench.errors import InputError
from microbench.plan.host import Host, Interpreter
from microbench.plan.options import Options
from microbench.plan.planned import PlannedCase
from microbench.plan.secrets import is_credential
from microbench.plan.settings import Settings, option, several
from microbench.pytest.listing import Listing, Test
from microbench.result.model import Case, Result
from microbench.worker.protocol import Call, Target

_WORKER = "microbench.pytest.collecting"


@dataclass(frozen=True, kw_only=True)
class PytestArguments(Settings):
    """What pytest is given."""

    arguments: Sequence[str] = option(
        metavar="[PYTEST ARGUMENTS]...", form="arguments", takes_the_rest=True
    )

    def job(self, options: Options) -> Job:
        return PytestJob(tuple(self.arguments), options)


@dataclass
class PytestJob(Job):
    """The benchmarks that pytest collects."""

    arguments: tuple[str, ...]
    options: Options = field(default_factory=Options)

    def definitions(self, workspace: Workspace) -> Definitions:
        listing = self._collect(workspace)
        return Definitions(
            listing.files,
            listing.imported,
            [each.file for each in listing.broken],
            [each.name for each in listing.tests],
        )

    def plan(self, workspace: Workspace) -> list[PlannedCase]:
        if any(word.startswith("--benchmark-compare-fail") for word in self.arguments):
            raise InputError(
                "--benchmark-compare-fail would gate nothing. Use `microbench ab --base`."
            )
        listing = self._collect(workspace)
        workspace.sources |= workspace.predating(listing.imported)
        workspace.settings.append({"pytest": workspace.secrets.words(self.arguments)})
        if self.options.python:
            workspace.settings.append({"python": listing.python})
        self._ignored = listing.ignored_options
        workspace.secrets.add_surroundings(os.environ)
        rows = (
            failed_row(each.name, workspace.secrets.text(each.reason), self.options, each.file)
            for each in listing.broken
        )
        return [*map(self._case, listing.tests), *rows]

    def prepare(self, session: Session, plans: list[PlannedCase]) -> None:
        text = (
            f"microbench does nothing for {', '.join(self._ignored)}. Its own options are --json, "
            "--format, --plot and --profile, and its gate is `microbench ab --base`."
        )
        if self._ignored and text not in session.result.warnings:
            session.result.warnings.append(text)

    def _collect(self, workspace: Workspace) -> Listing:
        arguments = str(workspace.scratch), *self.arguments
        self._target = Target("collect", _WORKER, arguments=arguments, visitor=f"{_WORKER}:visit")
        call = Call(f"{_WORKER}:listing", (self._target,))
        listing: Listing = workspace.inspect("the tests", self._target, self.options, call)
        if not (listing.tests or listing.broken):
            raise InputError("pytest found no test with the benchmark fixture or marker.")
        return listing

    def _case(self, test: Test) -> PlannedCase:
        params = {name: value for name, value in test.params.items() if not is_credential(name)}
        name = test.name
        case = Case(fixture=name, params=params, name=name, benchmark=name, iteration_name="call")
        return PlannedCase(
            case,
            self._target,
            Host(Interpreter.of(self.options)),
            self.options,
            payload=name,
            shares=(self.side, test.shared_fixtures),
            may_batch=True,
            together=test.family,
            file=test.file,
        )


def run_pytest(
    arguments: str | os.PathLike[str] | Sequence[str] = (),
    *more: str,
    options: Options | Mapping[str, Any] | None = None,
) -> Result:
    """Measure the pytest-benchmark or pytest-codspeed tests that these arguments select."""
    words, settings = (*several(arguments), *more), Options.of(options)
    return execute(Run([PytestJob(words, settings)], settings), api_call("run_pytest", *words))
