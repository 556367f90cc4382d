"""Checked program builds. A program is compiled once a run; later workers load its binary."""

import hashlib
import os
import re
import shlex
import warnings
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, cast

import pyopencl as cl

from microbench.extension import CaseFailed
from microbench.opencl.current import opened
from microbench.opencl.limits import check_local_memory
from microbench.opencl.sources import Part, folder_of, hashes, read_source

_OURS = "microbench_part_"
_PART = _OURS + "{}.cl"
_MOST_RECENT = 64
"""Programs that a worker keeps: enough for a sweep of sizes, with memory bounded in a search."""
_recent: dict[Path, cl.Program] = {}


class BuildFailed(CaseFailed):
    """The compiler refused a program."""

    def __init__(self, message: str, appendix_lines: set[int]) -> None:
        super().__init__(message)
        self.appendix_lines = appendix_lines
        """The numbers of the appendix's lines that have errors."""


@dataclass(frozen=True)
class Build:
    """All that decides what a program is."""

    parts: Sequence[Part]
    defines: Mapping[str, object] = field(default_factory=dict)
    include: Sequence[Path] = ()
    options: Sequence[str] = ()
    keep_binary: bool = True
    appendix: str = ""
    """Code of our own that follows the user's."""

    @cached_property
    def line(self) -> str:
        """The files and their build options, as a result records them."""
        flags = [f"-D{name}={_c(value)}" for name, value in self.defines.items()]
        flags += [*(f"-I{folder}" for folder in self.include), *self.options]
        flags += shlex.split(os.environ.get("PYOPENCL_BUILD_OPTIONS", ""))
        return shlex.join([*map(str, self.parts), *flags])

    @cached_property
    def sources(self) -> dict[str, str]:
        """The hashes of the files and their headers."""
        return hashes(self.parts, self.include, self.defines.values())

    @cached_property
    def _pieces(self) -> list[str]:
        """The source, cut just before the first line of each part."""
        # Defines go in the source, where spaces need no quoting. So does the hash, because
        # drivers' caches miss edits to headers.
        defines = {**self.defines, f"MICROBENCH_{_sha(' '.join(self.sources.values()))}": 1}
        texts = ["\n".join(f"#define {name} {_c(value)}" for name, value in defines.items())]
        texts += map(read_source, self.parts)
        return [f'{text}\n\n#line 1 "{_PART.format(at)}"\n' for at, text in enumerate(texts)]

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
        texts = list(map(read_source, self.parts))
        for part, text in zip(self.parts, texts, strict=True):
            if "\0" in text:
                raise CaseFailed(f"{part} is not UTF-8 text. Save it as UTF-8.")
        own = map(folder_of, self.parts)
        folders = (*own, *self.include) if any("include" in text for text in texts) else ()
        links = {_link(folder): folder for folder in folders}
        options = [*(f"-I{link}" for link in links), *self.options]
        program = cl.Program(opened().context, "".join(self._pieces) + self.appendix)
        try:
            with warnings.catch_warnings(action="ignore"):  # Some logs are never empty.
                # pyopencl's cache misses edits to headers, and loses the arguments' names.
                program.build(options, cache_dir=cast(Any, False))
        except cl.Error as error:
            # NVIDIA's compiler refuses what other drivers refuse only at launch.
            if used := re.search(r"too much shared data \((0x\w+) bytes", str(error)):
                check_local_memory(opened().device, int(used[1], 16))
            last = re.escape(_PART.format(len(self.parts)))
            errors = (line for line in self._located(str(error)).splitlines() if "error" in line)
            lines = {
                int(found[1]) for line in errors if (found := re.search(rf"{last}:(\d+)", line))
            }
            raise BuildFailed(self._explain(str(error)), lines) from None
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
        return opened().scratch / _sha(str((key, self.parts, self.appendix)))

    def complaints(self, program: cl.Program) -> list[str]:
        """What the compiler warned of in the user's code, a line each."""
        query: Callable[..., str] = program.get_build_info
        log = self._located(query(opened().device, cl.program_build_info.LOG))
        lines = dict.fromkeys(line.strip() for line in log.splitlines() if "warning:" in line)
        return [line for line in lines if re.search(r":\d+:\d+", line) and _OURS not in line]

    def _explain(self, message: str) -> str:
        log = self._located(
            re.sub(r"(?s)^.*?Build on <[^\n]*>:|\(options: .*", "", message).strip()
        )
        errors = (line for line in log.splitlines() if re.search("error|Invalid", line))
        first = next(errors, str(self.parts[-1]))
        rest = "\n".join(line for line in log.splitlines() if line.strip() and line != first)
        return f"build failed: {first}\n{rest}".strip()

    def _located(self, log: str) -> str:
        """A compiler's log, with the user's own names for files and numbers for lines."""
        starts = list(accumulate(piece.count("\n") for piece in self._pieces))

        def place(found: re.Match[str]) -> str:
            part = max(0, bisect_left(starts, int(found[1])) - 1)
            return f"{_PART.format(part)}:{int(found[1]) - starts[part]}"

        log = re.sub(r"<kernel>:(\d+)", place, log)  # NVIDIA's compiler ignores #line.
        for number, part in enumerate(self.parts):
            log = log.replace(_PART.format(number), str(part))
        for folder in (*map(folder_of, self.parts), *self.include):
            log = log.replace(str(_link(folder)), str(folder))
        return log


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
