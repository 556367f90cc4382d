"""`microbench timeit`, as settings, a job and a function."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from textwrap import dedent
from typing import Any

from microbench.engine.facts import api_call
from microbench.engine.fixture_job import FixtureJob
from microbench.engine.run import Run, execute
from microbench.fixture.parameters import Value
from microbench.plan.host import Host
from microbench.plan.options import Options
from microbench.plan.planned import PlannedCase
from microbench.plan.settings import Settings, option, several
from microbench.result.model import Result
from microbench.statements import fixture
from microbench.worker.protocol import Target

_LONGEST_NAME = 60


def _texts(given: str | Sequence[str]) -> list[str]:
    return [dedent(text).strip("\n") for text in several(given)]


@dataclass(frozen=True, kw_only=True)
class Statements(Settings):
    """What to time, and what to run first."""

    statements: Sequence[str] = option(
        metavar="STATEMENT...", form="arguments", required=True, parse=_texts
    )
    setup: Sequence[str] = option(
        "Run this once, before the timing. If repeated, these are its lines.",
        "CODE",
        form="list",
        flags=("--setup", "-s"),
    )
    reset: Sequence[str] = option("Run this, untimed, before every iteration.", "CODE", form="list")

    def job(self, options: Options, namespace: dict[str, Any] | None = None) -> FixtureJob:
        statements = tuple(dict.fromkeys(self.statements))
        setup, reset = (dedent("\n".join(lines)) for lines in (self.setup, self.reset))
        fixture.compiled(setup, "<setup>")
        fixture.compiled(reset, "<reset>")
        for statement in statements:
            fixture.check(statement)
        what: object = Target(
            "from_scratch", fixture.__name__, arguments=(statements, setup, reset), preamble=setup
        )
        if namespace is not None:
            what = fixture.in_namespace(statements, setup, reset, namespace)
        job = StatementJob(what, options=options)
        job.settings = self if namespace is None else None
        return job


class StatementJob(FixtureJob):
    """Its cases are named by their statements."""

    settings: Statements | None

    def command(self, plan: PlannedCase) -> list[str] | None:
        if not self.settings:
            return None
        alone: dict[str, Any] = self.settings.given() | {
            "statements": [plan.case.params["statement"]]
        }
        return ["timeit", *Statements(**alone).words()]

    def _case(self, host: Host, point: Mapping[str, Value]) -> PlannedCase:
        plan = super()._case(host, point)
        lines = "; ".join(line.strip() for line in str(plan.case.params["statement"]).splitlines())
        cut = len(lines) > _LONGEST_NAME
        number = self._known["statement"].index(point["statement"]) + 1
        plan.case.name = f"{lines[:_LONGEST_NAME]}… ({number})" if cut else lines
        return plan


def timeit(
    statements: str | Sequence[str],
    *more: str,
    options: Options | Mapping[str, Any] | None = None,
    namespace: dict[str, Any] | None = None,
    **keywords: Any,
) -> Result:
    """Time a statement, or rank several. `setup` runs once, and `reset` before every iteration.

    With a `namespace`, such as `globals()`, they see its names and the state of this process.
    """
    listed = [*several(statements), *more]
    spec, settings = (
        Statements.from_keywords({**keywords, "statements": listed}),
        Options.of(options),
    )
    run = Run([spec.job(settings, namespace)], settings)
    return execute(run, api_call("timeit", *listed, **keywords))
