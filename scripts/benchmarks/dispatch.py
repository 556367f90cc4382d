"""`microbench dispatch`, beside clpeak and pyperf."""

import re

from common import arguments, clpeak, find_device, measured, pyperf_chain

args = arguments(__doc__, peers=1)
device = find_device(args.device)

result, finished = measured("dispatch", "--device", device.index)
print(finished.output)
ours = next(row.time.value for row in result.breakdown if row.name == "Queued → start") / 1e3
theirs = float(re.search(r"latency : ([\d.]+)", clpeak(device, "--kernel-latency"))[1])
print(f"Queued → start: {ours:.2f} µs; clpeak {theirs:.2f} µs; ratio {ours / theirs:.3f}")
peer = [round(pyperf_chain(device, "--copy-env").seconds, 1) for _ in range(args.peers)]
print(f"Wall time: dispatch {finished.seconds:.1f} s; one pyperf benchmark {peer} s")
