"""Checked program builds. A program is compiled once a run; later workers load its binary."""

import hashlib
import os
import re
import shlex
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import pyopencl as cl

from microbench.extension import CaseFailed
from microbench.opencl.current import opened
from microbench.opencl.limits import check_local_memory
from microbench.opencl.sources import hashes, read_source

_MAIN = "microbench_main.cl"
_MOST_RECENT = 64
"""Programs that a worker keeps: enough for a sweep of sizes, with memory bounded in a search."""
_recent: dict[Path, cl.Program] = {}


@dataclass(frozen=True)
class Build:
    """All that decides what a program is."""

    file: Path
    defines: Mapping[str, object] = field(default_factory=dict)
    include: Sequence[Path] = ()
    options: Sequence[str] = ()
    keep_binary: bool = True

    @cached_property
    def line(self) -> str:
        """The file and its build options, as a result records them."""
        flags = [f"-D{name}={_c(value)}" for name, value in self.defines.items()]
        flags += [*(f"-I{folder}" for folder in self.include), *self.options]
        flags += shlex.split(os.environ.get("PYOPENCL_BUILD_OPTIONS", ""))
        return shlex.join([str(self.file), *flags])

    @cached_property
    def sources(self) -> dict[str, str]:
        """The hashes of the file and its headers."""
        return hashes(self.file, self.include, self.defines.values())

    def load(self) -> cl.Program:
        """The program: this worker's recent one, else from this run's binary, else compiled."""
        key = self._binary()
        _recent[key] = _recent.pop(key) if key in _recent else self._load()
        if len(_recent) > _MOST_RECENT:
            del _recent[next(iter(_recent))]
        return _recent[key]

    def _load(self) -> cl.Program:
        with suppress(OSError, cl.Error), warnings.catch_warnings(action="ignore"):
            binary = self._binary().read_bytes()
            program = cl.Program(opened().context, [opened().device], [binary])
            program.build(self.options)
            return program
        return self.compile()

    def compile(self) -> cl.Program:
        """Build from source, and keep the binary for the workers that follow."""
        source = read_source(self.file)
        if "\0" in source:
            raise CaseFailed(f"{self.file} is not UTF-8 text. Save it as UTF-8.")
        # Defines go in the source, where spaces need no quoting. So does the hash, because
        # drivers' caches miss edits to headers.
        defines = {**self.defines, f"MICROBENCH_{_sha(' '.join(self.sources.values()))}": 1}
        prelude = "".join(f"#define {name} {_c(value)}\n" for name, value in defines.items())
        folders = (self.file.parent, *self.include) if "include" in source else ()
        links = {_link(folder): folder for folder in folders}
        options = [*(f"-I{link}" for link in links), *self.options]
        program = cl.Program(opened().context, f'{prelude}#line 1 "{_MAIN}"\n{source}')
        try:
            with warnings.catch_warnings(action="ignore"):  # Some logs are never empty.
                # pyopencl's cache misses edits to headers, and loses the arguments' names.
                program.build(options, cache_dir=cast(Any, False))
        except cl.Error as error:
            # NVIDIA's compiler refuses what other drivers refuse only at launch.
            if used := re.search(r"too much shared data \((0x\w+) bytes", str(error)):
                check_local_memory(opened().device, int(used[1], 16))
            raise CaseFailed(self._explain(str(error), links, len(defines) + 1)) from None
        if self.keep_binary:
            self._keep(program)
        return program

    def _keep(self, program: cl.Program) -> None:
        with suppress(OSError, cl.Error):  # Without it, later workers compile for themselves.
            draft = self._binary().with_suffix(f".{os.getpid()}")
            draft.write_bytes(program.binaries[0])
            draft.replace(self._binary())

    def _binary(self) -> Path:
        # Variables can steer a compiler, and the sides of a comparison may differ in them.
        key = opened().info.title, self.line, self.sources, sorted(os.environ.items())
        return opened().scratch / _sha(str(key))

    def _explain(self, message: str, links: dict[Path, Path], prelude_lines: int) -> str:
        log = re.sub(r"(?s)^.*?Build on <[^\n]*>:|\(options: .*", "", message).strip()
        # NVIDIA's compiler ignores #line.
        log = re.sub(r"<kernel>:(\d+)", lambda at: f"{_MAIN}:{int(at[1]) - prelude_lines}", log)
        log = log.replace(_MAIN, str(self.file))
        for link, folder in links.items():
            log = log.replace(str(link), str(folder))
        first = next(
            (line for line in log.splitlines() if re.search("error|Invalid", line)), str(self.file)
        )
        rest = "\n".join(line for line in log.splitlines() if line.strip() and line != first)
        return f"build failed: {first}\n{rest}".strip()


def _link(folder: Path) -> Path:
    """A name for a folder without spaces or accents, which some drivers can't take in -I."""
    if re.fullmatch(r"[\w/.-]+", str(folder.resolve()), re.ASCII):
        return folder.resolve()  # A name that is the same in every run lets drivers' caches work.
    link = opened().scratch / f"include-{_sha(str(folder.resolve()))[:16]}"
    with suppress(FileExistsError):
        link.symlink_to(folder.resolve())
    return link


def _c(value: object) -> object:
    return int(value) if isinstance(value, bool) else value


def _sha(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
