"""The built-in workloads against clpeak, and against the device's own ceilings."""

import re

from common import arguments, clpeak, find_device
from microbench import export, measure

args = arguments(__doc__, mebibytes=1024, side=4096, processes=6)
device = find_device(args.device)
size = args.mebibytes * 2**20


def rates(fixture: str, work: str = "bytes", **parameters: object) -> list[float]:
    result = measure(fixture, {"device": device.index, "processes": args.processes}, **parameters)
    print(export(result), flush=True)
    return [case.rates[work].value / 1e9 for case in result.cases if case.measured]


def best_of_clpeak(test: str) -> float:
    return max(map(float, re.findall(r"float\d* +: ([\d.]+)", clpeak(device, test))))


read, _, copy = rates("bandwidth", size=size)
their_bandwidth = best_of_clpeak("--global-bandwidth")
(fp32,) = rates("flops", "operations", type="fp32")
their_fp32 = best_of_clpeak("--compute-sp")
contenders = ["local-histogram", "local4-reduction", "local4-atomic-reduction", "group4-reduction"]
histogram, *reductions = rates("atomics", size=size, variant=contenders)
blur = max(rates("convolution", radius=1, size=args.side))

for name, ours, of, against in (
    ("Read bandwidth", read, "clpeak", their_bandwidth),
    ("fp32", fp32, "clpeak", their_fp32),
    ("Best histogram", histogram, "read", read),
    ("Best reduction", max(reductions), "read", read),
    ("Best convolution", blur, "copy", copy),
):
    print(f"{name}: {ours:,.0f} G/s, {ours / against:.3f} of {of} ({against:,.0f})")
