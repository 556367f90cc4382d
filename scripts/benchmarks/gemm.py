"""Searching a matrix product of 14 defines with cold caches, beside Kernel Tuner.

The winners of both are then timed side by side, so that one clock judges them.
"""

import json
import sys

import microbench
from common import HERE, arguments, cold_caches, find_device, measured, run, scratch

args = arguments(__doc__, side=0, seeds=3, budget=100, strategy="genetic_algorithm")
device = find_device(args.device)
n = args.side or (256 if device.kind == "cpu" else 2048)
job = ["kernel", HERE / "gemm.json", f"--arg=n={n}", "--device", device.index]
job += ["--reference", HERE / "gemm_reference.py"]

winners: list[tuple[str, dict[str, int]]] = []
for seed in range(args.seeds):
    with scratch() as folder:
        result, ours = measured(
            *job, "--budget", args.budget, "--seed", seed, env=cold_caches(folder)
        )
    best = result.cases[result.rankings[0].cases[0]]
    defines = {name: value for name, value in best.params.items() if name.isupper()}
    own, verified = result.searches[0].own_seconds, sum(case.measured for case in result.cases)
    winners.append((f"microbench, seed {seed}", defines))
    print(f"{winners[-1][0]}: {ours.seconds:.1f} s, {verified} verified, {own:.2f} s of choosing")
    if args.strategy:
        words = args.strategy, device.platform, device.address[1], n, args.budget, seed
        with scratch() as folder:
            peer = run(
                sys.executable, HERE / "kernel_tuner_gemm.py", *words, env=cold_caches(folder)
            )
        winners.append((f"Kernel Tuner, seed {seed}", json.loads(peer.output.splitlines()[-1])))
        print(f"{winners[-1][0]}: {peer.seconds:.1f} s")

names = list(winners[0][1])
final = microbench.tune(
    HERE / "gemm.json",
    {"device": device.index, "processes": 10},
    args={"n": n},
    defines={name: [found[name] for _, found in winners] for name in names},
    zipped=[names],
)
for who, found in winners:
    print(f"{who}: {final.case(**found).p50.value / 1000:.1f} µs with {list(found.values())}")
