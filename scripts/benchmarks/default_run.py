"""The default `launch-latency --size 100`: its wall time beside pyperf's, and its intervals."""

import numpy as np

from common import arguments, find_device, measured, pyperf_chain

args = arguments(__doc__, runs=20, peers=2)
device = find_device(args.device)
ours, peer, estimates = [], [], []
for index in range(args.runs):
    result, finished = measured("launch-latency", "--size", 100, "--device", device.index)
    ours.append(finished.seconds)
    estimates.append(result.cases[0].p50)
    if len(peer) < round(args.peers * (index + 1) / args.runs):  # Spread among our runs.
        peer.append(pyperf_chain(device, "--copy-env").seconds)

overall = np.median([each.value for each in estimates])
held = sum(not each.excludes(overall) for each in estimates)
widths = [each.precision for each in estimates]
print(f"Wall time: microbench {np.median(ours):.2f} s, pyperf {np.round(peer, 1)} s")
print(f"microbench over pyperf: {np.median(ours) / np.median(peer or np.nan):.2f}")
print(f"Intervals that hold the overall median, {overall / 1e3:.1f} µs: {held} of {args.runs}")
print(f"Half-width: median {np.median(widths):.1%}, largest {max(widths):.1%}")
