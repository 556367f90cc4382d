"""The journal beside a result file, which holds a run's progress in case the run is killed.

Its first line is the result as planned. Each further line holds a case's index, how many of its
earlier processes still stand, and its new state with only the processes that are new. The index
just past the last case adds one.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from microbench.result.files import decode, encode, parse, read_text, write_atomically
from microbench.result.model import Case, Process, Result

SUFFIX = ".journal"


def journal_path(result: str | os.PathLike[str]) -> Path:
    """Where the journal of a result file lies."""
    return Path(f"{os.fspath(result)}{SUFFIX}")


class Journal:
    """Appends to a journal. If the disk fills, the run goes on and the result says so."""

    def __init__(self, path: Path, result: Result) -> None:
        self._path, self._result = path, result
        self._indices = {case: index for index, case in enumerate(result.cases)}
        self._working = True
        self._write(partial(write_atomically, path), result)

    def record(self, case: Case, new: list[Process]) -> None:
        """Note a change to a case, or a case that has been added."""
        kept = len(case.processes) - len(new)
        pictures = {} if kept else case.attachments
        change = msgspec.structs.replace(case, processes=new, attachments=pictures)
        self._write(
            self._append, (self._indices.setdefault(case, len(self._indices)), kept, change)
        )

    def _append(self, line: bytes) -> None:
        with self._path.open("ab") as file:
            file.write(line)

    def _write(self, write: Callable[[bytes], None], entry: object) -> None:
        if not self._working:
            return
        try:
            write(encode(entry) + b"\n")
        except OSError as error:
            self._working = False
            self._result.warnings.append(f"Stopped writing {self._path}: {error.strerror}.")


def replay(path: str | os.PathLike[str]) -> Result:
    """The samples and statuses in a journal. A last line that was cut short is left out."""
    head, *lines = read_text(path).split("\n")
    result = parse(head, path)
    result.interrupted = True
    with suppress(msgspec.DecodeError, IndexError):
        for line in lines:
            index, kept, change = decode(line.encode(), tuple[int, int, Case])
            if index == len(result.cases):
                result.cases.append(change)
            before = result.cases[index]
            change.processes[:0] = before.processes[:kept]
            change.attachments = change.attachments or before.attachments
            result.cases[index] = change
    return result
