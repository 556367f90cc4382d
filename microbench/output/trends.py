"""A history as tables, text, Markdown and JSON."""

from collections.abc import Callable

import numpy as np

from microbench.output.formats import markdown, table
from microbench.output.sections import Section
from microbench.output.text import printable
from microbench.result.files import encode
from microbench.result.history import History, Step, Trend
from microbench.result.units import counted, digits, quantity
from microbench.stats.changes import FEWEST_RUNS
from microbench.stats.estimate import Estimate

_BARS, _MOST_BARS = "▁▂▃▄▅▆▇█", 24
_LEAST_SPAN = 0.2
"""The share that the bars' whole height stands for, at least, so that a flat series looks flat."""


def sections(history: History) -> list[Section]:
    """The steps, those that stand first, and then every trend."""
    several = len({trend.machine for trend in history.trends}) > 1
    steps, trends = Section("Steps"), Section("Trends")
    found = [(trend, step) for trend in history.trends for step in trend.steps]
    for trend, step in sorted(found, key=lambda pair: not pair[1].stands):
        steps.tones[len(steps.rows), "verdict"] = (
            "good" if step.ratio.value < 1 else "bad" * step.stands
        )
        steps.rows.append(
            {"case": title_of(trend), "machine": trend.machine * several}
            | {"change": _percent(step.ratio.value), "95% interval": _interval(step.ratio)}
            | {"last before": step.before.title, "first after": step.after.title}
            | {"verdict": _verdict(step)}
        )
    steps.remarks = [] if found else ["No case has a step."]
    for trend in history.trends:
        drift = trend.drift and f"{_percent(trend.drift.value)} ({_interval(trend.drift)})"
        trends.rows.append(
            {
                "case": title_of(trend),
                "machine": trend.machine * several,
                "results": f"{len(trend.runs):,}",
            }
            | {
                "at first": quantity(trend.values[0], trend.unit),
                "now": quantity(trend.values[-1], trend.unit),
            }
            | {"trend": _bars(trend.values), "slow drift": drift or ""}
        )
    first, last = history.runs[0], history.runs[-1]
    trends.remarks = [
        f"{counted(len(history.runs), 'results')}, from {first.title} to {last.title}."
    ]
    used = {trend.machine for trend in history.trends}
    trends.remarks += [
        f"Machine {n}: {title}" for n, title in history.machines.items() if n in used
    ]
    if any(len(trend.runs) < FEWEST_RUNS for trend in history.trends):
        trends.remarks.append(f"A step can show only among {FEWEST_RUNS} results or more.")
    return [steps, trends]


def title_of(trend: Trend) -> str:
    """A case's name, with what is followed if that is not its usual time."""
    what = [trend.metric] * (trend.metric not in ("host", "device"))
    return ", ".join([trend.name, *what, *["mean"] * (trend.figure == "mean")])


def _verdict(step: Step) -> str:
    said = (
        "faster" if step.ratio.value < 1 else "slower, and it stands" if step.stands else "slower"
    )
    same = step.before.commit and step.before.title == step.after.title and not step.after.dirty
    return said + "; the commit is the same, so look to the machine" * bool(same)


def _percent(ratio: float) -> str:
    return f"{'+' * (ratio > 1)}{digits(100 * (ratio - 1))}%"


def _interval(ratio: Estimate) -> str:
    return " to ".join(map(_percent, ratio.bounds or ()))


def _bars(values: list[float]) -> str:
    parts = np.array_split(np.log([value or 1 for value in values]), min(len(values), _MOST_BARS))
    heights = np.array([np.median(part) for part in parts])
    shares = (heights - heights.min()) / max(np.ptp(heights), _LEAST_SPAN)
    return "".join(_BARS[round(share * (len(_BARS) - 1))] for share in shares)


def _as(draw: Callable[[Section], str]) -> Callable[[History], str]:
    return lambda history: printable("\n\n".join(map(draw, sections(history)))) + "\n"


FORMATS: dict[str, Callable[[History], str]] = {
    "table": _as(table.draw),
    "text": _as(table.draw),
    "markdown": _as(markdown.draw),
    "json": lambda history: encode(history).decode() + "\n",
}
