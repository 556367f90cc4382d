"""The job in gemm.json as a Kernel Tuner user would write it. Prints the winner as JSON."""

import json
import random
import sys
from pathlib import Path

import kernel_tuner
import numpy as np
import pyopencl as cl

from gemm_reference import reference

strategy, platform_name, *numbers = sys.argv[1:]
device, n, budget, seed = map(int, numbers)
space = json.loads(Path(__file__).with_name("gemm.json").read_text())["ConfigurationSpace"]
defines = {each["Name"]: json.loads(each["Values"]) for each in space["TuningParameters"]}
random.seed(seed)
np.random.seed(seed)
a, b = np.random.default_rng(seed).random((2, n, n), np.float32)
results, _ = kernel_tuner.tune_kernel(
    "gemm",
    Path(__file__).with_name("gemm.cl").read_text(),
    (n, n),
    [np.int32(n), a, b, np.zeros_like(a)],
    defines,
    restrictions=[each["Expression"] for each in space["Conditions"]],
    grid_div_x=["TX"],
    grid_div_y=["TY"],
    block_size_names=["GX", "GY"],
    answer=[None, None, None, reference(a, b, n)],
    atol=1e-2,
    strategy=strategy,
    strategy_options={"max_fevals": budget},
    lang="OpenCL",
    platform=[each.name for each in cl.get_platforms()].index(platform_name),
    device=device,
    quiet=True,
)
timed = [each for each in results if isinstance(each.get("time"), float)]
best = min(timed, key=lambda each: each["time"])
print(json.dumps({name: best[name] for name in defines}))
