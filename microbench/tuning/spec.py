"""What a user can say about a kernel job, from the command line, a suite or Python."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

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
