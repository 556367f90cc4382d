"""The JSON that github-action-benchmark reads with `tool: customSmallerIsBetter`."""

import json

from microbench.output.formats.timed import timed_cases
from microbench.result.model import Result


def github_action(result: Result) -> str:
    """Each case's p50, with half its interval as the range."""
    rows = []
    for name, case in timed_cases(result).items():
        row = {"name": name, "unit": "ns", "value": case.p50.value}
        if bounds := case.p50.bounds:
            row["range"] = f"± {(bounds[1] - bounds[0]) / 2:.6g}"
        row["extra"] = f"p50 of {case.ranked_on} time over {len(case.processes)} processes"
        seen = (f"\n{name}: {value:g}" for name, value in case.observed().items())
        rows.append(row | {"extra": f"{row['extra']}{''.join(seen)}"})
    return json.dumps(rows, indent=1) + "\n"
