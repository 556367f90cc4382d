"""Saving a chart as a picture."""

import io
import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from microbench.errors import InputError, MicrobenchError
from microbench.output.text import printable
from microbench.result.files import check_writable, write_output
from microbench.result.model import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def check_plot_path(path: str | os.PathLike[str]) -> None:
    """Refuse a path that `plot` would fail on."""
    if Path(path).suffix.lower() not in (".png", ".svg"):
        raise InputError(f"--plot {path}: the name must end in .png or .svg.")
    check_writable(path)


def plot(result: Result, path: str | os.PathLike[str]) -> None:
    """Save a result's main chart as PNG or SVG, by the file's name."""
    check_plot_path(path)
    if not (chart := main_chart(result)):
        raise MicrobenchError(f"Nothing was measured, so there is no chart for {path}.")
    title, figure = chart
    figure.suptitle(printable(title), parse_math=False)
    write_output(path, render(figure, Path(path).suffix.lower()[1:]))


def main_chart(result: Result) -> "tuple[str, Figure] | None":
    """The chart that says the most about a result, with its title. None if nothing was measured."""
    from microbench.output.charts import case_chart, overview

    if not (first := next((case for case in result.cases if case.measured), None)):
        return None
    return next(overview(result), None) or (first.name, case_chart(first))


def render(figure: "Figure", kind: str) -> bytes:
    """A figure as the bytes of a PNG or SVG file."""
    picture = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # About letters that the font lacks.
        figure.savefig(picture, format=kind, dpi=130)
    return picture.getvalue()
