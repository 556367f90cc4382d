"""Making sure that each side of `ab --base` runs all of the project as its own tree has it."""

import json
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from microbench.engine.trees import Tree
from microbench.errors import Incomparable

BUILD_HINT = 'If the project must be built, say how, as in --build "pip install .".'


class MissingBuildCheck:
    """A project's fallback to plain Python would otherwise hide a missing or a stale build."""

    def __init__(self, old: Tree, new: Tree) -> None:
        self._trees, self._seen = {"A": old, "B": new}, set[tuple[str, str]]()
        self._installed = {
            str(each.locate_file(file))
            for each in old.installed()
            if not json.loads(each.read_text("direct_url.json") or "")
            .get("dir_info", {})
            .get("editable")
            for file in each.files or ()
        }

    def check(self, side: str, modules: dict[str, str]) -> None:
        """Raise if the modules that a side has imported, by name, do not stand for its tree."""
        for name in [name for name in modules if (side, name) not in self._seen]:
            self._seen.add((side, name))
            if fault := self._fault(self._trees[side], name, modules):
                raise Incomparable(f"Side {side} {fault}. {BUILD_HINT}")

    def _fault(self, tree: Tree, name: str, modules: dict[str, str]) -> str | None:
        file, package = modules[name], modules.get(name.partition(".")[0], "")
        if not tree.has(file):
            foreign = tree.has(package) or file in self._installed
            return f"imported {file}, which is not from its own tree" if foreign else None
        if tree.built:
            return None
        counterpart = self._trees["A"].root / Path(file).relative_to(tree.root)
        if _is_compiled(file) and not counterpart.exists():
            return f"imported the compiled {file}, which the base does not have"
        folders = (Path(entry, name) for entry in tree.search_path() if entry.endswith("-packages"))
        installed = (each for folder in folders for each in folder.rglob("*.so") if "." not in name)
        if compiled := next(installed, None):
            return f"imported {name} from source, without its compiled {compiled.name}"
        return None


def _is_compiled(file: str) -> bool:
    return file.endswith(tuple(EXTENSION_SUFFIXES))
