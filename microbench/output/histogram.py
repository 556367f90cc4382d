"""A small histogram for the terminal."""

import numpy as np

from microbench.result.model import Case
from microbench.result.units import quantity

_BINS = 10
_WIDTH = 40


def histogram(case: Case) -> str:
    """The distribution up to p99, each process weighing the same, and the rest in a last row."""
    processes, unit = case.by_process(), case.unit(case.ranked_on)
    samples = case.samples()
    if len(samples) < 2 * _BINS:
        return ""
    low, high = samples.min(), case.metrics[case.ranked_on].get("p99", case.p50).value
    if high <= low:
        return ""
    weights = np.concatenate(
        [np.full(len(own), 1 / len(own) / len(processes)) for own in processes]
    )
    edges = (np.geomspace if low > 0 else np.linspace)(low, high, _BINS + 1)
    shares = np.histogram(samples, [*edges, np.inf], weights=weights)[0]
    significant = 3 if high > 1.1 * low else 5
    labels = [f"{quantity(edge, unit, significant)} +" for edge in edges]
    width = max(map(len, labels))
    return "\n".join(
        f"{text:>{width}} {share:6.1%} {'█' * round(_WIDTH * share / shares.max())}".rstrip()
        for text, share in zip(labels, shares, strict=True)
    )
