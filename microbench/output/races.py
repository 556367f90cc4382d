"""The tables of a result's cases. A job with several varying parameters gets one of its own."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from microbench.fixture.parameters import spell
from microbench.output import sections
from microbench.output.sections import Section
from microbench.result import units
from microbench.result.conclusions import Ranking
from microbench.result.model import Case, Result

WIDE = 4
"""With more varying parameters than this, a case's name is too long to serve as a label."""
_ESSENTIAL = ("rank", "p50", "95% interval", "rate", "of ceiling")


def varying(cases: Iterable[Case]) -> list[str]:
    """The parameters that take more than one value."""
    values: dict[str, set[str]] = defaultdict(set)
    for case in cases:
        for name, value in case.params.items():
            values[name].add(repr(value))
    return [name for name, taken in values.items() if len(taken) > 1]


def title_of(result: Result, ranking: Ranking) -> str:
    """A job's name, in which a device stands by its name and not only by its index."""
    case = result.cases[ranking.cases[0]]
    return f"{ranking.name} on {case.device}" if case.device_index is not None else ranking.name


def tables(result: Result, most_dropped: int | None = None) -> list[Section]:
    """Every case has a row in one of these, but for those dropped early beyond `most_dropped`."""
    own, left = [], dict.fromkeys(range(len(result.cases)))
    for ranking, unranked in zip(result.rankings, _unranked(result), strict=True):
        indices = [*ranking.cases, *(index for index in unranked if index in left)]
        names = varying(result.cases[index] for index in indices)
        if len(names) > 1 and not result.cases[indices[0]].group:
            own.append(_race(result, ranking, indices, names, most_dropped))
            for index in indices:
                del left[index]
    rest = sections.summary(result, left)
    rest.title = "Other cases" if own and left else "" if own else rest.title
    return [*own, rest]


def _unranked(result: Result) -> list[list[int]]:
    """For each ranking, the cases of the same job that have no time."""

    def job(case: Case, variants: Sequence[str]) -> object:
        fixed = [item for item in case.params.items() if item[0] not in variants]
        return tuple(variants), case.benchmark or case.fixture, repr(fixed)

    found: dict[object, list[int]] = defaultdict(list)
    for variants in {tuple(ranking.variants) for ranking in result.rankings}:
        for index, case in enumerate(result.cases):
            if not case.measured:
                found[job(case, variants)].append(index)
    return [found[job(result.cases[each.cases[0]], each.variants)] for each in result.rankings]


def _race(
    result: Result, ranking: Ranking, indices: list[int], names: list[str], most: int | None
) -> Section:
    """The figures come first, so that no number of parameters can push them out of sight."""
    section, cases = (
        Section(title_of(result, ranking), in_order=True),
        [result.cases[i] for i in indices],
    )
    checks = {case.verification for case in cases if case.measured}
    dropped = [case for case in cases if case.measured and case.stopped == "dropped"]
    hidden = set(dropped[most:] if most is not None else ())
    for place, case in enumerate(cases, start=1):
        if case in hidden:
            continue
        row = {"rank": str(place), **sections.figures(case)} if case.measured else {"rank": ""}
        if len(names) > WIDE:
            row = {name: cell for name, cell in row.items() if name in _ESSENTIAL}
        # A space keeps a parameter apart from a column of figures that has its name.
        row |= {
            name + " " * (name in (*row, "status")): spell(case.params.get(name)) for name in names
        }
        row["status"] = sections.status(case, with_check=len(checks) > 1)
        if case.status not in ("ok", "skipped"):
            section.tones[len(section.rows), "status"] = "bad"
        section.rows.append(row)
    if hidden:
        more = units.counted(len(hidden), "slower cases")
        section.remarks.append(f"Not shown: {more}. --format csv and the report have them all.")
    if len(checks) == 1 and (check := checks.pop()):
        section.remarks.append(f"Output of each case with a time: {check}.")
    return section
