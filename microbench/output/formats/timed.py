"""The cases that other tools' formats can hold."""

from collections import Counter

from microbench.result.model import Case, Result


def timed_cases(result: Result) -> dict[str, Case]:
    """The cases that have a time, under unique names of one line."""
    seen: Counter[str] = Counter()
    cases = {}
    for case in result.cases:
        if case.measured and case.is_timed:
            name = " ".join(case.name.split())
            seen[name] += 1
            cases[name if seen[name] == 1 else f"{name} #{seen[name]}"] = case
    return cases
