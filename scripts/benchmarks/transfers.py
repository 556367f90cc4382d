"""`transfer` against clpeak, in pairs that take turns to go first."""

import re

import numpy as np

from common import arguments, clpeak, find_device
from microbench import measure
from microbench.extension.commands import across_rounds

METHODS = {"to-device": "enqueueWriteBuffer", "from-device": "enqueueReadBuffer"}
args = arguments(__doc__, pairs=10, mebibytes=512)
device = find_device(args.device)


def ours() -> list[float]:
    """From the mean of twenty copies, as clpeak's figure is."""
    options = {"device": device.index, "processes": 1, "iterations": 20, "warmup": 1}
    result = measure("transfer", options, size=args.mebibytes * 2**20, direction=list(METHODS))
    return [case.work["bytes"] / case.figure("mean").value for case in result.cases]


def theirs() -> list[float]:
    report = clpeak(device, "--transfer-bandwidth")
    return [float(re.search(rf"{method} +: ([\d.]+)", report)[1]) for method in METHODS.values()]


rates = {ours: [], theirs: []}
for pair in range(args.pairs):
    for tool in (theirs, ours) if pair % 2 else (ours, theirs):
        rates[tool].append(tool())
for direction, a, b in zip(
    METHODS, np.array(rates[ours]).T, np.array(rates[theirs]).T, strict=True
):
    print(
        f"{direction}: {np.median(a):.2f} GB/s; clpeak {np.median(b):.2f}; {across_rounds(a / b)}"
    )
