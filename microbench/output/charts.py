"""The charts of a result, as matplotlib figures. They use no global state and need no display."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from microbench.fixture.parameters import Value, spell
from microbench.output import races, tuning_charts
from microbench.output.drawing import BLUE, GREY, dress, plain
from microbench.result.conclusions import Fit
from microbench.result.model import Case, Result
from microbench.result.units import quantity
from microbench.stats.estimate import Estimate

MOST_ROWS = 40
_MOST_SWEEPS, _LEADERS = 8, 12
_MOST_PROCESSES = 60
_VERDICTS = {"slower": "#c0392b", "faster": "#1e8449", "same": BLUE, "inconclusive": GREY}


def overview(result: Result) -> Iterator[tuple[str, Figure]]:
    """Titled charts of the whole result. The first is its main chart."""
    if ratios := [each for each in result.comparisons if each.ratio]:
        ratios = sorted(
            ratios, key=lambda each: -abs(np.log(each.ratio.value if each.ratio else 1))
        )
        rows = [
            (f"{each.name}, {name}", ratio, _VERDICTS[each.verdict])
            for each in ratios
            for name, ratio in each.each_ratio()
            if ratio
        ]
        figure, axes = _rows(rows, None)
        band = 1 + ratios[0].threshold
        axes.axvspan(1 / band, band, color=GREY, alpha=0.15, linewidth=0)
        axes.axvline(1, color=GREY, linewidth=1)
        axes.set_xlabel("B against A; right is slower, and the band is the threshold")
        axes.xaxis.set_major_formatter(
            FuncFormatter(lambda at, _: f"{round(100 * (at - 1), 6) + 0:+g}%".replace("+0%", "0%"))
        )
        yield _titled("Ratios with 95% intervals", len(rows)), figure
    if result.breakdown:
        rows = [
            (each.name, each.time, "#b9770e" if each.queue == "profiled" else BLUE)
            for each in result.breakdown
            if each.time
        ]
        figure, axes = _rows(rows, "ns")
        axes.set_xlabel("blue: unprofiled queue; amber: taken with profiling on")
        yield "Dispatch costs with 95% intervals", figure
        return
    yield from tuning_charts.rooflines(result)
    for parameter in dict.fromkeys(fit.parameter for fit in result.fits):
        by_unit: dict[str, list[Fit]] = defaultdict(list)
        for fit in result.fits:
            if fit.parameter == parameter:
                by_unit[result.cases[fit.cases[0]].unit(fit.metric)].append(fit)
        for unit, fits in by_unit.items():
            what = "Time" if unit == "ns" else fits[0].metric
            title = f"{what} against {parameter}: {fits[0].figure}, its band, and the fit"
            yield title, _sweeps(result, fits[:_MOST_SWEEPS], unit)
    wide: set[Case] = set()
    for place, ranking in enumerate(result.rankings):
        cases = [result.cases[index] for index in ranking.cases]
        count, name = len(races.varying(cases)), races.title_of(result, ranking)
        wide |= set(cases if count > races.WIDE else ())
        if place < _MOST_SWEEPS:
            yield from _ranked(name, cases, count)
    for search in result.searches[:_MOST_SWEEPS]:
        if tried := [case for index in search.cases if (case := result.cases[index]).measured]:
            yield f"{search.name}: the best found over time", tuning_charts.progress(tried)
    timed = [c for c in result.in_pairs() if c.measured and c.is_timed and c not in wide]
    if len(timed) > 1:
        if result.rankings:
            timed.sort(key=lambda case: case.p50.value)
        rows = [(case.name, case.p50, BLUE) for case in timed]
        yield _titled("p50 with 95% intervals", len(rows)), _rows(rows, "ns")[0]


def _ranked(name: str, cases: list[Case], varying: int) -> Iterator[tuple[str, Figure]]:
    """The charts of one job's variants, which come fastest first."""
    if varying > 2:
        title = f"{name}: which parameters matter, by the best p50 with each value"
        yield title, tuning_charts.what_matters(cases)
    if varying > races.WIDE:
        rows = [(f"rank {at}", case.p50, BLUE) for at, case in enumerate(cases[:_LEADERS], start=1)]
        unit = cases[0].unit(cases[0].ranked_on)
        yield f"{name}: the leaders' p50 with 95% intervals", _rows(rows, unit)[0]
    elif heat := _heat_map(cases):
        yield f"{name}: p50 by parameter, at the best of any others", heat


