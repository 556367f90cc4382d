"""Record long runs, cut them into runs of ten processes, and count the intervals that hold.

A trace is gzipped JSON whose `processes` holds up to 100 samples of each process, in order. Traces
that the folder lacks are recorded first, which takes about 20 minutes for all.
"""

import gzip
import json
from pathlib import Path
from typing import get_args

import numpy as np
from tabulate import tabulate

import microbench
from common import HERE, arguments
from kinds import Kind

RUN, FIRST_WITH_EARLIER = 10, 10
SOURCES = {kind: (HERE / "kinds.py", {"kind": kind}) for kind in get_args(Kind)}
SOURCES |= {"chain": ("launch-latency", {"size": 100}), "kernel": ("slow-pi", {"draws": 1000})}


def record(file: Path, fixture: object, params: dict, options: dict) -> None:
    # --max-time sets only the length of a visit here, and this makes it the default run's.
    result = microbench.measure(fixture, options | {"max_time": 1.2}, **params)
    thinned = [each[:: len(each) // 100 + 1].tolist() for each in result.cases[0].by_process()]
    trace = {"what": file.name, "seconds": result.environment["seconds"], "processes": thinned}
    file.write_bytes(gzip.compress(json.dumps(trace).encode()))


def replay(processes: list[np.ndarray], figure: str = "p50") -> dict[str, float]:
    """Coverage and median half-width, alone and with earlier runs, and the ideal half-width."""
    truth = microbench.summarise(processes)[figure].value
    runs = [processes[start : start + RUN] for start in range(0, len(processes) - RUN + 1, RUN)]
    summaries = [microbench.summarise(run) for run in runs]
    medians = [each["p50"].value for each in summaries]
    alone = [each[figure] for each in summaries]
    later = [
        microbench.summarise(runs[index], medians[:index])[figure]
        for index in range(FIRST_WITH_EARLIER, len(runs))
    ]
    row = {"ideal": np.quantile([abs(each.value / truth - 1) for each in alone], 0.95)}
    for name, estimates in (("alone", alone), ("with earlier", later)):
        row[f"held, {name}"] = np.mean([not each.excludes(truth) for each in estimates])
        row[f"half-width, {name}"] = np.median([each.precision or np.nan for each in estimates])
    return row


def read(file: Path) -> list[np.ndarray]:
    return [np.array(each) for each in json.loads(gzip.decompress(file.read_bytes()))["processes"]]


def main() -> None:
    args = arguments(__doc__, processes=600, folder="build/traces")
    (folder := Path(args.folder)).mkdir(parents=True, exist_ok=True)
    for name, source in SOURCES.items() if args.processes else ():
        if not (file := folder / f"{name}.json.gz").exists():
            record(file, *source, {"processes": args.processes, "device": args.device})
    traces = {file.name.partition(".")[0]: read(file) for file in sorted(folder.glob("*.json.gz"))}
    for figure in ("p50", "p90", "mean"):
        rows = [{figure: name, **replay(trace, figure)} for name, trace in traces.items()]
        print(tabulate(rows, "keys", floatfmt=".1%"), end="\n\n")


if __name__ == "__main__":
    main()
