"""CSV: a summary, and the raw samples."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator

from microbench.fixture.parameters import Value, spell
from microbench.result.conclusions import Comparison
from microbench.result.model import Result


def summary(result: Result) -> str:
    """The format `csv`."""
    return _write(map(_text, row) for row in summary_rows(result, _spelled))


def samples(result: Result) -> str:
    """The format `csv-samples`."""
    return _write(sample_rows(result, _text))


def summary_rows(result: Result, spelled: Callable[[Value], object]) -> list[list[object]]:
    """A header, a row for each metric of each case, and one for each case that has none."""
    params = dict.fromkeys(name for case in result.cases for name in case.params)
    names = (name for case in result.cases for each in case.metrics.values() for name in each)
    figures = dict.fromkeys(names)
    ends = {"value": "", "low": "_low", "high": "_high"}
    header = ["case", "fixture", *(f"param_{name}" for name in params), "status", "reason"]
    header += ["metric", "unit", "batch", "processes", "samples"]
    header += [f"{name}{suffix}" for name in figures for suffix in ends.values()]
    works = dict.fromkeys(name for case in result.cases for name in case.rates)
    header += [f"{name}_per_second" for name in works]
    header += [f"{name}_per_second_at_mean" for name in works]
    observations = {case: case.observed() for case in result.cases}
    observed = dict.fromkeys(name for each in observations.values() for name in each)
    header += [f"observed_{name}" for name in observed]
    # A comparison goes on the row of its B, or of its A where B is missing.
    comparisons = {
        (each.a if each.b is None else each.b, each.metric if each.secondary else None): each
        for each in result.comparisons
    }
    others = dict.fromkeys(name for each in result.comparisons for name in each.ratios)
    if comparisons:
        header += ["verdict", "threshold", *(f"ratio{suffix}" for suffix in ends.values())]
        header += [f"{name}_ratio{suffix}" for name in others for suffix in ends.values()]

    def judgement(of: Comparison | None) -> list[object]:
        ratios = [of and of.ratio, *(of and of.ratios.get(name) for name in others)]
        cells = [of and of.verdict, of and of.threshold]
        return [*cells, *(getattr(r, end, None) for r in ratios for end in ends)] * bool(
            comparisons
        )

    def rows() -> Iterator[list[object]]:
        for index, case in enumerate(result.cases):
            comparison = comparisons.get((index, None))
            values = (
                spelled(case.params[name]) if name in case.params else None for name in params
            )
            start: list[object] = [case.name, case.fixture]
            start += values
            start += [case.status, case.reason]
            if not case.metrics:
                judged = judgement(comparison)
                yield start + [None] * (len(header) - len(start) - len(judged)) + judged
            for metric, own in case.metrics.items():
                samples = case.by_process(metric)
                row = [*start, metric, case.unit(metric), case.batch]
                row += [len(samples), sum(map(len, samples))]
                row += [getattr(own.get(name), end, None) for name in figures for end in ends]
                for rates in (case.rates, case.mean_rates):
                    shown = rates if metric == case.ranked_on else {}
                    row += [getattr(shown.get(name), "value", None) for name in works]
                row += [observations[case].get(name) for name in observed]
                compared = comparison and metric == (comparison.metric or case.ranked_on)
                yield row + judgement(comparison if compared else comparisons.get((index, metric)))

    return [[*header], *rows()]


def sample_rows(result: Result, text: Callable[[str], object]) -> Iterator[tuple[object, ...]]:
    """A header, and a row for each sample, in the order taken."""
    yield "case", "metric", "unit", "batch", "process", "index", "value"
    for case in result.cases:
        for number, process in enumerate(case.processes):
            for metric, readings in process.samples.items():
                start = *map(text, (case.name, metric, case.unit(metric))), case.batch, number
                yield from ((*start, *pair) for pair in enumerate(readings.tolist()))


def _spelled(value: Value) -> object:
    return spell(value) if value is None or isinstance(value, bool) else value


def _text(cell: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    risky = isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{cell}" if risky else cell


def _write(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
