"""Saving a run's result so that nothing measured is ever lost."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from microbench.errors import MicrobenchError
from microbench.result.files import encode, write_atomically, write_output
from microbench.result.journal import SUFFIX, Journal, journal_path
from microbench.result.model import Result


class SaveError(MicrobenchError):
    """The result could not be written where it was asked for. `result` holds it."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


def start_journal(path: str | os.PathLike[str], result: Result, resumed: bool) -> Journal:
    """Begin a journal. That of an unfinished run is set aside, unless this run continues it."""
    journal = journal_path(path)
    if journal.exists() and not resumed:
        numbered = (Path(f"{os.fspath(path)}.{number}{SUFFIX}") for number in range(1, 1_000_000))
        aside = journal.replace(next(each for each in numbered if not each.exists()))
        result.warnings.append(
            f"An unfinished run had left a journal, which is now {aside}. "
            "Next time, --resume continues such a run."
        )
    return Journal(journal, result)


def finish_saving(path: str | os.PathLike[str], result: Result, replace: bool) -> None:
    """Write the result, and drop the journal. Without `replace`, an existing file stays."""
    target = Path(path)
    if not replace and target.exists() and target.stat().st_size:
        result.warnings.append(f"Nothing was measured, so {path} is left as it was.")
    else:
        data = encode(result) + b"\n"
        try:
            write_output(path, data)
        except MicrobenchError as error:
            message = str(error)
            with suppress(OSError):
                spare = Path(tempfile.mkdtemp(prefix="microbench-result-"), target.name)
                write_atomically(spare, data)
                message += f" The result is in {spare} instead."
            raise SaveError(message, result) from None
    journal_path(path).unlink(missing_ok=True)
