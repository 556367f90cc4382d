"""Google Benchmark's JSON."""

import json

import numpy as np

from microbench.output.formats.timed import timed_cases
from microbench.result.model import Result


def gbench(result: Result) -> str:
    """A repetition for each process, holding its median. `cpu_time` repeats `real_time`."""
    rows = [
        {
            **process.observed,  # As counters.
            "name": name,
            "run_name": name,
            "run_type": "iteration",
            "repetitions": len(case.processes),
            "repetition_index": index,
            "threads": 1,
            "iterations": len(samples) * case.batch,
            **dict.fromkeys(("real_time", "cpu_time"), float(np.median(samples))),
            "time_unit": "ns",
        }
        for name, case in timed_cases(result).items()
        for index, process in enumerate(case.processes)
        if len(samples := process.samples[case.ranked_on])
    ]
    facts = result.environment
    context = {"date": facts.get("date"), "num_cpus": facts.get("cpus"), "executable": "microbench"}
    return json.dumps({"context": context, "benchmarks": rows}, indent=1) + "\n"
