"""What a result records of how it was measured."""

import os
import reprlib
from typing import Any

from microbench.engine.workspace import Workspace
from microbench.plan.options import DECISIVE_OPTIONS, Options
from microbench.plan.planned import PlannedCase
from microbench.plugins.registry import resolve
from microbench.result.environment import machine, without_secrets
from microbench.result.files import decode, encode


def _given(options: Options) -> dict[str, Any]:
    """The options that were given, fit to be saved."""
    variables = [without_secrets(f"{name}={text}") for name, text in (options.env or {}).items()]
    return options.given() | ({"env": variables} if variables else {})


def call_text(function: str, /, *arguments: object, **keywords: object) -> str:
    """A call of the Python API as a result records it, with long values cut short."""
    texts = [repr(a) if isinstance(a, str | os.PathLike) else reprlib.repr(a) for a in arguments]
    texts += [f"{name}={reprlib.repr(value)}" for name, value in keywords.items()]
    return f"microbench.{function}({', '.join(texts)})"


def own_words(plan: PlannedCase) -> list[str]:
    """The options that decide where and how a case runs, as command-line words."""
    given = _given(plan.options.for_one_job())
    if "device" in plan.case.params:
        del given["device"]
    return Options(**given).words()


def environment(
    options: Options, workspace: Workspace, plans: list[PlannedCase], command: str
) -> dict[str, Any]:
    """A result's `environment`."""
    hosts = dict.fromkeys(plan.host for plan in plans)
    devices = dict.fromkeys(host.device for host in hosts if host.device)
    packages = [name for host in hosts if host.backend for name in resolve(host.backend).packages]
    used = {id(plan.options): plan.options for plan in plans}.values()
    exact = [{n: v for n, v in _given(each).items() if n in DECISIVE_OPTIONS} for each in used]
    facts = {
        **workspace.registry.environment(),
        "command": without_secrets(command),
        "seed": workspace.seed,
        "options": _given(options),
        "settings": [*exact, *workspace.settings],
        "devices": [device.title for device in devices],
        "drivers": list(dict.fromkeys(f"{each.platform} {each.driver}" for each in devices)),
        "sources": workspace.sources,
        **machine(packages),
    }
    return decode(encode(facts), dict[str, Any])  # As it will read when loaded.
