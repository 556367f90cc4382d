"""`microbench dispatch` and `transfer`, beside clpeak and pyperf."""

import re

from common import arguments, clpeak, find_device, measured, pyperf_chain
from microbench import measure

args = arguments(__doc__, peers=1, mebibytes=512)
device = find_device(args.device)

result, finished = measured("dispatch", "--device", device.index)
print(finished.output)
ours = next(row.time.value for row in result.breakdown if row.name == "Queued → start") / 1e3
theirs = float(re.search(r"latency : ([\d.]+)", clpeak(device, "--kernel-latency"))[1])
print(f"Queued → start: {ours:.2f} µs; clpeak {theirs:.2f} µs; ratio {ours / theirs:.3f}")
peer = [round(pyperf_chain(device, "--copy-env").seconds, 1) for _ in range(args.peers)]
print(f"Wall time: dispatch {finished.seconds:.1f} s; one pyperf benchmark {peer} s")

report = clpeak(device, "--transfer-bandwidth")
print(report)
methods = {"to-device": "enqueueWriteBuffer", "from-device": "enqueueReadBuffer"}
options = {"device": device.index, "processes": 6}
result = measure("transfer", options, size=args.mebibytes * 2**20, direction=list(methods))
for direction, method in methods.items():
    ours = result.case(direction=direction).rates["bytes"].value / 1e9
    theirs = float(re.search(rf"{method} +: ([\d.]+)", report)[1])
    print(f"{direction}, pageable: {ours:.2f} GB/s; clpeak {theirs:.2f}; ratio {ours / theirs:.3f}")
