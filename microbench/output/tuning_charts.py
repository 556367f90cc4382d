"""Charts of a tuning run: what mattered, how the search went, and how far the ceiling is."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure

from microbench.fixture.parameters import spell
from microbench.output.drawing import BLUE, GREY, dress, plain
from microbench.output.races import varying
from microbench.result.model import Case, Result

_MOST_PARAMETERS, _MOST_LABELS, _MOST_DEVICES = 30, 8, 4


def what_matters(cases: Sequence[Case]) -> Figure:
    """For each parameter, the best figure that any case reached with each of its values."""
    best: dict[str, dict[str, float]] = defaultdict(dict)
    for name in varying(cases):
        for case in sorted(cases, key=lambda each: each.p50.value):
            best[name].setdefault(spell(case.params.get(name)), case.p50.value)
    names = sorted(best, key=lambda name: -np.mean([*best[name].values()]))[:_MOST_PARAMETERS]
    figure = Figure(figsize=(10, 1 + 0.42 * len(names)), layout="constrained")
    axes = figure.subplots()
    for row, name in enumerate(names):
        times = list(best[name].values())
        axes.plot(times, [row] * len(times), "o-", color=BLUE, markersize=4, linewidth=0.8)
    axes.set_yticks(range(len(names)), list(map(plain, names)), fontsize=9)
    axes.set_ylim(len(names) - 0.4, -0.8)
    axes.set_xlabel("the longer a line, the more a wrong value costs")
    dress(axes, "x", cases[0].unit(cases[0].ranked_on), wide=3)
    share = (axes.transScale + axes.transLimits).transform
    axes.autoscale_view()
    for row, name in enumerate(names):
        labels: list[tuple[float, list[str]]] = []
        for value, time in list(best[name].items())[:_MOST_LABELS]:
            # Values whose labels would overlap share one.
            gap = share((time, 0))[0] - share((labels[-1][0], 0))[0] if labels else 1
            if gap > 0.009 * (len(", ".join(labels[-1][1])) + 1 if labels else 0):
                labels.append((time, []))
            labels[-1][1].append(value)
        for time, values in labels:
            text = plain(", ".join(values))
            axes.annotate(text, (time, row), (-3, 4), textcoords="offset points", fontsize=8)
    return figure


def progress(cases: Sequence[Case]) -> Figure:
    """Each case that a search measured, at the time when it did, and the best so far."""
    seconds = [case.tried_after or 0 for case in cases]
    times = [case.p50.value for case in cases]
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(seconds, times, "o", color=GREY, markersize=3, label="tried")
    axes.step(seconds, np.minimum.accumulate(times), where="post", color=BLUE, label="best so far")
    axes.set_xlabel("seconds of searching")
    axes.legend(fontsize=9)
    dress(axes, "y", cases[0].unit(cases[0].ranked_on), wide=3)
    return figure


def rooflines(result: Result) -> Iterator[tuple[str, Figure]]:
    """One for each device that has both ceilings, and cases with both kinds of work."""
    by_device: dict[str | None, list[Case]] = defaultdict(list)
    for case in result.cases:
        if case.rates.keys() & case.ceilings.keys() >= {"bytes", "operations"}:
            by_device[case.device].append(case)
    for device, cases in list(by_device.items())[:_MOST_DEVICES]:
        bandwidth, peak = cases[0].ceilings["bytes"], cases[0].ceilings["operations"]
        across = np.array([case.work["operations"] / case.work["bytes"] for case in cases])
        rates = np.array([case.rates["operations"].value for case in cases])
        ridge = peak / bandwidth
        corners = np.array([min(across.min(), ridge) / 4, ridge, max(across.max(), ridge) * 4])
        figure = Figure(figsize=(10, 4.4), layout="constrained")
        axes = figure.subplots()
        axes.plot(corners, np.minimum(peak, corners * bandwidth), color="black", label="ceiling")
        axes.plot(across, rates, "o", color=GREY, markersize=3, label="cases")
        axes.plot(across[rates.argmax()], rates.max(), "o", color=BLUE, label="highest rate")
        axes.set(xscale="log", xlabel="operations for each byte moved")
        axes.legend(fontsize=9)
        dress(axes, "y", "op/s", wide=1)
        yield f"Roofline of {device}", figure
