"""Tuning a matrix product over 216 configurations with cold caches, beside Kernel Tuner."""

import json
import sys

from common import HERE, arguments, cold_caches, find_device, measured, run, scratch

SPACE = {"BX": [8, 16, 32], "BY": [2, 4, 8], "WX": [1, 2, 4], "WY": [1, 2, 4, 8], "TK": [8, 16]}
KERNEL = HERE.parents[1] / "examples" / "kernels" / "matmul.cl"

args = arguments(__doc__, side=0, runs=1, peers=1, exhaustive=1)
device = find_device(args.device)
n = args.side or (256 if device.kind == "cpu" else 2048)
job = ["kernel", KERNEL, "--global", "n/WX x n/WY", "--local", "BXxBY", "--device", device.index]
job += [f"-D{name}={','.join(map(str, values))}" for name, values in SPACE.items()]
job += [f"--arg={text}" for text in (f"n={n}", "a=random:n*n", "b=random:n*n", "c=zeros:n*n")]
job += ["--reference", KERNEL.with_suffix(".py")]


winners = []
with scratch() as folder:
    for index in range(max(args.runs, args.peers)):
        if index < args.runs:
            warm = cold_caches(folder / f"ours{index}")
            result, finished = measured(*job, env=warm)
            best = result.cases[result.rankings[0].cases[0]]
            winners.append(("microbench", {name: best.params[name] for name in SPACE}))
            timed = sum(case.measured for case in result.cases)
            print(
                f"microbench: {finished.seconds:.1f} s, {timed} verified, {best.name}", flush=True
            )
        if index < args.peers:
            words = KERNEL, device.platform, device.address[1], n, json.dumps(SPACE)
            cold = cold_caches(folder / f"peer{index}")
            finished = run(sys.executable, HERE / "kernel_tuner_matmul.py", *words, env=cold)
            found = json.loads(finished.output.splitlines()[-1])
            winners.append(("Kernel Tuner", {name: found[name] for name in SPACE}))
            print(f"Kernel Tuner: {finished.seconds:.1f} s, {found}", flush=True)

    if args.exhaustive:
        long, finished = measured(*job, "--processes", 10, env=warm)
        best = long.cases[long.rankings[0].cases[0]]
        print(f"Exhaustive, 10 processes: {finished.seconds:.0f} s, {best.name}, {best.p50}")
        for tool, params in winners:
            print(f"{tool}'s winner there: {long.case(**params).p50.value / best.p50.value:.4f}×")
