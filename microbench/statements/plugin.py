"""Offers `microbench timeit`. Every command imports this, so it only names things."""

from microbench import Command, hookimpl

_HELP = """Time Python statements. Several are ranked.

\b
  microbench timeit "sorted(data)" "min(data)" -s "data = list(range(1000))"
"""


@hookimpl
def microbench_commands() -> dict[str, Command]:
    """This also gives the Python API `timeit`."""
    module = "microbench.statements.job"
    return {"timeit": Command(f"{module}:timeit", _HELP, f"{module}:Statements")}