def case_chart(case: Case) -> Figure:
    """One case: its distribution in each process, its tail, and its samples over time."""
    figure = Figure(figsize=(11, 3.1), layout="constrained")
    spread, tail, course = figure.subplots(1, 3)
    unit, processes = case.unit(case.ranked_on), case.by_process()

    shown = range(0, len(processes), len(processes) // _MOST_PROCESSES + 1)
    boxes = np.array([np.percentile(processes[index], [5, 25, 50, 75, 95]) for index in shown]).T
    places = np.array(shown) + 1
    spread.vlines(places, boxes[0], boxes[4], color=BLUE, linewidth=0.8)
    spread.vlines(
        places, boxes[1], boxes[3], color=BLUE, linewidth=min(7, 130 / len(places)), alpha=0.5
    )
    spread.plot(places, boxes[2], "o", color=BLUE, markersize=3)
    spread.axhline(case.p50.value, color=GREY, linewidth=1)
    spread.xaxis.set_major_locator(MaxNLocator(integer=True))
    spread.set(title="By process: p5, p25, p50, p75, p95", xlabel="process")

    figures = {name: e for name, e in case.metrics[case.ranked_on].items() if name != "mean"}
    values, errors = _errors(list(figures.values()))
    tail.errorbar(list(figures), values, errors, fmt="o-", color=BLUE, markersize=3, capsize=3)
    tail.set(title="Percentiles with 95% intervals")

    samples = case.samples()
    blocks = np.array_split(samples, min(len(samples), 400))
    starts = np.cumsum([0, *map(len, blocks[:-1])])
    lows, highs = [block.min() for block in blocks], [block.max() for block in blocks]
    course.fill_between(starts, lows, highs, color=BLUE, alpha=0.2, linewidth=0)
    course.plot(starts, [np.median(block) for block in blocks], color=BLUE, linewidth=1)
    course.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    course.set(title="Over time: median and range", xlabel="sample")
    for axes in (spread, tail, course):
        axes.title.set_fontsize(10)
        dress(axes, "y", unit)
    return figure


def _titled(title: str, rows: int) -> str:
    return title if rows <= MOST_ROWS else f"{title}: the first {MOST_ROWS} of {rows:,}"


def _rows(rows: Sequence[tuple[str, Estimate, str]], unit: str | None) -> tuple[Figure, Axes]:
    rows = rows[:MOST_ROWS]
    figure = Figure(figsize=(10, 0.9 + 0.27 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for place, (_, estimate, colour) in enumerate(rows):
        values, errors = _errors([estimate])
        axes.errorbar(values, [place], xerr=errors, fmt="o", color=colour, markersize=4, capsize=3)
    axes.set_yticks(range(len(rows)), [plain(name) for name, _, _ in rows], fontsize=9)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    dress(axes, "x", unit)
    return figure, axes


def _sweeps(result: Result, fits: list[Fit], unit: str) -> Figure:
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    axes = figure.subplots()
    lines = []
    for fit in fits:
        cases = [result.cases[index] for index in fit.cases]
        points = sorted(
            ((float(c.params[fit.parameter] or 0), c.figure(fit.figure)) for c in cases),
            key=lambda p: p[0],
        )
        sizes = np.array([size for size, _ in points])
        values, errors = _errors([estimate for _, estimate in points])
        lines += axes.plot(sizes, values, "o-", markersize=4 if len(sizes) < 50 else 0)
        colour = lines[-1].get_color()
        axes.fill_between(sizes, values - errors[0], values + errors[1], color=colour, alpha=0.2)
        wide = sizes[0] > 0 and sizes[-1] > 30 * sizes[0]
        smooth = (np.geomspace if wide else np.linspace)(sizes[0], sizes[-1], 80)
        fitted = fit.fixed.value + fit.per_item.value * smooth
        axes.plot(smooth[fitted > 0], fitted[fitted > 0], "--", color=colour, linewidth=1)
        if wide:
            axes.set_xscale("log")
    misfit = " (a line does not fit)"
    axes.legend(lines, [plain(f.name) + misfit * (f.linear is False) for f in fits], fontsize=9)
    axes.set_xlabel(plain(fits[0].parameter))
    dress(axes, "y", unit, wide=2 if axes.get_xscale() == "log" else 8)
    return figure


def _heat_map(cases: list[Case]) -> Figure | None:
    """Over the two parameters that take the most values. `cases` come fastest first."""
    taken: dict[str, set[Value]] = defaultdict(set)
    for case in cases:
        for name, value in case.params.items():
            taken[name].add(value)
    varied = sorted((n for n in taken if len(taken[n]) > 1), key=lambda n: -len(taken[n]))[:2]
    if len(varied) < 2 or len(taken[varied[0]]) > 64:
        return None
    unit = cases[0].unit(cases[0].ranked_on)
    across, down = (sorted(taken[name], key=_natural) for name in varied)
    grid = np.full((len(down), len(across)), np.nan)
    for case in reversed(cases):
        x, y = (case.params.get(name) for name in varied)
        grid[down.index(y), across.index(x)] = max(case.p50.value, 1e-3)
    figure = Figure(figsize=(10, 1.6 + 0.33 * len(down)), layout="constrained")
    axes = figure.subplots()
    norm = LogNorm(np.nanmin(grid), np.nanmax(grid) * 1.0001)
    image = axes.imshow(grid, aspect="auto", cmap=colormaps["viridis_r"], norm=norm)
    if len(across) <= 16:
        for (y_at, x_at), time in np.ndenumerate(grid):
            if time > 0:
                ink = "black" if norm(time) < 0.5 else "white"
                axes.text(
                    x_at,
                    y_at,
                    plain(quantity(time, unit)),
                    ha="center",
                    va="center",
                    size=8,
                    color=ink,
                )
    tilt = 90 if len(across) > 12 else 25 * any(len(spell(value)) > 9 for value in across)
    axes.set_xticks(range(len(across)), [plain(spell(v)) for v in across], rotation=tilt)
    axes.set_yticks(range(len(down)), [plain(spell(v)) for v in down])
    axes.set(xlabel=plain(varied[0]), ylabel=plain(varied[1]))
    bar = figure.colorbar(
        image, format=FuncFormatter(lambda value, _: plain(quantity(value, unit)))
    )
    bar.set_ticks(np.geomspace(np.nanmin(grid), np.nanmax(grid), 4).tolist())
    bar.minorticks_off()
    return figure


def _natural(value: Value) -> tuple[list[float], str]:
    if isinstance(value, int | float):
        return [value], ""
    sides = str(value).split("x")
    return ([*map(float, sides)], "") if all(map(str.isdecimal, sides)) else ([], str(value))


def _errors(estimates: Sequence[Estimate]) -> tuple[np.ndarray, np.ndarray]:
    values = np.array([estimate.value for estimate in estimates])
    ends = np.array([estimate.bounds or (np.nan, np.nan) for estimate in estimates])
    return values, np.abs(ends.T - values)
