"""pyperf's JSON."""

import numpy as np

from microbench.errors import InputError
from microbench.output.formats.timed import timed_cases
from microbench.result.files import encode
from microbench.result.model import Result

_SHORTEST = 1e-12
"""pyperf refuses zero, which a coarse clock can read."""


def pyperf(result: Result) -> str:
    """A run for each process, with all its samples in seconds."""
    benchmarks = [
        {
            "metadata": {"name": name, "unit": "second", "loops": case.batch}
            | {f"observed_{key}": value for key, value in case.observed().items()},
            "runs": [{"values": np.maximum(own / 1e9, _SHORTEST)} for own in case.by_process()],
        }
        for name, case in timed_cases(result).items()
    ]
    if not benchmarks:
        raise InputError("This result has no times, and pyperf's format can't be empty.")
    return encode({"version": "1.0", "benchmarks": benchmarks}).decode() + "\n"
