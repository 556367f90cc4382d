"""What a result records of how it was measured."""

import os
import reprlib
from collections.abc import Callable
from typing import Any, TypeAlias

from microbench.engine import git
from microbench.engine.hiding import fingerprint, own_key
from microbench.engine.job import Job
from microbench.engine.session import Session
from microbench.fixture.functions import name_of
from microbench.plan.options import DECISIVE_OPTIONS, Options
from microbench.plan.planned import PlannedCase
from microbench.plan.secrets import HIDDEN, Secrets
from microbench.plugins.registry import resolve
from microbench.result.environment import machine
from microbench.result.files import decode, encode

Invocation: TypeAlias = Callable[[Secrets], str]
"""How a run was asked for, as text that can be saved once its secrets are known."""


def api_call(function: str, /, *arguments: object, **keywords: object) -> Invocation:
    """A call of the Python API as a result records it, with long values cut short."""

    def text(secrets: Secrets) -> str:
        texts = [
            repr(secrets.command(str(each)))
            if isinstance(each, str | os.PathLike)
            else _short(each)
            for each in arguments
        ]
        safe = keywords | dict.fromkeys(keywords.keys() & secrets.parameters, HIDDEN)
        texts += [f"{name}={reprlib.repr(value)}" for name, value in safe.items()]
        return f"microbench.{function}({', '.join(texts)})"

    return text


def _short(argument: object) -> str:
    if isinstance(argument, Job):
        return "job(…)"
    return name_of(argument) if callable(argument) else reprlib.repr(argument)


def _given(options: Options, secrets: Secrets) -> dict[str, Any]:
    """The options that were given, fit to be saved."""
    pairs = (options.env or {}).items()
    variables = [f"{name}={secrets.variable(name, text)}" for name, text in pairs]
    return options.given() | ({"env": variables} if variables else {})


def own_words(plan: PlannedCase, secrets: Secrets) -> list[str]:
    """The options that decide where and how a case runs, as command-line words."""
    given = _given(plan.options.for_one_job(), secrets)
    needless = "budget", "search", *plan.case.params
    return Options(**{name: v for name, v in given.items() if name not in needless}).words()


def environment(options: Options, session: Session, call: Invocation) -> dict[str, Any]:
    """A result's `environment`."""
    workspace, secrets = session.workspace, session.workspace.secrets
    places = [(plan.host, plan.options) for plan in session.plans]
    places += [(search.host, search.job.options) for search in session.searches]
    hosts = dict.fromkeys(host for host, _ in places)
    devices = dict.fromkeys(host.device for host in hosts if host.device)
    backends = [resolve(host.backend) for host in hosts if host.backend]
    secrets.harmless = tuple(start for backend in backends for start in backend.variables)
    secrets.add_surroundings(os.environ)
    used = (_given(each, secrets) for each in {id(own): own for _, own in places}.values())
    exact = [{n: value for n, value in each.items() if n in DECISIVE_OPTIONS} for each in used]
    own_sources = [each for job in session.jobs for each in job.definitions(workspace).entered]
    facts = {
        **workspace.registry.environment(),
        "command": secrets.command(workspace.command) if workspace.command else call(secrets),
        "seed": workspace.seed,
        "options": _given(options, secrets),
        "settings": [*exact, *workspace.settings],
        "devices": [device.title for device in devices],
        "drivers": list(dict.fromkeys(f"{each.platform} {each.driver}" for each in devices)),
        "sources": workspace.sources,
        **git.state_of(each for each in own_sources if str(workspace.scratch) not in each),
        **machine(name for backend in backends for name in backend.packages),
    }
    if options.json and secrets.values:
        facts["hidden"] = fingerprint(secrets.values, own_key())
    return decode(encode(facts), dict[str, Any])  # As it will read when loaded.
