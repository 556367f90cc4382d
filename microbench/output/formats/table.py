"""The terminal's view: every figure of a single case, or a row for each of several."""

from collections.abc import Iterator

from microbench.output import sections
from microbench.output.conclusions import conclusions, winners
from microbench.output.histogram import histogram
from microbench.output.races import tables
from microbench.output.sections import Section
from microbench.output.text import columns, printable
from microbench.result.model import Result

_MOST_DROPPED = 20
"""Rows of one job that tuning dropped early. More would push the winner off the screen."""


def table(result: Result) -> str:
    """The default output."""
    if len(result.cases) == 1 and result.cases[0].measured:
        return detail(result)
    if set(result.environment) == {"A", "B"}:  # Saved results, whose cases have been seen before.
        return _page(result, [*map(draw, conclusions(result)), "\n".join(result.notes)])
    if result.breakdown:
        blocks = [*map(draw, conclusions(result))]
        return _page(result, [*blocks, "\n".join(sections.circumstances(result))])
    parts = [*winners(result), *tables(result, _MOST_DROPPED), *conclusions(result)]
    return _page(result, list(map(draw, parts)))


def detail(result: Result) -> str:
    """Every figure and the histogram of each case."""
    together = map(draw, [*winners(result), *conclusions(result)])
    return _page(result, [*_cases(result), "\n".join(sections.circumstances(result)), *together])


def _cases(result: Result) -> Iterator[str]:
    for case in result.cases:
        if case.measured:
            yield from (
                draw(sections.detail(case)),
                draw(sections.kernels(case)),
                histogram(case),
            )
        else:
            yield f"{case.name}: {case.status}: {(case.reason or '').partition(chr(10))[0]}"


def draw(section: Section) -> str:
    """One section."""
    body = [columns(section.cells, section.headers)] if section.rows else []
    return "\n".join(filter(None, [section.title, *body, *section.remarks]))


def _page(result: Result, blocks: list[str]) -> str:
    return printable("\n\n".join(filter(None, [*blocks, *sections.failures(result)]))) + "\n"
