"""Offers the built-in formats. Each is imported only when it is used."""

import pkgutil
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from microbench.plugins.hooks import hookimpl

if TYPE_CHECKING:
    from microbench.result.model import Result

FORMATS = {
    "table": "table:table",
    "detail": "table:detail",
    "markdown": "markdown:markdown",
    "csv": "spreadsheet:summary",
    "csv-samples": "spreadsheet:samples",
    "gbench": "gbench:gbench",
    "pyperf": "pyperf:pyperf",
    "github-action-benchmark": "github_action:github_action",
    "json": "native:native",
}


@hookimpl
def microbench_exporters() -> dict[str, Callable[["Result"], str]]:
    """The built-in formats."""
    return {name: partial(_export, where) for name, where in FORMATS.items()}


def _export(where: str, result: "Result") -> str:
    text: str = pkgutil.resolve_name(f"{__package__}.{where}")(result)
    return text
