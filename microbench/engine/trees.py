"""Copies of a project, and the variables that make a worker import the project from one."""

import json
import os
import subprocess
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from urllib.parse import unquote, urlparse

from microbench.engine.own_code import PROJECT_MARKS, SOURCE_FOLDERS
from microbench.engine.post_mortem import last_lines
from microbench.errors import MicrobenchError
from microbench.plan.options import Options
from microbench.worker.checkout import BUILT, CHECKOUT, PROJECT


@dataclass(frozen=True)
class Tree:
    """The user's working tree, or a copy that stands in for it."""

    project: Path
    root: Path
    built: Path | None = None
    """Where its build installs to."""

    @property
    def here(self) -> Path:
        """Its counterpart of the working folder."""
        return self.root / Path.cwd().resolve().relative_to(self.project)

    def options(self, shared: Options) -> Options:
        """The options under which a worker, and any Python that it starts, runs this tree."""
        inherited = (shared.env or {}).get("PYTHONPATH", os.environ.get("PYTHONPATH", ""))
        path = [self.built, *self._import_roots(), *inherited.split(":")]
        variables = {"PYTHONPATH": ":".join(str(entry) for entry in path if entry)}
        if self.root != self.project:
            variables |= {PROJECT: str(self.project), CHECKOUT: str(self.root)}
        return shared.updated({"env": variables | ({BUILT: str(self.built)} if self.built else {})})

    def build(self, command: str, name: str) -> None:
        """Run a shell command in it. A `pip install` then leaves the user's environment alone."""
        variables = os.environ | dict.fromkeys([BUILT, "PIP_TARGET"], str(self.built))
        done = subprocess.run(
            command,
            shell=True,
            cwd=self.here,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        if done.returncode:
            ending = last_lines(done.stdout.decode(errors="replace"))
            raise MicrobenchError(
                f"For {name}, --build exited with status {done.returncode}:\n{ending}"
            )

    def _import_roots(self) -> list[Path]:
        """Those of the top folder, of projects around the working folder, and of installed ones."""
        around = [self.here, *self.here.parents[: len(self.here.parts) - len(self.root.parts)]]
        projects = [each for each in around if any((each / m).exists() for m in PROJECT_MARKS)]
        projects += [self.root / each for each in _installed_from(self.project)]
        folders = dict.fromkeys(each / name for each in projects for name in SOURCE_FOLDERS)
        # A package's own folder on the path would hide Python's modules behind its namesakes.
        return [each for each in folders if each.is_dir() and not (each / "__init__.py").exists()]


def _installed_from(project: Path) -> list[Path]:
    """The folders of a project that pip has installed, editable or not."""
    records = filter(None, (each.read_text("direct_url.json") for each in distributions()))
    urls = (urlparse(json.loads(record).get("url", "")) for record in records)
    paths = (Path(unquote(url.path)).resolve() for url in urls if url.scheme == "file")
    return [path.relative_to(project) for path in paths if path.is_relative_to(project)]
