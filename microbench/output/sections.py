"""A result's cases as plain tables, which the terminal, Markdown and HTML all draw."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import zip_longest

from microbench.output import on_device
from microbench.result import units
from microbench.result.conclusions import a_of_each_b
from microbench.result.model import Case, Result

_MOST_OWN_METRICS = 5
"""More columns would push the figures off the screen. `--format detail` has them all."""
_LONG_LOOK = 0.95
"""Seconds: a whole look, give or take."""
_ABOVE_CEILING = 1.05
"""A good kernel can beat the one that measures a ceiling by a few percent."""
_FAR = 1.2
"""A mean that is this many times p50, or as far below, tells another story than p50 does."""
_LAST = ("rate", "of ceiling", "sustained rate", "batch", "samples", "status", "reason")
_STOPS = {
    "precision": "Stopped at the asked precision.",
    "time": "Stopped at the time budget (--max-time).",
    "drift": "Stopped, as more rounds would not narrow the intervals; --span looks for longer.",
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
    tones: dict[tuple[int, str], str] = field(default_factory=dict)
    """"good" or "bad", for the cells that a page should colour, by row and column."""
    in_order: bool = False
    """Its columns stay as its rows give them, with only the status last."""

    @property
    def headers(self) -> list[str]:
        """The columns that have content."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        used = [name for name in names if any(row.get(name) for row in self.rows)]
        last = ("status",) if self.in_order else _LAST
        return sorted(used, key=lambda name: last.index(name) if name in last else -1)

    @property
    def cells(self) -> list[list[str]]:
        """The rows, under `headers`."""
        headers = self.headers
        return [[row.get(name, "") for name in headers] for row in self.rows]


def summary(result: Result, indices: Iterable[int]) -> Section:
    """A row for each of some cases: as declared, but with a job's variants together and ranked."""
    ranks = {i: place for r in result.rankings for place, i in enumerate(r.cases, start=1)}
    firsts = {i: first for r in result.rankings for first in [min(r.cases)] for i in r.cases}
    firsts |= a_of_each_b(result.comparisons)
    order = sorted(indices, key=lambda index: (firsts.get(index, index), ranks.get(index, 0)))
    measured = [case for case in result.cases if case.measured]
    clocks = dict.fromkeys(case.ranked_on for case in measured)
    rows: list[dict[str, str]] = []
    tones = {}
    for index in order:
        case = result.cases[index]
        row = {"group": case.group, "rank": str(ranks.get(index, "")), "case": case.name}
        if case.measured:
            row |= {"clock": case.ranked_on if len(clocks) > 1 else "", **figures(case)}
        row["status"] = status(case)
        if case.status not in ("ok", "skipped"):
            tones[len(rows), "status"] = "bad"
        rows.append(row)
    basis = (
        [f"Figures and rates come from {' or '.join(map(metric_words, clocks))}."]
        if measured
        else []
    )
    return Section("Cases", rows, basis + circumstances(result), tones)


def metric_words(name: str) -> str:
    """A metric's name in a sentence."""
    return f"{name} time" if name in ("host", "device") else name


def figures(case: Case) -> dict[str, str]:
    """A measured case's cells, by column."""
    estimates, unit = case.metrics[case.ranked_on], case.unit(case.ranked_on)
    row = {"p50": units.figure(case.p50, unit), "95% interval": units.interval(case.p50, unit)}
    row["mean"] = units.with_interval(estimates["mean"], unit) if _mean_is_far(case) else ""
    row["early p50"] = units.figure(case.early, unit) if case.early else ""
    row["p99"] = units.quantity(estimates["p99"].value, unit) if "p99" in estimates else ""
    if case.ranked_on != "host" and "host" in case.metrics:
        row["host p50"] = units.figure(case.metrics["host"]["p50"])
    elif case.kernels and "device" in case.metrics:
        row["device p50"] = units.figure(case.metrics["device"]["p50"])
    if case.kernels:
        row["launches"] = f"{round(sum(each.launches for each in case.kernels), 2):,g}"
    if item := _item(case):
        row[f"per {units.singular(item)}"] = units.figure(case.p50.times(1 / case.work[item]))
    own = [name for name in case.metrics if name not in ("host", "device", case.ranked_on)]
    for name in own[:_MOST_OWN_METRICS]:
        row[f"{name} p50"] = units.figure(case.metrics[name]["p50"], case.unit(name))
    for name, value in list(case.observed().items())[:_MOST_OWN_METRICS]:
        row[f"observed {name}"] = units.quantity(value, "")
    row["rate"] = ", ".join(
        units.figure(rate, units.rate_unit(name)) for name, rate in case.rates.items()
    )
    row["of ceiling"] = ", ".join(
        share_of_ceiling(case, name) for name in case.rates if name in case.ceilings
    )
    sustained = case.mean_rates.items() if _mean_is_far(case) else ()
    row["sustained rate"] = ", ".join(units.figure(r, units.rate_unit(n)) for n, r in sustained)
    row["batch"] = f"{case.batch:,}" if case.batch > 1 else ""
    row["samples"] = f"{len(case.by_process())} × {_samples_each(case):,}"
    return row


def share_of_ceiling(case: Case, work: str) -> str:
    """A rate as a share of the device's measured peak."""
    return f"{100 * case.rates[work].value / case.ceilings[work]:.3g}%"


def _mean_is_far(case: Case) -> bool:
    mean, p50 = case.metrics[case.ranked_on].get("mean", case.p50).value, case.p50.value
    return min(mean, p50) > 0 and not 1 / _FAR < mean / p50 < _FAR


