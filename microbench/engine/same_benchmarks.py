"""Giving a git revision the working tree's benchmarks, and none of its other code."""

import filecmp
import os
import re
from collections.abc import Iterable
from pathlib import Path

from microbench.engine import git
from microbench.engine.job import Definitions
from microbench.engine.trees import Tree

_BENCHMARK_WORDS = re.compile(r"(^|[_-]|micro|conf)(bench(mark|e)?|perf(ormance)?|test)s?($|[_-])")


def changed(definitions: Definitions, suites: Iterable[str], old: Tree, new: Tree) -> list[Path]:
    """The files that only say what to measure, and that the revision has in another version.

    A file whose name and folder say nothing of benchmarks may be what is measured. So is one that
    imports no other code of the project.
    """
    entered = _within(new, definitions.entered)
    only_calls = bool(set(_within(new, definitions.imported)) - set(entered))
    names = [name for name in entered if only_calls and _is_benchmark(name)]
    return [
        name
        for name in (*_within(new, suites), *names)
        if (old.root / name).is_file()
        and not filecmp.cmp(old.root / name, new.root / name, shallow=False)
    ]


def add_new(definitions: Definitions, old: Tree, new: Tree) -> list[Path]:
    """Copy what the revision lacks: benchmarks, their neighbours, and generated modules."""
    names = set(entered := _within(new, definitions.entered))
    folders = {each.parent for each in entered if _BENCHMARK_WORDS.search(each.parent.name)}
    ignored = _within(new, definitions.imported) if new.root == new.project else ()
    for paths, which in ((folders, ("--cached", "--others")), (ignored, ("--others", "--ignored"))):
        listed = git.files_of(new.root, *which, "--exclude-standard", "--", *paths) if paths else ()
        names.update(map(Path, listed))
    missing = sorted(name for name in names if not os.path.lexists(old.root / name))
    for name in missing:
        git.copy_file(new.root / name, old.root / name)
    return missing


def link_inputs(words: Iterable[str], tree: Tree) -> list[Path]:
    """Let a copy reach the files that a command names and that git does not have, such as data.

    Returns those that it linked. A compiled program is left out: it belongs to one revision.
    """
    linked = []
    texts = {text for word in words for text in re.split(r"[=,:]", word) if text}
    for name in _within(Tree(tree.project, tree.project), filter(os.path.exists, texts)):
        source, link = tree.project / name, tree.root / name
        if source.is_file() and source.suffix in (".py", ".toml") and not link.exists():
            git.copy_file(source, link)  # A link would lead its imports back to the original.
        elif not (os.path.lexists(link) or any(source.glob("**/*.py")) or _is_program(source)):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(source)
            linked.append(name)
    return linked


def _is_program(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _is_benchmark(name: Path) -> bool:
    return any(map(_BENCHMARK_WORDS.search, (name.stem, name.parent.name)))


def _within(tree: Tree, files: Iterable[str]) -> list[Path]:
    paths = (Path(os.path.abspath(file)) for file in files)  # noqa: PTH100 (links stay links)
    return sorted({path.relative_to(tree.root) for path in paths if path.is_relative_to(tree.root)})
