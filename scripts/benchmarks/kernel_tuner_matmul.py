"""The matmul job as a Kernel Tuner user would write it. Prints the winner as JSON."""

import json
import sys
from pathlib import Path

import kernel_tuner
import numpy as np
import pyopencl as cl

file, platform_name, device, n, space = sys.argv[1:]
n = int(n)
a, b = np.random.default_rng(0).random((2, n, n), np.float32)
results, _ = kernel_tuner.tune_kernel(
    "matmul",
    Path(file).read_text(),
    (n, n),
    [np.zeros_like(a), a, b, np.int32(n)],
    json.loads(space),
    grid_div_x=["BX", "WX"],
    grid_div_y=["BY", "WY"],
    block_size_names=["BX", "BY"],
    answer=[a @ b, None, None, None],
    atol=1e-3,
    lang="OpenCL",
    platform=[each.name for each in cl.get_platforms()].index(platform_name),
    device=int(device),
    quiet=True,
)
timed = [each for each in results if isinstance(each.get("time"), float)]
best = min(timed, key=lambda each: each["time"])
print(json.dumps({name: best[name] for name in json.loads(space)} | {"timed": len(timed)}))
