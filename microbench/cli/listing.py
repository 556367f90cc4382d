"""`microbench list`."""

import click

from microbench.cli.measuring import shared_workspace
from microbench.cli.presenting import emit, warn


@click.command("list")
def list_fixtures() -> None:
    """List the installed fixtures."""
    from microbench.engine.inspection import describe_all
    from microbench.worker.protocol import Failure

    workspace = shared_workspace()
    described = describe_all(workspace)
    width = max(map(len, described), default=0)
    problems = []
    for name, answer in sorted(described.items()):
        if isinstance(answer, Failure):
            problems.append(f"The fixture {name!r} did not load: {answer.reason.splitlines()[0]}")
        else:
            summary = " ".join(answer.doc.partition("\n\n")[0].split())
            emit(f"{name:{width}}  {summary}".rstrip() + "\n")
    warn(workspace.registry.problems + problems)
