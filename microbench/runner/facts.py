"""What a result records of how it was measured."""

from collections.abc import Iterator
from typing import Any

from microbench.jobs.base import Bench
from microbench.plan.options import RUN_OPTIONS, Options, flag
from microbench.plan.planned import Planned
from microbench.result.environment import machine, without_secrets
from microbench.result.files import decode, encode


def _given(options: Options) -> dict[str, Any]:
    """The options that were given, fit to be saved."""
    variables = [without_secrets(f"{name}={text}") for name, text in (options.env or {}).items()]
    return options.given() | ({"env": variables} if variables else {})


def own_options(plan: Planned) -> Iterator[str]:
    """The options that decide where and how a case runs, as command-line words."""
    for name, value in _given(plan.options).items():
        if name == "env":
            yield from (f"--env={text}" for text in value)
        elif name not in RUN_OPTIONS and not (name == "device" and name in plan.case.params):
            yield f"{flag(name)}={','.join(map(str, value)) if name == 'affinity' else value}"


def environment(
    options: Options, bench: Bench, plans: list[Planned], command: str
) -> dict[str, Any]:
    """A result's `environment`."""
    devices = {plan.host.device: None for plan in plans}
    decisive = ("batch", "affinity", "priority", "python", "env")
    used = {id(plan.options): plan.options for plan in plans}.values()
    exact = [{n: v for n, v in _given(each).items() if n in decisive} for each in used]
    facts = {
        **bench.registry.environment(),
        "command": without_secrets(command),
        "seed": bench.seed,
        "options": _given(options),
        "settings": [*exact, *bench.settings],
        "devices": [device.title for device in devices if device],
        "drivers": list(dict.fromkeys(f"{d.platform} {d.driver}" for d in devices if d)),
        "sources": bench.sources,
        **machine(),
    }
    return decode(encode(facts), dict[str, Any])  # As it will read when loaded.
