"""A chain of 100 launches in microbench, against the same chain in C. Needs cc and CL headers."""

import random

import numpy as np

from common import HERE, arguments, find_device, run, scratch
from microbench import measure
from microbench.stats.paired import paired_ratio

args = arguments(__doc__, pairs=40, processes=1)
device = find_device(args.device)


def in_c() -> float:
    words = program, device.platform, device.address[1], 100
    return np.median([float(run(*words).output) for _ in range(args.processes)])


def in_microbench() -> float:
    options = {"device": device.index, "processes": args.processes}
    return measure("launch-latency", options, size=100).cases[0].p50.value


with scratch() as folder:
    program = folder / "chain"
    run("cc", "-O2", HERE / "chain.c", "-lOpenCL", "-o", program)
    times = {in_c: [], in_microbench: []}
    for _ in range(args.pairs):
        for side in random.sample(list(times), 2):
            times[side].append(side())

c, ours = map(np.array, times.values())
print(f"p50 of a chain: C {np.median(c) / 1e3:.1f} µs, microbench {np.median(ours) / 1e3:.1f} µs")
print(f"microbench over C, paired: {paired_ratio(c, ours)}")
