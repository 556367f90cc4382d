"""False and found steps in series cut from recorded traces, and the time for a long history.

The traces are those that traces.py records. Each result is ten processes in a row.
"""

from pathlib import Path

import numpy as np
from tabulate import tabulate

import microbench
from common import MICROBENCH, arguments, run, scratch
from microbench.stats.changes import changes
from traces import RUN, read

LENGTH = 50
args = arguments(__doc__, folder="build/traces", tries=400, results=1000)
rng, rows = np.random.default_rng(0), []
for file in sorted(Path(args.folder).glob("*.json.gz")):
    processes = read(file)
    p50s = np.array(
        [
            np.median(np.concatenate(processes[at : at + RUN]))
            for at in range(len(processes) - RUN + 1)
        ]
    )
    draws = {"at random": lambda p50s=p50s: rng.choice(p50s, LENGTH)}
    if (room := len(p50s) - RUN * (LENGTH - 1)) > 0:
        draws["in a row"] = lambda p50s=p50s, room=room: p50s[rng.integers(room) :: RUN][:LENGTH]
    for how, draw in draws.items():
        false = np.mean([bool(changes(draw()).steps) for _ in range(args.tries)])
        found = []
        for place in rng.integers(5, LENGTH - 5, args.tries):
            series = draw()
            step = np.exp(3 * np.log(series).std(ddof=1) * (np.arange(LENGTH) >= place))
            found.append(any(abs(at - place) <= 1 for at in changes(series * step).steps))
        rows.append([file.name.partition(".")[0], how, np.log(p50s).std(), false, np.mean(found)])
print(tabulate(rows, ["trace", "runs", "scatter", "false steps", "placed"], floatfmt=".1%"))

for count in (args.results // 10, args.results) if args.results else ():
    result = microbench.measure(lambda: None, {"processes": 10, "iterations": 100})
    with scratch() as folder:
        microbench.save(result, folder / "0.json")
        result.cases = [microbench.load(folder / "0.json").cases[0] for _ in range(100)]
        for number in range(count):
            for index, case in enumerate(result.cases):
                case.params, p50 = (
                    {"n": index},
                    (1 + 0.3 * (number > 9 * index)) * rng.normal(100, 2),
                )
                case.metrics["host"]["p50"] = type(case.p50)(p50)
            microbench.save(result, folder / f"{number}.json")
        size = sum(each.stat().st_size for each in folder.iterdir()) / 1e6
        seconds = run(*MICROBENCH, "history", folder).seconds
        print(f"{count} results of 100 cases, {size:.0f} MB: {seconds:.1f} s")
