"""Prints, as JSON, the microseconds that three peers and torch.profiler give each kind of work."""

import json
import time

import numpy as np
import torch
from cupyx.profiler import benchmark
from torch.utils.benchmark import Timer
from triton.testing import do_bench

import cuda_work

CALLS = 10


def profiled(work, seconds: float) -> float:
    """The sum of a call's kernel records, from a rested GPU or after some time under load."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        time.sleep(1)
        calls, until = 0, time.monotonic() + seconds
        while calls < CALLS + 3 or time.monotonic() < until:
            work()
            torch.cuda.synchronize()
            calls += 1
    kernels = [each for each in profile.events() if each.device_type.name == "CUDA"]
    times = [each.device_time for each in sorted(kernels, key=lambda each: each.time_range.start)]
    return float(np.median(np.reshape(times, (calls, -1)).sum(axis=1)[-CALLS:]))


works = {name: each for name, each in vars(cuda_work).items() if name.startswith("bench_")}
figures = {
    name: {
        "do_bench": 1e3 * do_bench(work, return_mode="median"),
        "torch.utils.benchmark": 1e6 * Timer("f()", globals={"f": work}).blocked_autorange().median,
        "cupyx": 1e6 * float(np.median(benchmark(work, n_repeat=100).gpu_times)),
    }
    for name, work in works.items()
}
for name, work in works.items():  # Last, since launches stay slower after it.
    figures[name] |= {
        "burst": profiled(work, 0),
        "sustained": profiled(work, 1.5 * ("large" in name or "side" in name)),
    }
print(json.dumps(figures))
