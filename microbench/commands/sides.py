"""The sides of a comparison: each a measuring command, a fixture class or a job."""

import copy
import re
import shlex
import string
from collections.abc import Sequence

import click

from microbench.commands.fixture import parse_fixture
from microbench.commands.kernel import kernel_options, spec_in
from microbench.commands.options import runner_options, settings_in, suite_options
from microbench.errors import InputError
from microbench.jobs.base import Bench, Job
from microbench.jobs.fixture import FixtureJob
from microbench.plan.options import RUN_OPTIONS, Options, flag
from microbench.plugins.registry import COMMANDS
from microbench.suite.reading import read_suite
from microbench.tuning.job import KernelJob


def side_jobs(sides: Sequence[object], shared: Options, bench: Bench) -> list[Job]:
    """The jobs of all sides, lettered from A. A side's own options come before the shared ones."""
    if not 2 <= len(sides) <= 26:
        raise InputError("Give between 2 and 26 sides, each one in quotes.")
    base = Options().updated({n: v for n, v in shared.given().items() if n not in RUN_OPTIONS})
    jobs = []
    for letter, side in zip(string.ascii_uppercase, sides, strict=False):
        try:
            own = _jobs(side, base, bench)
        except (ValueError, click.ClickException) as error:
            message = error.format_message() if isinstance(error, click.ClickException) else error
            raise InputError(f"Side {letter}: {message}") from None
        for job in own:
            job.side = letter
        jobs += own
    return jobs


def _jobs(side: object, base: Options, bench: Bench) -> list[Job]:
    if not isinstance(side, str):
        job = copy.copy(side) if isinstance(side, Job) else FixtureJob(side)
        job.options = _own(base.updated(job.options.given()))
        return [job]

    words, variables = shlex.split(side), []
    while words and re.match(r"[A-Za-z_]\w*=", words[0]):
        variables.append(words.pop(0))
    base = base.updated({"env": variables} if variables else {})
    command, *rest = (words[1:] if words[:1] == ["microbench"] else words) or [""]
    if command in ("kernel", "suite"):
        options = kernel_options() if command == "kernel" else suite_options()
        parser = click.Command(command, params=[*options, *runner_options()])
        values = parser.make_context(command, rest).params
        own = _own(base.updated(settings_in(values)))
        if command == "kernel":
            return [KernelJob(spec_in(values), own)]
        return read_suite(values["file"], own, values["filters"]).jobs
    if command == "run" and rest:
        command, *rest = rest
    elif command in COMMANDS or not command:
        raise InputError("it must start with a fixture's name, run, kernel or suite.")
    job, _ = parse_fixture(command, rest, command, base, bench)
    _own(job.options)
    return [job]


def _own(options: Options) -> Options:
    for name in options.given().keys() & RUN_OPTIONS:
        raise InputError(f"{flag(name)} holds for all sides, so give it to ab itself.")
    return options
