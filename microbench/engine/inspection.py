"""Inspecting every installed fixture in a worker, so that importing one can't harm the parent."""

from microbench.engine.workspace import Workspace, description_call
from microbench.errors import InputError
from microbench.plan.host import Host, Interpreter
from microbench.plan.options import Options
from microbench.plan.targets import locate
from microbench.worker.protocol import Description, Failure

_LISTING_SECONDS = 20.0
"""Enough to import PyTorch from a cold disk, yet short enough to wait out an import that hangs."""


def describe_all(workspace: Workspace) -> dict[str, Description | Failure]:
    """Every installed fixture, by name. One that breaks its process stops no other."""
    calls, refused = {}, {}
    for name in workspace.registry.fixtures:
        try:
            calls[name] = description_call(locate(name, workspace.registry, None, Options())[1])
        except InputError as error:
            refused[name] = Failure("failed", str(error))
    answers = workspace.call_each(Host(Interpreter()), None, calls.items(), _LISTING_SECONDS)
    return {**dict(answers), **refused}
