"""The CUDA back end beside its peers. It needs a card, nvcc, PyTorch, Triton and CuPy."""

import json
import shutil
import sys
from collections import Counter

import numpy as np

from common import HERE, MICROBENCH, arguments, measured, run, scratch
from microbench import ab, job

args = arguments(__doc__, parts="work spin chain gate", pairs=40, tries=10)
WORK, SPIN = HERE / "cuda_work.py", HERE / "cuda_spin.py"


def work() -> None:
    peers = json.loads(run(sys.executable, HERE / "cuda_peers.py").output.splitlines()[-1])
    for name, others in peers.items():
        result, finished = measured("run", f"{WORK}:{name}")
        (case,) = result.cases
        host, device = (case.figure("p50", metric).value / 1e3 for metric in ("host", "device"))
        listed = ", ".join(f"{peer} {time:.2f}" for peer, time in others.items())
        state = "sustained" if case.settle else "burst"
        print(f"{name}: device {device:.2f} µs ({state}), host {host:.1f}; {listed}")
        print(f"    {finished.seconds:.1f} s; {case.clocks}", flush=True)


def spin() -> None:
    sweep = "--nanoseconds", "10k,100k,1M", "--side", "false,true", "--processes", 2
    for case in measured("run", SPIN, *sweep, "--iterations", 50)[0].cases:
        print(f"{case.name}: device {case.figure('p50', 'device').value / 1e3:.2f} µs", flush=True)


def chain() -> None:
    with scratch() as folder:
        run("nvcc", "-O2", "-arch=native", HERE / "chain.cu", "-lcuda", "-o", folder / "chain")
        once = {"iterations": 1, "warmup": 0}
        in_c = [
            job(HERE / "in_c.py", once, command=f"{folder / 'chain'}|{api}")
            for api in ("driver", "runtime")
        ]
        result = ab(
            job("cuda-launch", size=100), *in_c, options={"processes": args.pairs}, on="p50"
        )
        print(f"cuda-launch: {result.cases[0].p50.value / 1e3:.1f} µs")
        for api, each in zip(("cuLaunchKernel", "<<<>>>"), result.comparisons, strict=True):
            print(f"C with {api}, over ours: {each.ratio}", flush=True)


def gate() -> None:
    for title, longer in (("5% longer", 105_000), ("Identical", 100_000)):
        sides = f"run '{SPIN}'", f"run '{SPIN}' --nanoseconds {longer}"
        runs = [measured("ab", *sides) for _ in range(args.tries)]
        verdicts = Counter(tuple(c.verdict for c in result.comparisons) for result, _ in runs)
        seconds = np.median([finished.seconds for _, finished in runs])
        print(f"{title}, on host and device time: {dict(verdicts)}; {seconds:.1f} s", flush=True)


if not (shutil.which("nvcc") and "CUDA, " in run(*MICROBENCH, "devices", check=False).output):
    print("No CUDA device, or no nvcc.")
else:
    for part in args.parts.split():
        {"work": work, "spin": spin, "chain": chain, "gate": gate}[part]()
