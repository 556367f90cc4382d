"""The sides of a comparison: each a measuring command, a function, a fixture class or a job."""

import copy
import re
import shlex
import string
from collections.abc import Sequence
from pathlib import Path

import click

from microbench.engine.fixture_job import FixtureJob
from microbench.engine.fixture_words import parse_fixture
from microbench.engine.job import Job
from microbench.engine.suite import suite_jobs
from microbench.engine.workspace import Workspace
from microbench.errors import InputError, LoadError
from microbench.plan.options import RUN_OPTIONS, Options
from microbench.plan.settings import Settings, flag
from microbench.plan.words import (
    Values,
    context_of,
    keywords_in,
    parameters_of,
    suite_parameters,
    with_options,
)
from microbench.plugins.registry import CORE_COMMANDS, resolve


def side_jobs(sides: Sequence[object], shared: Options, workspace: Workspace) -> list[Job]:
    """The jobs of all sides, lettered from A. A side's own options come before the shared ones."""
    if not 2 <= len(sides) <= 26:
        raise InputError("Give between 2 and 26 sides, each one in quotes.")
    lettered = zip(string.ascii_uppercase, sides, strict=False)
    return [job for at, side in lettered for job in jobs_of_side(at, side, shared, workspace)]


def jobs_of_side(
    letter: str, side: object, shared: Options, workspace: Workspace, folder: Path | None = None
) -> list[Job]:
    """The jobs of one side. The paths in its command start at `folder`."""
    try:
        jobs = _jobs(side, shared.for_one_job(), workspace, folder)
    except (ValueError, click.ClickException) as error:
        message = error.format_message() if isinstance(error, click.ClickException) else error
        kind = LoadError if isinstance(error, LoadError) else InputError
        raise kind(f"Side {letter}: {message}") from None
    for job in jobs:
        job.side = letter
    return jobs


def _jobs(side: object, base: Options, workspace: Workspace, folder: Path | None) -> list[Job]:
    if not isinstance(side, str):
        job = copy.copy(side) if isinstance(side, Job) else FixtureJob(side)
        job.options = _own(base.updated(job.options))
        return [job]

    words, variables = shlex.split(side), []
    while words and re.match(r"[A-Za-z_]\w*=", words[0]):
        variables.append(words.pop(0))
    base = base.updated({"env": variables} if variables else {})
    command, *rest = (words[1:] if words[:1] == ["microbench"] else words) or [""]

    def parse(parameters: list[click.Parameter], context: Values) -> tuple[Values, Options]:
        parser = click.Command(command, context, params=parameters)
        values = parser.make_context(command, rest).params
        return values, _own(base.updated(keywords_in(values, Options)))

    added = workspace.registry.commands
    if command == "suite":
        values, options = parse([*suite_parameters(), *parameters_of(Options)], {})
        named = folder is None or values["file"] in workspace.registry.suites
        file = values["file"] if named else Path(folder or "", values["file"])
        return suite_jobs(file, options, values["filters"], workspace)[0]
    kinds = {name: resolve(each.settings) for name, each in added.items() if each.settings}
    kinds = {name: each for name, each in kinds.items() if each.job is not Settings.job}
    if settings := kinds.get(command):
        values, options = parse(with_options(settings), context_of(settings))
        keywords = keywords_in(values, settings)
        return [settings(**settings.located(keywords, folder) if folder else keywords).job(options)]
    if command == "run" and rest:
        command, *rest = rest
    elif command in (*CORE_COMMANDS, *added, ""):
        starts = ["run", *kinds]
        raise InputError(f"it must start with a fixture's name, {', '.join(starts)} or suite.")
    job, _ = parse_fixture(command, rest, command, base, workspace, folder)
    _own(job.options)
    return [job]


def _own(options: Options) -> Options:
    for name in options.given().keys() & RUN_OPTIONS:
        raise InputError(f"{flag(name)} holds for all sides, so give it to ab itself.")
    return options
