"""Making a worker import a project from one checkout of it, however the project is installed."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from pathlib import Path
from typing import Any

from microbench.worker.sources import is_installed

PROJECT, CHECKOUT, BUILT = "MICROBENCH_PROJECT", "MICROBENCH_CHECKOUT", "MICROBENCH_BUILT"
"""Variables: the user's working tree, the copy to use in its place, and what was built from it."""


def enter() -> None:
    """Where the variables ask for it, move to the copy, and import from there."""
    if checkout := os.environ.pop(CHECKOUT, None):
        finder = _Redirect(Path(os.environ.pop(PROJECT)), Path(checkout), os.environ.get(BUILT))
        os.chdir(finder.moved(Path.cwd()))
        sys.path[:] = [str(finder.moved(entry)) for entry in sys.path]
        sys.meta_path.insert(0, finder)


@dataclass
class _Redirect:
    """An editable install may find modules by a table of its own, and not through `sys.path`."""

    project: Path
    checkout: Path
    built: str | None

    def moved(self, path: str | Path) -> Path:
        real = Path(path).resolve()
        own = real.is_relative_to(self.project) and not real.is_relative_to(self.checkout.parent)
        if own and not is_installed(f"{real}/"):
            return self.checkout / real.relative_to(self.project)
        return Path(path)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: Any = None
    ) -> ModuleSpec | None:
        if name in sys.stdlib_module_names:
            return None
        if self.built and not path:
            built = PathFinder.find_spec(name, [self.built])
            if built and built.origin:
                return built
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        if not (spec and spec.has_location and spec.origin):
            return spec
        if (file := self.moved(spec.origin)) == Path(spec.origin):
            return spec
        if not file.exists():
            raise ModuleNotFoundError(f"No module named {name!r} in this revision", name=name)
        return spec_from_file_location(name, file)
