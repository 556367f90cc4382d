"""What a user can say about a kernel job, from the command line, a suite or Python."""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from microbench.errors import InputError

File: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class KernelSpec:
    """Each field is an option of `microbench kernel`; docs/kernels.md describes them.

    A list sweeps, a tuple is a shape or a vector, and text reads as on the command line.
    """

    files: File | Sequence[File]
    global_size: Any
    local: Any = None
    defines: Mapping[str, Any] = field(default_factory=dict)
    args: Mapping[str, Any] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)
    kernel: str | Sequence[str] = ()
    include: File | Sequence[File] = ()
    build_options: str | Sequence[str] = ()
    zipped: Sequence[Sequence[str]] = ()
    where: str | Sequence[str] = ()
    pad: bool = False
    cold: bool = False
    bytes: str | float | None = None
    operations: str | float | None = None
    verify: bool = True
    expect: Mapping[str, Any] = field(default_factory=dict)
    reference: File | Callable[..., Any] | None = None
    reference_global: Any = None
    outputs: str | Sequence[str] = ()
    job_defines: str | Sequence[str] = ()
    rtol: str | float | None = None
    atol: str | float | None = None
    budget: str | int | None = None
    exhaustive: bool = False


def several(value: File | Sequence[File]) -> list[str]:
    """One path or text, or several, as a list."""
    return [str(each) for each in ([value] if isinstance(value, str | os.PathLike) else value)]


def names(value: str | Sequence[str]) -> list[str]:
    """Names that were given in a list, with commas, or both."""
    return [name.strip() for text in several(value) for name in text.split(",")]


def python_reference(text: str) -> tuple[str, str] | None:
    """The file and the function's name, if any, where a reference reads `file.py:name`."""
    match = re.fullmatch(r"(.*\.py)(?::(\w*))?", text)
    return (str(Path(match[1]).resolve()), match[2] or "") if match else None


def compiler_words(spec: KernelSpec) -> tuple[list[str], list[str]]:
    """The folders of headers, including any -I among the build options, and the other options."""
    try:
        words = iter([word for text in several(spec.build_options) for word in shlex.split(text)])
    except ValueError as error:
        raise InputError(f"--build-option: {error}.") from None
    folders, options = several(spec.include), []
    for word in words:
        if word.startswith("-I"):
            folders.append(word[2:] or next(words, ""))
        else:
            options.append(word)
    for folder in folders:
        if not Path(folder).is_dir():
            raise InputError(f"-I {folder}: no such folder.")
    return [str(Path(folder).resolve()) for folder in folders], options


def shape_text(size: object) -> str:
    """A size as the command line takes it."""
    return "x".join(map(str, size)) if isinstance(size, tuple) else str(size)
