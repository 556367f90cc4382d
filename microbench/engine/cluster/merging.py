"""One result from those of a run's shares."""

from collections.abc import Sequence

from msgspec.structs import replace

from microbench.result.model import Case, Result

MACHINE_FACTS = ("machine", "cpu", "cpus", "system", "versions", "devices", "drivers", "sources")


def merged(shares: Sequence[Result]) -> Result:
    """Planned cases take their places, and those that searches added follow."""
    whole = Result(cases=[], environment=dict(shares[0].environment))
    whole.environment.pop("share", None)
    places: dict[Case, float] = {}
    for share in shares:
        own = share.environment.get("share", {}).get("places", [])
        places |= dict.fromkeys(share.cases, float("inf")) | dict(
            zip(share.cases, own, strict=False)
        )
        whole.environment["sources"] = whole.environment["sources"] | share.environment["sources"]
    whole.cases = sorted(places, key=places.__getitem__)
    indices = {case: index for index, case in enumerate(whole.cases)}
    for share in shares:
        _add_conclusions(whole, share, [indices[case] for case in share.cases], "")
    whole.comparisons.sort(key=lambda each: len(places) if each.b is None else each.b)
    return whole


def side_by_side(results: dict[str, Result]) -> Result:
    """The same run on several machines, by their names. No figure is pooled."""
    whole = Result(cases=[], environment=dict(next(iter(results.values())).environment))
    for name, result in results.items():
        start = len(whole.cases)
        whole.cases += [replace(c, machine=name, name=f"{name}: {c.name}") for c in result.cases]
        _add_conclusions(whole, result, range(start, len(whole.cases)), f"{name}: ")
    return whole


def of_machine(whole: Result, name: str) -> Result | None:
    """One machine's part of such a result, as a run to resume."""
    cases = [replace(case, machine="") for case in whole.cases if case.machine == name]
    facts = whole.environment | whole.environment["machines"].get(name, {})
    return Result(cases=cases, environment=facts) if cases else None


def keep_unreached(whole: Result, earlier: Result | None) -> None:
    """Add a resumed run's cases that no share has reported on yet, so that none is lost."""
    known = {(case.machine, identity(case)) for case in whole.cases}
    cases = earlier.cases if earlier else ()
    whole.cases += [case for case in cases if (case.machine, identity(case)) not in known]


def identity(case: Case) -> str:
    """Equal for a case and its earlier self."""
    return repr((case.side, case.benchmark, case.fixture, case.params))


def _add_conclusions(whole: Result, part: Result, places: Sequence[int], prefix: str) -> None:
    def moved(indices: list[int]) -> list[int]:
        return [places[index] for index in indices]

    whole.fits += [replace(x, name=prefix + x.name, cases=moved(x.cases)) for x in part.fits]
    whole.searches += [
        replace(x, name=prefix + x.name, cases=moved(x.cases)) for x in part.searches
    ]
    whole.rankings += [
        replace(
            x,
            name=prefix + x.name,
            cases=moved(x.cases),
            tied=moved(x.tied),
            untested=moved(x.untested),
        )
        for x in part.rankings
    ]
    for each in part.comparisons:
        a, b = (None if index is None else places[index] for index in (each.a, each.b))
        whole.comparisons.append(replace(each, name=prefix + each.name, a=a, b=b))
    whole.breakdown += [replace(row, name=prefix + row.name) for row in part.breakdown]
    whole.interrupted |= part.interrupted
    whole.notes = list(dict.fromkeys(whole.notes + [prefix + text for text in part.notes]))
    whole.warnings = list(dict.fromkeys(whole.warnings + [prefix + text for text in part.warnings]))
