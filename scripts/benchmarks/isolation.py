"""Whether a case reads the same in a sweep as alone, and what isolating it costs.

By default PoCL's threads are pinned. Left free, they often land on one core, which hides all else.
"""

import importlib.util
import sys
from time import perf_counter

import numpy as np

from common import HERE, arguments, find_device, measured, run
from microbench import ab, measure

args = arguments(
    __doc__, rounds=30, visits=1000, starts=5, libraries="jax torch", env="POCL_AFFINITY=1"
)
device = find_device(args.device)
SCALE = HERE.parents[1] / "examples" / "kernels" / "scale.cl"
KERNEL = f"kernel '{SCALE}' --global n/W --arg factor=2.0 --arg v=random:n"
SWEEPS = {
    f"run '{HERE / 'temporaries.py'}'": ("--size 100k", "--size 100k,1M,2M"),
    "launch-latency": (
        "--size 100",
        "--size 1,100 --profiling false,true --dependency event,queues",
    ),
    "spin": ("--duration 4", "--duration 1,4,64"),
    "bandwidth": ("--operation read --size 64Mi", "--size 1Mi,64Mi"),
    "flops": ("--type fp32", ""),
    "atomics": ("--variant local-histogram --size 4Mi", "--size 4Mi"),
    "slow-pi": ("--draws 1000", "--variant all --draws 100,1000"),
    "convolution": ("--variant unrolled --size 512", "--size 512"),
    KERNEL: ("-D W=4 --arg n=4Mi --local 64", "-D W=1,4 --arg n=64Ki,4Mi --local 64,256"),
}

for command, (alone, swept) in SWEEPS.items() if args.rounds else ():
    # The variable keeps the sweep out of the lone case's process.
    options = {"device": device.index, "processes": args.rounds, "env": args.env.split()}
    result = ab(f"{command} {alone}", f"SWEPT=1 {command} {swept}", options=options)
    lone, *others = result.cases
    twin = next(case for case in others if case.params == lone.params)
    ratio = next(each.ratio for each in result.comparisons if result.cases[each.b] is twin)
    print(f"{lone.fixture}: among {len(others)} cases over alone, {ratio}", flush=True)


def seconds_for_visits(name: str) -> float:
    start, options = perf_counter(), {"processes": 1, "iterations": 5, "warmup": 1, "batch": 1}
    measure(f"{HERE / 'busy.py'}:{name}", options, size=9, copy=range(args.visits))
    return perf_counter() - start


if args.visits:
    costs = [seconds_for_visits("Busy") - seconds_for_visits("BusyInCompany") for _ in range(5)]
    print(f"A process of its own costs a visit {1e3 * np.median(costs) / args.visits:.2f} ms")

for library in filter(importlib.util.find_spec, args.libraries.split() if args.starts else ()):
    file = HERE / f"with_{library}.py"
    pairs = [
        (run(sys.executable, file).seconds, measured("run", file)[1].seconds)
        for _ in range(args.starts)
    ]
    bare, ours = np.array(pairs).T
    print(
        f"{library}: a bare start {np.median(bare):.2f} s, a default run {np.median(ours):.2f} s, "
        f"ratio {np.median(ours / bare):.2f}"
    )
