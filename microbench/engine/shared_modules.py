"""Making sure that sides from different checkouts each run their own copy of the project."""

from collections import defaultdict
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Self

from microbench.errors import Incomparable
from microbench.plan.planned import PlannedCase
from microbench.worker.checkout import CHECKOUT

if TYPE_CHECKING:
    from microbench.engine.session import Session

SOURCE_FOLDERS = ("src", "lib", "python", "")
"""Where, below a project's top folder, its packages usually lie."""
PROJECT_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", ".git")
_DEEPEST = 3
"""How far above a benchmark to look for its project, where no file marks that."""


class SharedModuleCheck:
    """Is told what each case imported, and raises if two sides shared a module of the project."""

    def __init__(self, homes: dict[str, set[Path]], definitions: set[Path]) -> None:
        self._homes, self._definitions = homes, definitions
        self._seen: dict[str, dict[str, str]] = defaultdict(dict)

    @classmethod
    def of(cls, session: "Session") -> Self | None:
        """None where all sides come from one place."""
        homes: dict[str, set[Path]] = defaultdict(set)
        definitions: set[Path] = set()
        for job in (job for job in session.jobs if job.side):
            files = [Path(file) for file in job.definitions(session.workspace).entered]
            variables = job.options.env or {}
            entries = [variables.get(CHECKOUT, ""), *variables.get("PYTHONPATH", "").split(":")]
            homes[job.side] |= {Path(entry).resolve() for entry in entries if entry}
            homes[job.side] |= {folder for file in files for folder in _above(file)}
            definitions.update(files)
        return cls(homes, definitions) if any(h != homes["A"] for h in homes.values()) else None

    def __call__(self, plan: PlannedCase, modules: dict[str, str]) -> None:
        side = plan.case.side
        new = {name: file for name, file in modules.items() if name not in self._seen[side]}
        self._seen[side] |= new
        for other in [each for each in self._seen if each != side and "A" in (each, side)]:
            apart = self._homes[side] ^ self._homes[other]
            for name, file in new.items():
                if self._seen[other].get(name) == file and (twin := self._twin(name, file, apart)):
                    first, second = sorted([side, other])
                    raise Incomparable(
                        f"Sides {first} and {second} come from different checkouts, but both "
                        f"imported {file}, and neither {twin}. So they can't be compared. Use "
                        "--base, or start each side with PYTHONPATH=its own packages."
                    )

    def _twin(self, module: str, file: str, homes: set[Path]) -> Path | None:
        """Another copy of a module's file, in a folder that only one side has."""
        path = Path(file).resolve()
        if path in self._definitions:
            return None
        below = Path(*path.parts[-(module.count(".") + 1 + (path.stem == "__init__")) :])
        known = {home for own in self._homes.values() for home in own}
        tails = [Path(folder, below) for folder in SOURCE_FOLDERS]
        tails += [path.relative_to(home) for home in known if path.is_relative_to(home)]
        copies = (home / tail for home in sorted(homes) for tail in tails)
        return next((each for each in copies if each.is_file() and each.resolve() != path), None)


def _above(file: Path) -> list[Path]:
    """The folders from a file's own up to the top of its checkout."""
    inside = list(takewhile(lambda each: not (each / ".git").exists(), file.parents))
    if len(inside) < len(file.parents):
        return list(file.parents[: len(inside) + 1])
    marked = (
        at for at, each in enumerate(inside) if any((each / m).exists() for m in PROJECT_MARKS)
    )
    return inside[: next(marked, _DEEPEST - 1) + 1]
