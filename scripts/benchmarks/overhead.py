"""What the harness adds to an empty fixture, and how quickly the command line starts."""

import random
import sys
from collections import defaultdict

import numpy as np
from scipy.stats import trim_mean

from common import HERE, MICROBENCH, arguments, run
from microbench import measure

BARE = """
from time import perf_counter_ns
def empty(): pass
def loop(clock, work, times):
    for index in range(len(times)):
        start = clock()
        work()
        end = clock()
        times[index] = end - start
    return times
loop(perf_counter_ns, empty, [0] * 100_000)
print(*loop(perf_counter_ns, empty, [0] * 10_000))
"""


def middle(samples) -> float:
    """The mean of the middle half. A median would move in whole ticks of the clock."""
    return trim_mean(np.array(samples, float), 0.25)


args = arguments(__doc__, pairs=40)
empty = f"{HERE / 'busy.py'}:Empty"
contenders = {
    "bare loop, ns": lambda: middle(run(sys.executable, "-c", BARE).output.split()),
    "--batch 1, ns": lambda: middle(
        measure(empty, {"batch": 1, "processes": 1}).cases[0].samples()
    ),
    "import scipy.stats, ms": lambda: 1e3 * run(sys.executable, "-c", "import scipy.stats").seconds,
    "--help, ms": lambda: 1e3 * run(*MICROBENCH, "--help").seconds,
    "list, ms": lambda: 1e3 * run(*MICROBENCH, "list").seconds,
}
readings = defaultdict(list)
for _ in range(args.pairs):
    for name in random.sample(list(contenders), len(contenders)):
        readings[name].append(contenders[name]())

for name in contenders:
    print(f"{name}: median {np.median(readings[name]):.0f}")
bare, ours, scipy, *commands = (np.array(readings[name]) for name in contenders)
print(f"The harness adds {np.median(ours - bare):.1f} ns")
print(
    "Times faster than scipy.stats: --help {:.1f}, list {:.1f}".format(
        *np.median(scipy / commands, 1)
    )
)