def _samples_each(case: Case) -> int:
    sizes = [len(samples) for samples in case.by_process()]
    return round(sum(sizes) / max(1, len(sizes)))


def _item(case: Case) -> str | None:
    """The work to give a time for each of: dispatch is read per launch, kernels as rates."""
    named = (name for name, n in case.work.items() if n and name not in ("bytes", "operations"))
    return next(named, None) if case.ranked_on == "host" else None


def status(case: Case, with_check: bool = True) -> str:
    """What went wrong with a case, or else how its output was checked and if it was dropped."""
    if case.status != "ok":
        return f"{case.status}: {(case.reason or '').partition(chr(10))[0]}"
    dropped = "dropped early" if case.stopped == "dropped" else None
    return "; ".join(filter(None, [case.verification if with_check else None, dropped]))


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
    basis = metric_words(case.ranked_on)
    for name, rate in case.rates.items():
        text = units.with_interval(rate, units.rate_unit(name))
        if _mean_is_far(case) and name in case.mean_rates:
            sustained = units.with_interval(case.mean_rates[name], units.rate_unit(name))
            text = f"{sustained} sustained, from the mean; {text} at p50"
        if name in case.ceilings:
            text += f", which is {share_of_ceiling(case, name)} of the ceiling"
        remarks.append(f"Rate on {basis}: {text}")
    if case.early:
        remarks.append(
            f"Early in a process, p50 is {units.figure(case.early, case.unit(case.ranked_on))}."
        )
    if observed := case.observed():
        listed = ", ".join(
            f"{name} {units.quantity(value, '')}" for name, value in observed.items()
        )
        remarks.append(f"Observed in a separate pass, as the median of a process: {listed}.")
    samples = units.counted(len(case.samples()), "samples")
    brackets = "Brackets hold 95% intervals." if case.p50.bounds else "Intervals need 6 or more."
    remarks.append(
        f"{samples} from {units.counted(len(case.by_process()), 'processes')}. {brackets}"
    )
    if verdict := status(case):
        remarks.append(f"Output: {verdict}.")
    return Section(case.name, rows, remarks)


def kernels(case: Case) -> Section:
    """What one measured case ran on its device, where that is known."""
    return Section("On the device" * bool(case.kernels), on_device.kernel_rows(case))


def circumstances(result: Result) -> list[str]:
    """Where the cases ran, why measuring stopped, and what fixtures noted."""
    devices = {case.device: None for case in result.cases if case.device} | {
        case.device: case.device_index for case in result.cases if case.device_index is not None
    }
    stops = dict.fromkeys(_STOPS.get(case.stopped or "") for case in result.cases)
    lines = [f"Device{'' if at is None else f' {at}'}: {name}" for name, at in devices.items()]
    lines += [stop for stop in stops if stop]
    rates = (
        (case, name) for case in result.cases for name in case.ceilings.keys() & case.rates.keys()
    )
    if any(case.rates[name].value > _ABOVE_CEILING * case.ceilings[name] for case, name in rates):
        lines.append(
            "A rate is above its ceiling: data may stay in cache, the work may be overstated, or "
            "the kernel may suit this device better than the ceiling's own does."
        )
    measured = [case for case in result.cases if case.measured]
    if runs := max((len(case.earlier) for case in measured), default=0):
        count = "up to " * (len(measured) > 1) + units.counted(runs, "earlier runs")
        lines.append(f"Intervals allow for {count} of the same case; see --no-earlier-runs.")
    if looks := [case.longest_look for case in measured if 0 < case.longest_look < _LONG_LOOK]:
        which = "" if len(looks) == len(measured) else f" at {units.counted(len(looks), 'cases')}"
        lines.append(
            f"The longest look{which} was {units.quantity(max(looks) * 1e9)}, so what comes later "
            "or more rarely was not seen."
        )
    if len(result.cases) > 1 and any(case.batch > 1 for case in result.cases):
        lines.append("Where there is a batch, percentiles are of the means of batches.")
    return (
        lines
        + ([] if result.breakdown else _by_case(result, [*map(on_device.remarks, result.cases)]))
        + _by_case(result, [[(t, t) for t in case.notes] for case in result.cases])
        + result.notes
    )


def failures(result: Result) -> list[str]:
    """The reasons that are too long for a row, each once."""
    reasons = (case.reason or "" for case in result.cases)
    return _by_case(result, [[(text, text)] * ("\n" in text) for text in reasons])


def warnings(result: Result) -> list[str]:
    """The run's warnings, and each kind of the cases' warnings once."""

    def with_kinds(case: Case) -> list[tuple[str, str]]:
        kinds = [notice.kind for notice in case.notices]
        return [(kind or text, text) for kind, text in zip_longest(kinds, case.warnings) if text]

    return result.warnings + _by_case(result, list(map(with_kinds, result.cases)))


def _by_case(result: Result, texts: list[list[tuple[str, str]]]) -> list[str]:
    """One text of each kind, with the names of the cases that it is about."""
    groups: dict[str, list[tuple[Case, str]]] = defaultdict(list)
    for case, own in zip(result.cases, texts, strict=True):
        for kind, text in own:
            groups[kind].append((case, text))
    lines = []
    for (case, text), *others in groups.values():
        if len(others) + 1 == len(result.cases) and all(text == each for _, each in others):
            lines.append(text)
        else:
            more = f" (and {units.counted(len(others), 'other cases')})" if others else ""
            lines.append(f"{case.name}{more}: {text}")
    return lines
