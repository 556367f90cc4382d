"""Inspecting fixtures in a child process, so that importing one can't harm the parent."""

from microbench.errors import InputError
from microbench.plan.host import Host
from microbench.plan.targets import locate
from microbench.plugins.registry import Registry
from microbench.scheduler.pool import Pool
from microbench.worker.protocol import Call, Description, Failure, Target

_LISTING_SECONDS = 20.0


def description_call(target: Target) -> Call:
    """The call that describes a fixture."""
    return Call("microbench.worker.loading:describe", (target,))


def describe_all(registry: Registry) -> dict[str, Description | Failure]:
    """Every installed fixture, by name. One that breaks its process stops no other."""
    calls, refused = {}, {}
    for name in registry.fixtures:
        try:
            calls[name] = description_call(locate(name, registry)[1])
        except InputError as error:
            refused[name] = Failure("failed", str(error))
    with Pool() as pool:
        return {**dict(pool.map(Host(), calls.items(), _LISTING_SECONDS, 1)), **refused}
