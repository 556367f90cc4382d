"""How often `ab` cries wolf or misses a slowdown, and how long it takes, beside pyperf."""

import sys
from collections import Counter

import numpy as np

from common import HERE, arguments, find_device, measured, pyperf_chain, run, scratch

args = arguments(__doc__, identical=100, busy=30, chain=20, peers=3)
device = find_device(args.device)
BUSY = f"run '{HERE / 'busy.py'}:Busy' --size"
CHAIN = f"launch-latency --device {device.index} --size"


def trial(title: str, tries: int, *words: str) -> None:
    runs = [measured("ab", *words, check=False) for _ in range(tries)]
    if runs:
        comparisons = [result.comparisons[0] for result, _ in runs]
        verdicts = dict(Counter(each.verdict for each in comparisons))
        seconds = [finished.seconds for _, finished in runs]
        print(
            f"{title}: {verdicts}; exit 3 in {sum(f.status == 3 for _, f in runs)}; ratio "
            f"{np.median([each.ratio.value for each in comparisons]):.3f}; "
            f"median {np.median(seconds):.1f} s, longest {max(seconds):.1f} s",
            flush=True,
        )


def peer(title: str, measure) -> None:
    alarms, seconds = 0, []
    for _ in range(args.peers):
        with scratch() as folder:
            files = folder / "a.json", folder / "b.json"
            seconds.append(sum(measure("-o", file).seconds for file in files))
            verdict = run(sys.executable, "-m", "pyperf", "compare_to", *files).output
        alarms += "not significant" not in verdict.lower()
    if seconds:
        print(f"pyperf, {title}: different in {alarms} of {args.peers}; {np.round(seconds, 1)} s")


trial("Identical chains", args.identical, f"{CHAIN} 100", f"{CHAIN} 100")
trial("Chain, 10% longer", args.chain, f"{CHAIN} 100", f"{CHAIN} 110")
peer("identical chains", lambda *options: pyperf_chain(device, "--copy-env", *options))
trial("CPU-bound, 10% longer", args.busy, f"{BUSY} 10000", f"{BUSY} 11000")
trial("CPU-bound, 12%, gate at 5%", args.busy, f"{BUSY} 10000", f"{BUSY} 11200", "--fail-slower=5%")
if args.busy:
    peer("identical CPU-bound", lambda *o: run(sys.executable, HERE / "busy.py", *o, 10_000))
