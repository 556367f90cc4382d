"""What is shown of a result, as plain tables that the terminal, Markdown and HTML all draw."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from microbench.result import units
from microbench.result.model import Case, Comparison, Fit, Result

_MOST_OWN_METRICS = 5
_LAST = ("rate", "batch", "samples", "status", "reason")
_STOPS = {
    "precision": "Stopped at the asked precision.",
    "time": "Stopped at the time budget (--max-time).",
    "count": "Stopped at the given number of processes.",
    "settled": "Stopped once the verdict was settled.",
    "interrupted": "Interrupted: these are the rounds that had finished.",
}


@dataclass
class Section:
    """A table with a title, and remarks below it. Columns that are empty throughout are dropped."""

    title: str
    rows: list[dict[str, str]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def headers(self) -> list[str]:
        """The columns that have content."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        used = [name for name in names if any(row.get(name) for row in self.rows)]
        return sorted(used, key=lambda name: _LAST.index(name) if name in _LAST else -1)

    @property
    def cells(self) -> list[list[str]]:
        """The rows, under `headers`."""
        headers = self.headers
        return [[row.get(name, "") for name in headers] for row in self.rows]


def conclusions(result: Result) -> Iterator[Section]:
    """What the cases show together."""
    for build in (_breakdown, _fits, _rankings, _comparisons):
        if (section := build(result)).rows or section.remarks:
            yield section


def summary(result: Result) -> Section:
    """A row for every case: ranked variants in order, otherwise as declared."""
    ranks = {i: place for r in result.rankings for place, i in enumerate(r.cases, start=1)}
    # Variants sort among the rows that they take up, so the rest of a sweep stays in order.
    order = list(range(len(result.cases)))
    for ranking in result.rankings:
        for slot, index in zip(sorted(ranking.cases), ranking.cases, strict=True):
            order[slot] = index
    measured = [case for case in result.cases if case.measured]
    clocks = dict.fromkeys(case.ranked_on for case in measured)
    rows = []
    for index in order:
        case = result.cases[index]
        row = {"rank": str(ranks.get(index, "")), "case": case.name}
        if case.measured:
            row |= {"clock": case.ranked_on if len(clocks) > 1 else "", **_figures(case)}
        row["status"] = _status(case)
        rows.append(row)
    basis = (
        [f"Figures and rates come from {' or '.join(map(_metric, clocks))}."] if measured else []
    )
    return Section("Cases", rows, basis + circumstances(result))


def _metric(name: str) -> str:
    return f"{name} time" if name in ("host", "device") else name


def _figures(case: Case) -> dict[str, str]:
    figures, unit = case.metrics[case.ranked_on], case.unit(case.ranked_on)
    row = {"p50": units.figure(case.p50, unit), "95% interval": units.interval(case.p50, unit)}
    row["p99"] = units.quantity(figures["p99"].value, unit) if "p99" in figures else ""
    if case.ranked_on != "host" and "host" in case.metrics:
        row["host p50"] = units.figure(case.metrics["host"]["p50"])
    if item := _item(case):
        row[f"per {units.singular(item)}"] = units.figure(case.p50.times(1 / case.work[item]))
    own = [name for name in case.metrics if name not in ("host", "device", case.ranked_on)]
    for name in own[:_MOST_OWN_METRICS]:
        row[f"{name} p50"] = units.figure(case.metrics[name]["p50"], case.unit(name))
    row["rate"] = ", ".join(
        units.figure(rate, units.rate_unit(name)) for name, rate in case.rates.items()
    )
    row["batch"] = f"{case.batch:,}" if case.batch > 1 else ""
    row["samples"] = f"{len(case.by_process())} × {_samples_each(case):,}"
    return row


def _samples_each(case: Case) -> int:
    sizes = [len(samples) for samples in case.by_process()]
    return round(sum(sizes) / max(1, len(sizes)))


def _item(case: Case) -> str | None:
    """The work to give a time for each of: dispatch is read per launch, kernels as rates."""
    named = (name for name, n in case.work.items() if n and name not in ("bytes", "operations"))
    return next(named, None) if case.ranked_on == "host" else None


def _status(case: Case) -> str:
    if case.status != "ok":
        return f"{case.status}: {(case.reason or '').partition(chr(10))[0]}"
    dropped = "dropped early" if case.stopped == "dropped" else None
    return "; ".join(filter(None, [case.verification, dropped]))


