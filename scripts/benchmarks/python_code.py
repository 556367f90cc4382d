"""Statements, functions and pytest suites, beside %timeit, pyperf and pytest-benchmark."""

import os
import random
import shlex
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from common import arguments, measured, run, scratch

BARE = """
from itertools import repeat
from time import perf_counter_ns
def empty(): pass
def sample(clock, work):
    iterations = repeat(None, 100)
    start = clock()
    for _ in iterations:
        work()
    return (clock() - start) / 100
print(sorted([sample(perf_counter_ns, empty) for _ in range(20_000)][10_000:])[5000])
"""
EMPTY = "def empty(): pass\ndef test_empty(benchmark): benchmark(empty)"
STATEMENTS = {"x + 1": "x = 1", "sorted(x)": "x = list(range(1000))", "sum(x)": "x = range(10**6)"}


def interleaved(contenders, pairs: int) -> dict[str, np.ndarray]:
    readings = defaultdict(list)
    for _ in range(pairs):
        for name in random.sample(list(contenders), len(contenders)):
            readings[name].append(contenders[name]())
    return {name: np.array(readings[name]) for name in contenders}


def wall_times(title: str, commands, pairs: int) -> None:
    seconds = interleaved({n: lambda w=w: run(*w).seconds for n, w in commands.items()}, pairs)
    ours = seconds["microbench"]
    parts = (f"{n} {np.median(s):.1f} s ({np.median(ours / s):.2f})" for n, s in seconds.items())
    print(f"{title}: {', '.join(parts)}", flush=True)


args = arguments(__doc__, pairs=3, suite="")
PYTHON = sys.executable, "-m"
for statement, setup in STATEMENTS.items():
    commands = {
        "microbench": (*PYTHON, "microbench", "timeit", statement, "-s", setup),
        "%timeit": (*PYTHON, "IPython", "-c", f"{setup}\n%timeit {statement}"),
        "pyperf": (*PYTHON, "pyperf", "timeit", statement, "-s", setup),
    }
    wall_times(statement, commands, args.pairs)

with scratch() as folder:
    (file := folder / "test_empty.py").write_text(EMPTY)

    def p50(*words: object) -> float:
        return measured(*words, "--processes=1", "--iterations=10000")[0].cases[0].p50.value

    bare, function, test = interleaved(
        {
            "bare": lambda: float(run(sys.executable, "-c", BARE).output),
            "function": lambda: p50("run", f"{file}:empty"),
            "pytest": lambda: p50("pytest", file),
        },
        5 * args.pairs,
    ).values()
    print(
        f"An empty function: {np.median(bare):.1f} ns in a bare loop; as a function "
        f"{np.median(function - bare):+.1f} ns, through pytest {np.median(test - bare):+.1f} ns"
    )

if args.suite:  # The folder of a pytest-benchmark suite, and then any arguments of pytest's.
    folder, *words = shlex.split(args.suite)
    os.chdir(Path(folder))
    commands = {
        "microbench": (*PYTHON, "microbench", "pytest", *words),
        "pytest-benchmark": (*PYTHON, "pytest", *words),
    }
    wall_times(args.suite, commands, args.pairs)
