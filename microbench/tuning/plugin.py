"""Offers the built-in search strategies."""

from microbench.plugins.hooks import hookimpl


@hookimpl
def microbench_strategies() -> dict[str, str]:
    """The names that `--search` takes."""
    return {
        "guided": "microbench.tuning.guided:guided",
        "random": "microbench.tuning.strategies:at_random",
    }