def detail(case: Case) -> Section:
    """Every figure of one measured case."""
    columns = {}
    for metric, figures in case.metrics.items():
        batches = f" (mean of a batch of {case.batch:,})" if case.batch > 1 else ""
        columns[f"{metric} per {case.iteration_name}{batches}"] = figures, case.unit(metric), 1.0
        if metric == case.ranked_on and (item := _item(case)) and case.work[item] != 1:
            columns[f"per {units.singular(item)}"] = figures, case.unit(metric), case.work[item]
    main = dict(list(columns.items())[:2] if len(columns) > 3 else columns)
    rows = [
        {"": name}
        | {
            heading: units.with_interval(figures[name].times(1 / amount), unit)
            for heading, (figures, unit, amount) in main.items()
            if name in figures
        }
        for name in case.metrics[case.ranked_on]
    ]
    remarks = [
        f"{heading}: p50 {units.with_interval(figures['p50'], unit)}"
        for heading, (figures, unit, _) in columns.items()
        if heading not in main
    ]
    remarks += [
        f"Rate on {_metric(case.ranked_on)}: {units.with_interval(rate, units.rate_unit(name))}"
        for name, rate in case.rates.items()
    ]
    samples = units.counted(len(case.samples()), "samples")
    brackets = "Brackets hold 95% intervals." if case.p50.bounds else "Intervals need 6 or more."
    remarks.append(
        f"{samples} from {units.counted(len(case.by_process()), 'processes')}. {brackets}"
    )
    if status := _status(case):
        remarks.append(f"Output: {status}.")
    return Section(case.name, rows, remarks)


def circumstances(result: Result) -> list[str]:
    """Where the cases ran, why measuring stopped, and what fixtures noted."""
    devices = dict.fromkeys(case.device for case in result.cases if case.device)
    stops = dict.fromkeys(_STOPS.get(case.stopped or "") for case in result.cases)
    lines = [f"Device: {device}" for device in devices] + [stop for stop in stops if stop]
    if len(result.cases) > 1 and any(case.batch > 1 for case in result.cases):
        lines.append("Where there is a batch, percentiles are of the means of batches.")
    return lines + by_case(result, [case.notes for case in result.cases]) + result.notes


def failures(result: Result) -> list[str]:
    """The reasons that are too long for a row, each once."""
    long = [[case.reason] if case.reason and "\n" in case.reason else [] for case in result.cases]
    return by_case(result, long)


def warnings(result: Result) -> list[str]:
    """The run's warnings, and each kind of the cases' warnings once."""
    return result.warnings + by_case(result, [case.warnings for case in result.cases], True)


def by_case(result: Result, texts: list[list[str]], by_kind: bool = False) -> list[str]:
    """Texts about cases, each once, with the names of the cases that it is about."""
    groups: dict[str, list[tuple[Case, str]]] = defaultdict(list)
    for case, own in zip(result.cases, texts, strict=True):
        for text in own:
            groups[text.partition(":")[0] if by_kind else text].append((case, text))
    lines = []
    for (case, text), *others in groups.values():
        if len(others) + 1 == len(result.cases) and all(text == each for _, each in others):
            lines.append(text)
        else:
            more = f" (and {units.counted(len(others), 'other cases')})" if others else ""
            lines.append(f"{case.name}{more}: {text}")
    return lines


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
        section.rows.append(
            {
                "sweep": f"{fit.name} over {fit.parameter}",
                "clock": fit.metric,
                "fixed cost": units.with_interval(fit.fixed),
                "per item": units.with_interval(fit.per_item),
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
    if "bytes" not in case.work or not isinstance(size, int) or min(size, fit.per_item.value) <= 0:
        return ""
    rate = fit.per_item.rate(case.work["bytes"] / size)
    return units.with_interval(rate, units.rate_unit("bytes"))


def _rankings(result: Result) -> Section:
    section = Section("Fastest")
    for ranking in result.rankings:
        best = result.cases[ranking.cases[0]]
        time = units.with_interval(best.p50, best.unit(best.ranked_on))
        section.remarks.append(f"Winner: {best.name}, at {time} of {_metric(best.ranked_on)}.")
        if (best.verification or "").startswith("unverified"):
            section.remarks[-1] += " Its output is unverified."
        if ranking.tied:
            names = [result.cases[index].name for index in ranking.tied]
            more = f"; and {len(names) - 8} more" if len(names) > 8 else ""
            section.remarks.append(f"Can't be told from it: {'; '.join(names[:8])}{more}.")
        if ranking.command:
            section.remarks.append(f"Rerun it: {ranking.command}")
    return section


def _comparisons(result: Result) -> Section:
    def time(index: int | None) -> str:
        if index is None:
            return "missing"
        case = result.cases[index]
        return units.figure(case.p50, case.unit(case.ranked_on)) if case.measured else case.status

    rows = [
        {"case": each.name, "A": time(each.a), "B": time(each.b), **_ratio(each)}
        | {"verdict": each.verdict, "reason": each.reason or ""}
        for each in result.comparisons
    ]
    thresholds = " or ".join(dict.fromkeys(f"{c.threshold * 100:g}%" for c in result.comparisons))
    return Section("B against A", rows, [f"On p50, with a threshold of {thresholds}."] * bool(rows))


def _ratio(comparison: Comparison) -> dict[str, str]:
    ratio = comparison.ratio
    return {
        "B/A": f"{ratio.value:.3f}" if ratio else "",
        "95% interval": "{:.3f} to {:.3f}".format(*ratio.bounds) if ratio and ratio.bounds else "",
    }
