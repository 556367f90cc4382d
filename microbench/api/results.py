"""Opening, comparing and exporting results."""

import os
from collections.abc import Sequence
from typing import TypeAlias

from microbench.analysis.figures import conclude_unfinished
from microbench.analysis.saved import compare_saved
from microbench.analysis.verdicts import Criteria, share
from microbench.errors import InputError, unknown
from microbench.output.wording import put_in_words
from microbench.plugins.registry import Registry
from microbench.result import journal
from microbench.result.files import parse, read_text
from microbench.result.history import History
from microbench.result.model import Result

Saved: TypeAlias = Result | str | os.PathLike[str]


def load(path: str | os.PathLike[str]) -> Result:
    """Read a result file, or the journal of a run that was killed. No code in it is run."""
    if not os.fspath(path).endswith(journal.SUFFIX):
        return parse(read_text(path), path)
    conclude_unfinished(result := journal.replay(path))
    put_in_words(result)
    return result


def compare(
    old: Saved | Sequence[Saved],
    new: Saved,
    threshold: str | float | None = None,
    noise: str | float | None = None,
    on: str | None = None,
) -> Result:
    """Compare a result with one baseline or several. Each is a result or the path of one."""
    criteria = Criteria.of(threshold, on)
    olds = [old] if isinstance(old, Result | str | os.PathLike) else list(old)
    if not olds:
        raise InputError("Give at least one baseline.")
    *baselines, latest = (each if isinstance(each, Result) else load(each) for each in (*olds, new))
    return compare_saved(baselines, latest, criteria, share("--noise", noise))


def export(result: Result | History, format: str = "table") -> str:
    """A result or a history as text, in any format that `--format` takes for it."""
    if isinstance(result, History):
        from microbench.output.trends import FORMATS

        if format not in FORMATS:
            raise unknown("format", format, FORMATS)
        return FORMATS[format](result)
    return Registry().exporter(format)(result)
