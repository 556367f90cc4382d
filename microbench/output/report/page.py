"""One HTML file that needs no network and runs no script."""

import base64
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from microbench.errors import InputError
from microbench.output import sections
from microbench.output.conclusions import conclusions, winners
from microbench.output.plot import render
from microbench.output.races import tables
from microbench.result.files import check_writable, write_output
from microbench.result.history import History
from microbench.result.model import Case, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_DETAILED = 12
"""Cases of one result that get charts of their own. Every case has its row."""


@dataclass(frozen=True)
class _Detail:
    section: sections.Section
    kernels: sections.Section
    chart: str
    pictures: dict[str, str]


def write_report(
    results: Mapping[str, Result], history: History | None, path: str | os.PathLike[str]
) -> None:
    """Write a page on some results by title, below any trends."""
    if Path(path).exists() and Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report would replace {path}, which is not an .html file.")
    check_writable(path)
    parts = [_part(title, result) for title, result in results.items()]
    write_output(path, fill("page.html", parts=parts, trends=history and _trends(history)))


def fill(template: str, **values: Any) -> bytes:
    """One of this folder's templates as UTF-8, with the values escaped."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template(template).render(values).encode(errors="backslashreplace")


def chart_uri(figure: "Figure") -> str:
    """A chart as the source of an image."""
    return _uri(render(figure, "png"))


def _trends(history: History) -> dict[str, Any]:
    from microbench.output.trend_charts import trend_charts
    from microbench.output.trends import sections as trend_sections

    charts = [(title, chart_uri(figure)) for title, figure in trend_charts(history)]
    return {"sections": trend_sections(history), "warnings": history.warnings, "charts": charts}


def _part(title: str, result: Result) -> dict[str, Any]:
    from microbench.output.charts import case_chart, overview

    cases = _interesting_first(result)
    return {
        "title": title,
        "command": result.environment.get("command"),
        "date": result.environment.get("date"),
        "winners": list(winners(result)),
        "sections": [*conclusions(result), *tables(result)],
        "failures": sections.failures(result),
        "warnings": sections.warnings(result),
        "charts": [(name, chart_uri(figure)) for name, figure in overview(result)],
        "details": [
            _Detail(
                sections.detail(case),
                sections.kernels(case),
                chart_uri(case_chart(case)),
                _pictures(case),
            )
            for case in cases[:MOST_DETAILED]
        ],
        "undetailed": len(cases[MOST_DETAILED:]),
        "more_pictures": {
            f"{case.name}: {name}": uri
            for case in cases[MOST_DETAILED:]
            for name, uri in _pictures(case).items()
        },
        "environment": list(_flat(result.environment)),
    }


def _interesting_first(result: Result) -> list[Case]:
    """The measured cases: the sides of changes, then ranked ones by their place, then the rest."""
    changed = [c for c in result.comparisons if c.verdict in ("slower", "faster")]
    places = {index: -1 for each in changed for index in (each.a, each.b)}
    places |= {i: place for ranking in result.rankings for place, i in enumerate(ranking.cases)}
    by_case = {result.cases[index]: place for index, place in places.items() if index is not None}
    cases = sorted(result.in_pairs(), key=lambda case: by_case.get(case, 0))
    return [case for case in cases if case.measured and case.by_process()]


def _pictures(case: Case) -> dict[str, str]:
    return {name: _uri(png) for name, png in case.attachments.items()}


def _uri(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _flat(facts: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in facts.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name} › ")
        elif isinstance(value, list):
            texts = [each if isinstance(each, str) else json.dumps(each) for each in value[:20]]
            yield (
                prefix + name,
                "\n".join(texts + [f"and {len(value) - 20} more"] * (len(value) > 20)),
            )
        else:
            yield prefix + name, "" if value is None else str(value)
