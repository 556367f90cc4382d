"""Replays the guided search on tuning spaces that were measured in full. It needs no device.

Each .csv.gz file in the folder has a row for each configuration, with its time in the column `ms`.
The score is the optimum's time over the best time found.
"""

import csv
import gzip
from pathlib import Path
from time import perf_counter

import numpy as np
from tabulate import tabulate

import microbench
from common import arguments

MARKS = (50, 100)


def replay(file: Path, seeds: range) -> dict[str, object]:
    with gzip.open(file, "rt") as text:
        rows = list(csv.DictReader(text))
    times = [float(row.pop("ms") or "nan") for row in rows]
    configurations = [{name: int(value) for name, value in row.items()} for row in rows]
    cost = dict(zip(map(id, configurations), times, strict=True))
    scores, start = [], perf_counter()
    for seed in seeds:
        seen: list[float] = []

        def evaluate(batch: list[dict[str, int]], seen: list[float] = seen) -> list[float]:
            seen += [cost[id(each)] for each in batch]
            return seen[-len(batch) :]

        microbench.search(configurations, evaluate, MARKS[-1], seed)
        scores.append([np.nanmin(times) / np.nanmin(seen[:mark]) for mark in MARKS])
    after = dict(zip((f"after {mark}" for mark in MARKS), np.mean(scores, axis=0), strict=True))
    return {"space": file.name, **after, "seconds a search": (perf_counter() - start) / len(seeds)}


args = arguments(__doc__, folder="", seeds=20, first=0)
seeds = range(args.first, args.first + args.seeds)
table = [replay(file, seeds) for file in sorted(Path(args.folder).glob("*.csv.gz"))]
if args.folder and table:
    means = {name: np.mean([row[name] for row in table]) for name in list(table[0])[1:]}
    print(tabulate([*table, {"space": "mean", **means}], "keys", floatfmt=".3f"))
else:
    print("Give --folder, with the spaces to replay.")
