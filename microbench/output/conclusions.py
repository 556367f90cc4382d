"""The sections about cases taken together: the breakdown, fits, rankings and comparisons."""

from collections.abc import Iterator

from microbench.output.races import WIDE, varying
from microbench.output.sections import Section, metric_words
from microbench.result import units
from microbench.result.conclusions import Comparison, Fit, Ranking, Searched
from microbench.result.model import Result
from microbench.stats.estimate import Estimate
from microbench.stats.summary import MIN_PROCESSES

_ON_MEANS = ", by the mean, as batches differ"
_MOST_TIES = 8
_TONES = {"slower": "bad", "faster": "good"}


def conclusions(result: Result) -> Iterator[Section]:
    """What the cases show together, apart from their winners."""
    for build in (_breakdown, _fits, _comparisons):
        if (section := build(result)).rows or section.remarks:
            yield section


def _breakdown(result: Result) -> Section:
    rows = [
        {
            "cost": finding.name,
            "p50": units.figure(finding.time) if finding.time else "-",
            "95% interval": units.interval(finding.time) if finding.time else "",
            "clock": finding.clock,
            "queue": finding.queue,
            "how it was measured": finding.note,
        }
        for finding in result.breakdown
    ]
    remarks = ["Profiling slows launches, so never add a profiled figure to an unprofiled one."]
    return Section("Where a launch's time goes", rows, remarks if rows else [])


def _fits(result: Result) -> Section:
    section = Section("Fixed cost + cost per item")
    for fit in result.fits:
        verdicts = {
            True: f"fits within {fit.worst_miss:.0%}",
            False: f"does not fit: off by up to {fit.worst_miss:.0%}",
            None: "untested: only two sizes",
        }
        unit = result.cases[fit.cases[0]].unit(fit.metric)
        section.rows.append(
            {
                "sweep": f"{fit.name} over {fit.parameter}",
                "clock": fit.metric + _ON_MEANS * (fit.figure == "mean"),
                "fixed cost": units.with_interval(fit.fixed, unit),
                "per item": units.with_interval(fit.per_item, unit),
                "marginal rate": _marginal_rate(fit, result),
                "line": verdicts[fit.linear],
            }
        )
    if any(fit.linear is False for fit in result.fits):
        section.remarks.append("Where a line does not fit, read the rows and not these two costs.")
    return section


def _marginal_rate(fit: Fit, result: Result) -> str:
    """The bandwidth with the fixed cost taken out, where the size is a number of bytes."""
    case = result.cases[fit.cases[-1]]
    size = case.params.get(fit.parameter)
    if "bytes" not in case.rates or not isinstance(size, int) or min(size, fit.per_item.value) <= 0:
        return ""
    rate = fit.per_item.rate(case.work["bytes"] / size)
    return units.with_interval(rate, units.rate_unit("bytes"))


def winners(result: Result) -> Iterator[Section]:
    """The fastest variant of each job, and how much of its grid was tried. It leads the output."""
    section, searches = Section("Fastest"), list(result.searches)
    homes = {index: search for search in searches for index in search.cases}
    for ranking in result.rankings:
        section.remarks += _winner(result, ranking)
        if (search := homes.get(ranking.cases[0])) and search in searches:
            searches.remove(search)
            section.remarks.append(_coverage(result, search))
        if ranking.command:
            section.remarks.append(f"Rerun it: {ranking.command}")
    section.remarks += [_coverage(result, search) for search in searches]
    if section.remarks:
        yield section


def _winner(result: Result, ranking: Ranking) -> Iterator[str]:
    best = result.cases[ranking.cases[0]]
    time = units.with_interval(best.figure(ranking.figure), best.unit(best.ranked_on))
    basis = metric_words(best.ranked_on) + _ON_MEANS * (ranking.figure == "mean")
    device = f" on {best.device}" if best.device_index is not None else ""
    output = f" Output: {best.verification}." if best.verification else ""
    yield f"Winner: {best.name}, at {time} of {basis}{device}.{output}"
    if ranking.tied and len(varying(result.cases[index] for index in ranking.cases)) > WIDE:
        ranks = [str(ranking.cases.index(index) + 1) for index in ranking.tied]
        yield f"Can't be told from it: rank{'s' * (len(ranks) > 1)} {', '.join(ranks)}."
    elif ranking.tied:
        names = [result.cases[index].name for index in ranking.tied[:_MOST_TIES]]
        more = len(ranking.tied) - len(names)
        yield f"Can't be told from it: {'; '.join(names + [f'and {more} more'] * bool(more))}."
    if ranking.untested:
        yield (
            f"Too few rounds to test it against {units.counted(len(ranking.untested), 'others')}: "
            f"the order is rough. A test needs {MIN_PROCESSES}; allow more time or processes."
        )


def _coverage(result: Result, search: Searched) -> str:
    size = f"{search.size:,.0f}" if search.counted else f"about {float(f'{search.size:.2g}'):,.0f}"
    failed = sum(not result.cases[index].measured for index in search.cases)
    return (
        f"Tried {len(search.cases):,} of {size} configurations of {search.name}, "
        f"by {search.strategy} search"
        + f"; {failed:,} gave no time" * bool(failed)
        + "."
        + " One that was not tried may be faster." * (len(search.cases) < search.size)
    )


def _comparisons(result: Result) -> Section:
    """A row for each figure that was judged. The first of a case's rows has the verdict."""

    def time(comparison: Comparison, index: int | None, figure: str) -> str:
        if index is None:
            return "missing"
        if not (case := result.cases[index]).measured:
            return case.status
        metric = comparison.metric or case.ranked_on
        if metric not in case.metrics:
            return "not measured"
        return units.figure(case.figure(figure, metric), case.unit(metric))

    section = Section("B against A")
    for each in result.comparisons:
        both = [result.cases[index] for index in (each.a, each.b) if index is not None]
        batches = {case.batch for case in both}
        reason = each.reason or "the batches differ" * (each.figure == "mean" and len(batches) > 1)
        if each.is_of_memory:
            reason = reason or {"slower": "more memory", "faster": "less"}.get(each.verdict, "")
        elif (
            not each.secondary
            and each.metric == "host"
            and any(case.ranked_on != "host" for case in both)
        ):
            reason = reason or "on host time, the only clock in common"
        heading = {"case": each.name, "verdict": each.verdict, "reason": reason}
        section.tones[len(section.rows), "verdict"] = _TONES.get(each.verdict, "")
        for figure, ratio in each.each_ratio():
            sides = {"A": time(each, each.a, figure), "B": time(each, each.b, figure)}
            row = {"case": "", "on": figure if ratio else "", **sides, **_ratio(ratio)}
            section.rows.append(row | {"verdict": ""} | heading)
            heading = {}
    thresholds = " or ".join(dict.fromkeys(f"{c.threshold * 100:g}%" for c in result.comparisons))
    section.remarks += [f"The threshold is {thresholds}."] * bool(section.rows)
    return section


def _ratio(ratio: Estimate | None) -> dict[str, str]:
    return {
        "B/A": f"{ratio.value:.3f}" if ratio else "",
        "95% interval": "{:.3f} to {:.3f}".format(*ratio.bounds) if ratio and ratio.bounds else "",
    }
