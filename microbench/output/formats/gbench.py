"""Google Benchmark's JSON."""

import json

import numpy as np

from microbench.output.formats.timed import timed_cases
from microbench.result.model import Result


def gbench(result: Result) -> str:
    """A repetition for each process, holding its median, and then the aggregates of those."""
    rows: list[dict[str, object]] = []
    for name, case in timed_cases(result).items():
        timed = [each for each in case.processes if len(each.samples[case.ranked_on])]
        medians = np.array([np.median(each.samples[case.ranked_on]) for each in timed])
        common = {"run_name": name, "repetitions": len(timed), "threads": 1, "time_unit": "ns"}
        for index, (process, median) in enumerate(zip(timed, medians.tolist(), strict=True)):
            iterations = len(process.samples[case.ranked_on]) * case.batch
            own = {"name": name, "run_type": "iteration", "repetition_index": index}
            rows.append({**process.observed, **own, **common, **_times(median, iterations)})
        for kind, value in _aggregates(medians).items():
            own = {"name": f"{name}_{kind}", "run_type": "aggregate", "aggregate_name": kind}
            own["aggregate_unit"] = "percentage" if kind == "cv" else "time"
            rows.append({**own, **common, **_times(value, len(timed))})
    facts = result.environment
    context = {"date": facts.get("date"), "num_cpus": facts.get("cpus"), "executable": "microbench"}
    return json.dumps({"context": context, "benchmarks": rows}, indent=1) + "\n"


def _times(time: float, iterations: int) -> dict[str, float]:
    return {"iterations": iterations, "real_time": time, "cpu_time": time}


def _aggregates(medians: np.ndarray) -> dict[str, float]:
    if len(medians) < 2:
        return {}
    mean, spread = float(medians.mean()), float(medians.std(ddof=1))
    median, relative = float(np.median(medians)), spread / mean if mean else 0.0
    return {"mean": mean, "median": median, "stddev": spread, "cv": relative}
