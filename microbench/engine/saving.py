"""Saving a run's result so that nothing measured is ever lost."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from microbench.errors import InputError, MicrobenchError
from microbench.result.files import (
    check_writable,
    encode,
    parse,
    read_text,
    write_atomically,
    write_output,
)
from microbench.result.journal import SUFFIX, Journal, journal_path
from microbench.result.model import Result


class Unfinished(MicrobenchError):
    """The run was stopped, or could not be saved where it was asked for. `result` holds it."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


@contextmanager
def claimed(path: str | os.PathLike[str] | None) -> Iterator[None]:
    """Keep other runs from saving to a path. The system drops the claim if this one is killed."""
    if not path:
        yield
        return
    check_writable(path)
    target = Path(path).resolve()
    lock = target.with_name(f".{target.name[:200]}.lock")
    with lock.open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            taken = not os.path.samestat(lock.stat(), os.fstat(file.fileno()))
        except (BlockingIOError, FileNotFoundError):
            taken = True
        except OSError:  # This file system has no locks.
            taken = False
        if taken:
            raise InputError(f"Another run is saving to {path}. Wait for it, or give another file.")
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)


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


def finish_saving(path: str | os.PathLike[str], result: Result) -> None:
    """Write the result and drop the journal, unless that would replace something better."""
    target = Path(path)
    occupied = target.exists() and target.stat().st_size
    if occupied and not any(case.processes for case in result.cases):
        result.warnings.append(f"Nothing was measured, so {path} is left as it was.")
    elif occupied and result.interrupted and not _is_earlier_part(target, result):
        result.warnings.append(
            f"This run did not finish, so {path} is left as it was. Its rounds are in "
            f"{journal_path(path)}, and --resume continues it."
        )
        return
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
            raise Unfinished(message, result) from None
    journal_path(path).unlink(missing_ok=True)


def _is_earlier_part(file: Path, result: Result) -> bool:
    """Whether a file holds the unfinished run that this one resumed."""
    with suppress(InputError):
        saved, options = parse(read_text(file), file), result.environment["options"]
        same = saved.environment.get("seed") == result.environment["seed"]
        return saved.interrupted and same and bool(options.get("resume"))
    return False
