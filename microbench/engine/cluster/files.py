"""Finding the files that a run needs, so that these travel with it and no others."""

import ast
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from microbench.engine.finding import files_below
from microbench.errors import InputError
from microbench.worker.sources import is_installed

MOST_BYTES = 2**30
_CODE = (".py", ".cl", ".h", ".inc", ".cu", ".json")
_SETTINGS = ("pyproject.toml", "pytest.ini", "tox.ini", "setup.cfg")
_QUOTED = re.compile(r"""["'<]([^"'<>\n]{1,200})["'>]""")
_ABOUT_PATHS = re.compile(r"path|dir|folder|glob|walk|__file__|/", re.IGNORECASE)
_LONGEST_READ = 2**20


class Needed:
    """Starts from the files that a run names, and follows what their code imports or names."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self.files: set[Path] = set()
        self.import_roots = [
            _whole(each) for each in sys.path if not is_installed(f"{_whole(each)}/")
        ]
        self._folders, self._bytes = list(dict.fromkeys([Path.cwd(), *folders])), 0

    def add_named(self, text: str) -> None:
        """Whatever some text from the command names, such as "data.npy" or "bench.py:Sort"."""
        for part in filter(None, {text, *re.split(r"[,:]", text)}):
            for path in (_whole(folder / part) for folder in self._folders):
                self._add_file_or_folder(path, Path.cwd())

    def add_module(self, file: Path) -> None:
        """A Python file, with the whole of any package that it is in, and pytest's settings."""
        top = file
        while (top.parent / "__init__.py").exists():
            top = top.parent
        if top != file and top.parent not in self.import_roots:
            self.import_roots.append(top.parent)
        if top == file or top / "__init__.py" not in self.files:
            self._add_all([file, *(files_below(top) if top != file else ())])
        above = (each for each in file.parents if each.is_relative_to(Path.cwd()))
        self._add_all(folder / name for folder in above for name in _SETTINGS)

    def _add_file_or_folder(self, path: Path, home: Path) -> None:
        """A folder must lie below `home`, lest a word such as "/" or "." should send everything."""
        is_folder = home in path.parents and os.path.isdir(path)  # noqa: PTH112
        self._add_all(files_below(path) if is_folder else [path])

    def _add_all(self, paths: Iterable[Path]) -> None:
        new = [p for p in paths if p not in self.files and is_file(p) and not is_installed(str(p))]
        self.files.update(new)
        for file in new:
            self._bytes += (size := file.stat().st_size)
            if self._bytes > MOST_BYTES:
                raise InputError(
                    f"With {file}, the run's files are above a cluster's limit of 1 GiB."
                )
            if file.suffix.lower() in _CODE and size < _LONGEST_READ:
                self.follow(file.read_text(errors="replace"), file.parent, file.suffix == ".py")

    def follow(self, code: str, home: Path, is_python: bool) -> None:
        """What some code in the folder `home` imports, or names in quotes.

        A word that merely happens to be a folder's name, such as a key "private", sends nothing.
        """
        lines = code.splitlines()
        quoted = {(n, bool(_ABOUT_PATHS.search(x))) for x in lines for n in _QUOTED.findall(x)}
        for name, is_path in quoted:
            parts = Path(name).parts
            if not (Path(name).is_absolute() or any(p[0] == "." and p != ".." for p in parts)):
                for folder in (home, *self._folders):
                    if is_file(path := _whole(folder / name)) or is_path:
                        self._add_file_or_folder(path, folder)
        for name in _imports(code) if is_python else ():
            for folder in (home, *self.import_roots):
                for module in (folder / f"{name}.py", folder / name / "__init__.py"):
                    if module not in self.files and module.is_file():
                        self.add_module(module)


def is_file(path: Path) -> bool:
    """Unlike `Path.is_file`, it takes any text for a name, however long."""
    return os.path.isfile(path)  # noqa: PTH113


def _whole(path: str | Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (links stay links)


def _imports(code: str) -> set[str]:
    names = set()
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(code.removeprefix("\ufeff"))):
            if isinstance(node, ast.Import):
                names |= {each.name for each in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module or "")
    return {top for name in names if not (top := name.partition(".")[0]).startswith("microbench")}
