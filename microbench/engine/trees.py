"""Copies of a project, and the variables that make a worker import the project from one."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from microbench.engine.shared_modules import PROJECT_MARKS, SOURCE_FOLDERS
from microbench.errors import InputError, MicrobenchError
from microbench.plan.options import Options
from microbench.worker.checkout import BUILT, CHECKOUT, PROJECT
from microbench.worker.sources import is_installed

_SHOWN_OUTPUT = 4000


@dataclass(frozen=True)
class Tree:
    """The user's working tree, or a copy that stands in for it."""

    project: Path
    root: Path
    built: Path | None = None
    """Where its build installs to."""
    python: str | None = None
    """The interpreter that runs it, if not this one."""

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

    def build(self, command: str, name: str) -> "Tree":
        """Run a shell command in it, with an environment of its own for whatever that installs."""
        home = self.root.with_name(f"{self.root.name}-environment")
        built = _new_environment(self.python or sys.executable, home)
        path = f"{home / 'bin'}:{os.environ.get('PATH', os.defpath)}"
        done = subprocess.run(
            command,
            shell=True,
            cwd=self.here,
            env=os.environ | {BUILT: str(built), "VIRTUAL_ENV": str(home), "PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        if done.returncode:
            ending = done.stdout.decode(errors="replace")[-_SHOWN_OUTPUT:].strip()
            raise MicrobenchError(
                f"For {name}, --build exited with status {done.returncode}:\n{ending}"
            )
        return replace(self, built=built)

    def has(self, file: str) -> bool:
        """Whether a file is its own, and not one of an environment that lies inside it."""
        built = self.built is not None and Path(file).is_relative_to(self.built)
        return built or (Path(file).is_relative_to(self.root) and not is_installed(file))

    def search_path(self) -> list[str]:
        """Where its interpreter looks for installed packages."""
        return _ask(self.python, "[*filter(None, sys.path)]") if self.python else sys.path

    def installed(self) -> dict[Distribution, Path]:
        """What pip has installed from the project, editable or not, and from which folder of it."""
        return {
            each: folder.relative_to(self.project)
            for each in distributions(path=self.search_path())
            if (folder := _source_folder(each)) and folder.is_relative_to(self.project)
        }

    def _import_roots(self) -> list[Path]:
        """Those of the top folder, of projects around the working folder, and of installed ones."""
        around = [self.here, *self.here.parents[: len(self.here.parts) - len(self.root.parts)]]
        projects = [each for each in around if any((each / m).exists() for m in PROJECT_MARKS)]
        projects += [self.root / each for each in self.installed().values()]
        folders = dict.fromkeys(each / name for each in projects for name in SOURCE_FOLDERS)
        # A package's own folder on the path would hide Python's modules behind its namesakes.
        return [each for each in folders if each.is_dir() and not (each / "__init__.py").exists()]


@cache
def _ask(python: str | Path, expression: str) -> Any:
    """The value of an expression in another interpreter."""
    code = f"import json, site, sys, sysconfig; print(json.dumps({expression}))"
    try:
        return json.loads(subprocess.check_output([python, "-c", code]).splitlines()[-1])
    except (OSError, subprocess.CalledProcessError) as error:
        raise InputError(f"Can't run {python}: {error}") from None


def _source_folder(package: Distribution) -> Path | None:
    """The local folder that pip installed it from, if any."""
    url = urlparse(json.loads(package.read_text("direct_url.json") or "{}").get("url", ""))
    return Path(unquote(url.path)).resolve() if url.scheme == "file" else None


def _new_environment(python: str, home: Path) -> Path:
    """An empty environment that sees an interpreter's packages. Returns its folder of packages."""
    outer = _ask(python, "[*site.getsitepackages(), site.getusersitepackages()]")
    try:
        subprocess.run(
            [python, "-m", "venv", "--without-pip", home], capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError) as error:
        raise MicrobenchError(f"Can't make an environment to build in: {error}") from None
    packages = Path(_ask(home / "bin" / "python", "sysconfig.get_path('platlib')"))
    (packages / "outer.pth").write_text(f"import site; list(map(site.addsitedir, {outer!a}))\n")
    for name in ("pip", "pip3"):
        (script := home / "bin" / name).write_text('#!/bin/sh\nexec "${0%/*}/python" -m pip "$@"\n')
        script.chmod(0o755)
    return packages
