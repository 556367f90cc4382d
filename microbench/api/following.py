"""Following results over time, and drawing them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import msgspec

from microbench.analysis.verdicts import DEFAULT_THRESHOLD, share
from microbench.api.results import Saved, load
from microbench.errors import InputError
from microbench.output.report.page import write_report
from microbench.result import journal
from microbench.result.files import parse_as, read_text
from microbench.result.history import History, SavedResult
from microbench.result.model import Result

Many: TypeAlias = Saved | Sequence[Saved] | Mapping[str, Saved]
_FEWEST_FOR_TRENDS, _MOST_IN_FULL = 3, 4


def history(results: Many, threshold: str | float | None = None) -> History:
    """The trend of each case on each kind of machine, in results, their files or folders of them.

    `history.regressed` says whether a slowdown of more than `threshold` still stands.
    """
    found = _history(*_named(results), threshold)
    if not found.trends:
        raise InputError(" ".join(["There is no measured case to follow.", *found.warnings[:3]]))
    return found


def report(results: Many, path: str | os.PathLike[str]) -> None:
    """Write one offline page. Of a long history, it draws the trends and the latest results."""
    named, found_in_folders = _named(results)
    files = {os.path.realpath(each) for each in named.values() if not isinstance(each, Result)}
    if os.path.realpath(path) in files:
        raise InputError(f"Writing {path} would overwrite another of this command's files.")
    trends = None
    if len(named) >= _FEWEST_FOR_TRENDS or found_in_folders:
        trends = _history(named, found_in_folders, None)
        latest = {trends.runs[each.runs[-1]].file for each in trends.trends}
        older = {run.file for run in trends.runs} - latest
        if len(named) > _MOST_IN_FULL:
            named = {title: each for title, each in named.items() if title not in older}
        trends = trends if any(len(each.runs) > 1 for each in trends.trends) else None
    loaded = {}
    for title, each in named.items():
        try:
            loaded[title] = each if isinstance(each, Result) else load(each)
        except InputError:
            if title not in found_in_folders:
                raise
    if not loaded:
        raise InputError("There is no result to report on.")
    write_report(loaded, trends, path)


def _named(results: Many) -> tuple[dict[str, Saved], set[str]]:
    """Each result by its title, and the titles of those that were only found in a folder."""
    if isinstance(results, Mapping):
        return dict(results), set()
    named, found = dict[str, Saved](), set[str]()
    listed = [results] if isinstance(results, Result | str | os.PathLike) else results
    for number, each in enumerate(listed, start=1):
        if isinstance(each, Result):
            named[f"Result {number}"] = each
        elif Path(each).is_dir():
            files = sorted(str(file) for file in Path(each).rglob("[!.]*.[jJ][sS][oO][nN]"))
            named, found = named | dict(zip(files, files, strict=True)), found | {*files}
        else:
            named[str(Path(each))] = each
    return named, found


def _history(named: dict[str, Saved], optional: set[str], threshold: str | float | None) -> History:
    from microbench.analysis.history import history_of

    least, unread = share("--threshold", threshold), []

    def read() -> Iterator[tuple[str, SavedResult]]:
        for title, each in named.items():
            try:
                if isinstance(each, Result) or os.fspath(each).endswith(journal.SUFFIX):
                    whole = each if isinstance(each, Result) else load(each)
                    yield title, msgspec.convert(whole, SavedResult, from_attributes=True)
                else:
                    yield title, parse_as(SavedResult, read_text(each), each)
            except InputError as error:
                if title not in optional:
                    raise
                unread.append(f"{error} It is left out.")

    found = history_of(read(), DEFAULT_THRESHOLD if least is None else least)
    found.warnings += unread
    return found
