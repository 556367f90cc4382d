"""Offers `microbench pytest`. Every command imports this, so it only names things."""

from microbench import Command, hookimpl

_HELP = """Measure a pytest-benchmark or pytest-codspeed suite, unchanged.

Arguments that are not listed here go to pytest, and so does all that follows `--`.

\b
  microbench pytest bench -k "not slow" --json result.json
"""


@hookimpl
def microbench_commands() -> dict[str, Command]:
    """This also gives the Python API `run_pytest`."""
    module = "microbench.pytest.job"
    return {"pytest": Command(f"{module}:run_pytest", _HELP, f"{module}:PytestArguments")}
