"""The charts of a history."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from microbench.output.drawing import BLUE, dress, plain
from microbench.output.trends import title_of
from microbench.result.history import History, Trend

MOST_CHARTS = 12


def trend_charts(history: History) -> Iterator[tuple[str, Figure]]:
    """Titled charts of the trends that have changed the most, those whose slowdown stands first."""

    def interest(trend: Trend) -> tuple[bool, float]:
        return any(step.stands for step in trend.steps), float(np.ptp(np.log(trend.levels)))

    drawn = sorted((t for t in history.trends if len(t.runs) > 1), key=interest, reverse=True)
    for trend in drawn[:MOST_CHARTS]:
        yield f"{title_of(trend)}, on machine {trend.machine}", _chart(trend, history)


def _chart(trend: Trend, history: History) -> Figure:
    runs = [history.runs[index] for index in trend.runs]
    figure = Figure(figsize=(10, 2.4), layout="constrained")
    axes = figure.subplots()
    axes.plot(trend.values, "o", color=BLUE, markersize=3.5 if len(runs) < 200 else 1.5)
    axes.plot(trend.levels, color=BLUE, alpha=0.5, drawstyle="steps-mid")
    for step in trend.steps:
        colour = "#c0392b" if step.ratio.value > 1 else "#1e8449"
        axes.axvline(runs.index(step.after) - 0.5, color=colour, linewidth=1, linestyle="--")

    def name(at: float, _: object) -> str:
        return plain(runs[int(at)].title[-20:]) if 0 <= at < len(runs) else ""

    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    axes.xaxis.set_major_formatter(FuncFormatter(name))
    dress(axes, "y", trend.unit)
    return figure
