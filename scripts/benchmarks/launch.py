"""launch-latency against the same launches in C, in interleaved pairs. Needs cc and CL headers.

By default PoCL's threads are pinned on both sides, as its two states would hide a few percent.
"""

from common import HERE, arguments, find_device, run, scratch
from microbench import ab, job

args = arguments(__doc__, pairs=100, env="POCL_AFFINITY=1")
device = find_device(args.device)
options = {"processes": args.pairs, "env": args.env.split(), "earlier_runs": False}

with scratch() as folder:
    run("cc", "-O2", HERE / "chain.c", "-lOpenCL", "-o", folder / "chain")
    command = f"{folder / 'chain'}|{device.platform}|{device.address[1]}"
    for given in ({"size": 100}, {"size": 100, "dependency": "in-order"}, {"size": 1}):
        in_c = job(HERE / "in_c.py", {"iterations": 1, "warmup": 0}, command=command, **given)
        ours = job("launch-latency", {"device": device.index}, **given)
        result = ab(in_c, ours, options=options, on="p50")
        c, native = (case.p50.value / 1e3 for case in result.cases)
        print(f"{given}: C {c:.2f} µs, microbench {native:.2f} µs, {result.comparisons[0].ratio}")
