"""A run with its files, as bytes. A machine unpacks them below a folder, at their whole paths."""

import io
import os
import pickle
import re
import sys
import tarfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from types import FunctionType
from typing import Any

from microbench.engine.cluster.files import Needed
from microbench.engine.facts import Invocation
from microbench.engine.run import Run
from microbench.engine.workspace import Workspace
from microbench.errors import InputError
from microbench.plan.by_value import packed
from microbench.worker.sources import is_installed

_LONGEST_PATH = 1000
_LIKE_CODE = re.compile(r"""\bimport |\(.*["']""")
"""Such as the statements of `timeit`, or a kernel's source."""


@dataclass(frozen=True)
class Bundle:
    """All that a machine needs of the client's."""

    run: bytes
    files: bytes
    folder: str
    import_roots: list[str]
    texts: frozenset[str]
    """What may be paths in the run. Only a file that one of these names is ever sent back."""
    interpreters: frozenset[str]

    def moved(self, path: str, mirror: Path) -> str:
        """Where a whole path of the client's leads, once the files are below a folder."""
        there = f"{mirror}{path}"
        named = there.rpartition(":")[0] or there  # As in "bench.py:Sort".
        known = os.path.lexists(named) or Path(path).is_relative_to(self.folder)
        stays = path == "/" or path in self.interpreters or is_installed(path)
        return there if known and not stays else path

    def unpack(self, mirror: Path) -> tuple[Run, Invocation]:
        """Put the files below a folder, move there, and return the run as seen from there."""
        moved = self.moved

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, saved: tuple[bool, bytes]) -> Any:
                return (Path if saved[0] else str)(moved(os.fsdecode(saved[1]), mirror))

        with tarfile.open(fileobj=io.BytesIO(self.files)) as archive:
            archive.extractall(mirror, filter="data")
        (here := Path(f"{mirror}{self.folder}")).mkdir(parents=True, exist_ok=True)
        os.chdir(here)
        sys.path[:0] = [f"{mirror}{root}" for root in self.import_roots]
        run, call = Unpickler(io.BytesIO(self.run)).load()[-1]
        return run, call


def is_whole_path(text: str) -> bool:
    """Whether some text may be one path that starts at the root."""
    return text.startswith("/") and "," not in text and "\0" not in text


def bundle(run: Run, call: Invocation, workspace: Workspace) -> Bundle:
    """It finds paths among all the text that the run holds, whatever kind its jobs are."""
    texts, modules, code = set[str](), set[str](), set[str]()

    def notice(thing: Any) -> tuple[bool, bytes] | None:
        if isinstance(thing, type | FunctionType) and not thing.__module__.startswith("microbench"):
            modules.add(getattr(sys.modules.get(thing.__module__), "__file__", None) or "")
        if isinstance(thing, str) and _LIKE_CODE.search(thing):
            code.add(thing)
        if (
            isinstance(thing, str | PurePath)
            and len(text := str(thing)) < _LONGEST_PATH
            and "\0" not in text
        ):
            texts.add(text)
            if is_whole_path(text):
                return isinstance(thing, PurePath), os.fsencode(text)
        return None

    pickled = packed((run, call), notice)
    folders = [
        Path(folder).absolute() for job in run.jobs if (folder := getattr(job, "folder", None))
    ]
    needed = Needed(folders)
    for job in run.jobs:
        with suppress(InputError):  # It may need what only the cluster has.
            for part in job.parts(workspace):
                modules.update(part.definitions(workspace).imported)
    for file in modules - {""}:
        if not (is_installed(file) or "microbench_fixtures" in Path(file).parts):
            needed.add_module(Path(file))
    pythons = frozenset(str(job.options.python) for job in run.jobs if job.options.python)
    for text in texts - pythons:
        needed.add_named(text)
    for text in code:
        needed.follow(text, Path.cwd(), is_python=True)

    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w", dereference=True) as archive:
        outputs = {Path(text).absolute().parent for text in texts if "/" in text.strip("/")}
        inside = (each for each in outputs if Path.cwd() in each.parents and os.path.isdir(each))  # noqa: PTH112
        for path in (*inside, *sorted(needed.files)):
            archive.add(path, recursive=False)
    roots = [
        root for root in needed.import_roots if any(root in each.parents for each in needed.files)
    ]
    return Bundle(
        pickled, data.getvalue(), str(Path.cwd()), list(map(str, roots)), frozenset(texts), pythons
    )
