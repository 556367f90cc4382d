"""A pytest-benchmark suite: `microbench pytest examples/test_sorting.py`."""

import random

import pytest


@pytest.mark.benchmark(group="sorting")
@pytest.mark.parametrize("shuffled", [False, True])
def test_sorted(benchmark, shuffled):
    data = random.Random(0).sample(range(1000), 1000) if shuffled else list(range(1000))
    assert benchmark(sorted, data) == list(range(1000))
