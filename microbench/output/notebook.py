"""A result in a notebook: as tables with a chart, and as a DataFrame."""

from typing import Any

from microbench.errors import MicrobenchError
from microbench.output import sections
from microbench.output.conclusions import conclusions, winners
from microbench.output.formats import spreadsheet
from microbench.output.formats.table import table
from microbench.output.plot import main_chart
from microbench.output.races import tables
from microbench.output.report.page import chart_uri, fill
from microbench.output.text import printable
from microbench.result.model import Result

_MOST_DROPPED = 20


def display(result: Result) -> dict[str, str]:
    """Its text and HTML, by media type."""
    warnings, chart = sections.warnings(result), main_chart(result)
    alone = map(sections.kernels, result.cases if len(result.cases) == 1 else [])
    html = fill(
        "notebook.html",
        sections=[*winners(result), *conclusions(result), *tables(result, _MOST_DROPPED), *alone],
        failures=sections.failures(result),
        warnings=warnings,
        chart=chart and (chart[0], chart_uri(chart[1])),
    )
    text = table(result) + "".join(f"Warning: {printable(each)}\n" for each in warnings)
    return {"text/plain": text.rstrip(), "text/html": html.decode()}


def data_frame(result: Result, samples: bool) -> Any:
    """The rows of one of the two CSV formats, with their own types."""
    try:
        import pandas
    except ImportError:
        raise MicrobenchError("to_pandas needs pandas. Install it.") from None
    if samples:
        header, *rows = spreadsheet.sample_rows(result, str)
        return pandas.DataFrame(rows, columns=header)
    names, *cells = spreadsheet.summary_rows(result, lambda value: value)
    return pandas.DataFrame(cells, columns=names)
