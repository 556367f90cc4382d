"""What a user can say about a kernel job, from the command line, a suite or Python."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from microbench import InputError, Options
from microbench.extension import Value
from microbench.extension.commands import Job, Settings, beside, option, several

File: TypeAlias = str | os.PathLike[str]


def shape_text(size: object) -> str:
    """A size as the command line takes it."""
    return "x".join(map(str, size)) if isinstance(size, tuple) else str(size)


def _names(value: str | Sequence[str]) -> list[str]:
    """Names that were given in a list, with commas, or both."""
    return [name.strip() for text in several(value) for name in text.split(",")]


def _array_beside(value: Any, folder: Path) -> Any:
    return beside(value, folder) if str(value).endswith(".npy") else value


@dataclass(frozen=True, kw_only=True)
class KernelSpec(Settings):
    """Each field is an option of `microbench kernel`; docs/kernels.md describes them.

    A list sweeps, a tuple is a shape or a vector, and text reads as on the command line.
    """

    files: Sequence[str] = option(
        metavar="FILE.cl...", form="arguments", required=True, locate=beside
    )
    global_size: Any = option(
        "As 1e6, n/W or 512x512.", "SIZE", flags=("--global",), key="global", required=True
    )
    local: Any = option("As 64,128 or 16x16, or auto. [default: the driver's]", "SIZES")
    defines: Mapping[str, Any] = option(
        "A define, or a sweep of it.",
        "NAME=VALUES",
        form="pairs",
        flags=("-D", "--define"),
        bare="1",
    )
    args: Mapping[str, Any] = option(
        "A number or a sweep, a vector as (1,2), or a buffer: random:LENGTH, "
        "random:LENGTH:LOW:HIGH, zeros:LENGTH, local:LENGTH or FILE.npy.",
        "NAME=VALUE",
        form="pairs",
        flags=("--arg",),
        locate=_array_beside,
    )
    types: Mapping[str, str] = option(
        "The built-in type of a typedef or argument.", "NAME=TYPE", form="pairs", flags=("--type",)
    )
    kernel: Sequence[str] = option(
        "Which of a file's kernels; several are variants.", "NAMES", form="list", parse=_names
    )
    include: Sequence[str] = option(
        "Another folder of headers.", "DIR", form="list", flags=("-I", "--include"), locate=beside
    )
    build_options: Sequence[str] = option(
        "Passed to the compiler.", "TEXT", form="list", flags=("--build-option",)
    )
    zipped: Sequence[Sequence[str]] = option(
        "Defines or arguments whose values advance together instead of making a grid, as W,n.",
        "NAMES",
        form="list",
        flags=("--zip",),
        parse=lambda sets: [_names(each) for each in ([sets] if isinstance(sets, str) else sets)],
    )
    where: Sequence[str] = option(
        "Keep only cases where it holds, as 'W*local <= 512'.", "EXPR", form="list"
    )
    pad: bool = option("Round the global size up to a multiple of the local.", form="switch")
    cold: bool = option("Evict the device's caches before every launch.", form="switch")
    bytes: str | float | None = option("Bytes that one launch moves, to get a rate.", "EXPR")
    operations: str | float | None = option("Operations in one launch, to get a rate.", "EXPR")
    verify: bool = option("Compare outputs. [default: on]", form="switch", default=True)
    expect: Mapping[str, Any] = option(
        "A buffer's right content after one launch.", "NAME=FILE.npy", form="pairs", locate=beside
    )
    reference: File | Callable[..., Any] | None = option(
        "A .cl or .py file that gives the right outputs.", "FILE", locate=beside
    )
    reference_global: Any = option("The global size of a .cl reference.", "SIZE", spell=shape_text)
    outputs: Sequence[str] = option(
        "Compare only these. [default: all not const]",
        "NAMES",
        form="list",
        flags=("--output",),
        parse=_names,
    )
    job_defines: Sequence[str] = option(
        "Defines that change the job itself.",
        "NAMES",
        form="list",
        flags=("--job-define",),
        parse=_names,
    )
    rtol: str | float | None = option(
        "[default: 1e-4 for float, 1e-9 for double, 0 for integers]", "X"
    )
    atol: str | float | None = option("[default: a tenth of --rtol times a typical output]", "X")
    budget: str | int | None = option("Measure a random sample of this many configurations.", "N")
    exhaustive: bool = option("Drop no configuration early.", form="switch")

    def job(self, options: Options) -> Job:
        from microbench.opencl.kernel.job import KernelJob

        return KernelJob(self, options)

    def title(self) -> str:
        return Path(self.files[0]).stem if self.files else ""

    def rerun_words(self, params: Mapping[str, Value]) -> list[str] | None:
        """The command for one configuration alone, or None where the job holds Python objects."""
        args = {name: params.get(name, given) for name, given in self.args.items()}
        values = (*args.values(), *self.expect.values(), self.reference or "")
        if not all(isinstance(value, str | int | float | os.PathLike) for value in values):
            return None
        point = {
            "files": params["file"],
            "kernel": params.get("kernel"),
            "global_size": params["global"],
            "local": params.get("local"),
            "defines": {name: params[name] for name in self.defines},
            "args": args,
        }
        whole_grid = dict.fromkeys(("zipped", "where", "budget", "exhaustive"))
        device = [f"--device={params['device']}"] if "device" in params else []
        return ["kernel", *self.from_keywords(self.given() | point | whole_grid).words(), *device]


def compiler_words(spec: KernelSpec) -> tuple[list[str], list[str]]:
    """The folders of headers, including any -I among the build options, and the other options."""
    try:
        words = iter([word for text in spec.build_options for word in shlex.split(text)])
    except ValueError as error:
        raise InputError(f"--build-option: {error}.") from None
    folders, options = list(spec.include), []
    for word in words:
        if word.startswith("-I"):
            folders.append(word[2:] or next(words, ""))
        else:
            options.append(word)
    for folder in folders:
        if not Path(folder).is_dir():
            raise InputError(f"-I {folder}: no such folder.")
    return [str(Path(folder).resolve()) for folder in folders], options
