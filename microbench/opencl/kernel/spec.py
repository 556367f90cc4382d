"""What a user can say about a kernel job, from the command line, a suite or Python."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from microbench import InputError, Options
from microbench.extension import Value, unknown
from microbench.extension.commands import Job, Settings, beside, option, option_of, several
from microbench.opencl.kernel.expressions import split_list
from microbench.opencl.kernel.files import DataFile

File: TypeAlias = str | os.PathLike[str]
_PEAKS = ("fp32", "fp64", "int32")
_OF_THE_SEARCH = ("budget", "search")


def shape_text(size: object) -> str:
    """A size as the command line takes it."""
    return "x".join(map(str, size)) if isinstance(size, tuple) else str(size)


def _names(value: str | Sequence[str]) -> list[str]:
    """Names that were given in a list, with commas, or both."""
    return [name.strip() for text in several(value) for name in text.split(",")]


def _calls(value: str | Sequence[str]) -> list[str]:
    return [call for text in several(value) for call in split_list(text)]


def is_code(text: str) -> bool:
    """Whether some text is OpenCL C, and not the name of a file."""
    return ("\n" in text or ("{" in text and "(" in text)) and not os.path.exists(text)  # noqa: PTH110


def _source_beside(value: Any, folder: Path) -> Any:
    return value if is_code(str(value)) else beside(value, folder)


def _data_beside(value: Any, folder: Path) -> Any:
    return str(file) if isinstance(value, str) and (file := DataFile.of(value, folder)) else value


def _peak(name: str) -> str:
    if name not in _PEAKS:
        raise unknown("peak", name, _PEAKS)
    return name


@dataclass(frozen=True, kw_only=True)
class KernelSpec(Settings):
    """Each field is an option of `microbench kernel`; docs/kernels.md describes them.

    A list sweeps, a tuple is a shape or a vector, and text reads as on the command line.
    """

    files: Sequence[str] = option(
        metavar="FILE.cl...", form="arguments", required=True, locate=_source_beside
    )
    join: bool = option("The files are parts of one program, in order.", form="switch")
    global_size: Any = option("As 1e6, n/W or 512x512.", "SIZE", flags=("--global",), key="global")
    local: Any = option("As 64,128 or 16x16, or auto. [default: the driver's]", "SIZES")
    defines: Mapping[str, Any] = option(
        "A define, or a sweep of it.",
        "NAME=VALUES",
        form="pairs",
        flags=("-D", "--define"),
        bare="1",
    )
    args: Mapping[str, Any] = option(
        "A number or a sweep; a vector or struct as (1,2) or (a=1,b=2); sampler; or data: "
        "random:LENGTH, random:LENGTH:LOW:HIGH, zeros:LENGTH, full:LENGTH:VALUE, local:LENGTH, "
        "or a .npy, .npz, raw or picture file.",
        "NAME=VALUE",
        form="pairs",
        flags=("--arg",),
        locate=_data_beside,
    )
    cast: Sequence[str] = option(
        "Data that may lose precision in taking the kernel's type.",
        "NAMES",
        form="list",
        parse=_names,
    )
    types: Mapping[str, str] = option(
        "What a void pointer or an image holds.", "NAME=TYPE", form="pairs", flags=("--type",)
    )
    kernel: Sequence[str] = option(
        "Which kernel; several are variants. a+b is a pipeline, and 'b(x=y, global=64)' "
        "gives b another argument and a size of its own.",
        "NAMES",
        form="list",
        parse=_calls,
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
    cold: bool = option_of(Options, "cold")
    bytes: str | float | None = option("Bytes that one launch moves, to get a rate.", "EXPR")
    operations: str | float | None = option("Operations in one launch, to get a rate.", "EXPR")
    peak: str = option(
        "For --ceilings, the kind of those: fp32, fp64 or int32. [default: fp32]",
        "KIND",
        parse=_peak,
        default="fp32",
    )
    verify: bool = option("Compare outputs. [default: on]", form="switch", default=True)
    expect: Mapping[str, Any] = option(
        "A buffer's right content after one launch.", "NAME=FILE.npy", form="pairs", locate=beside
    )
    reference: File | Callable[..., Any] | None = option(
        "A .cl or .py file that gives the right outputs.", "FILE", locate=_source_beside
    )
    reference_kernel: str | None = option(
        "The kernel that gives the right outputs, written as for --kernel.", "NAME"
    )
    reference_global: Any = option("The global size of a .cl reference.", "SIZE", spell=shape_text)
    check: File | Callable[..., Any] | None = option(
        "A function that judges the outputs, and can name the defines.", "FILE.py", locate=beside
    )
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
    budget: str | int | None = option_of(Options, "budget")
    search: str = option_of(Options, "search")
    exhaustive: bool = option("Drop no configuration early.", form="switch")

    def job(self, options: Options) -> Job:
        from microbench.opencl.kernel import t1
        from microbench.opencl.kernel.job import KernelJob

        spec = self
        if len(self.files) == 1 and self.files[0].lower().endswith(".json"):
            spec = t1.spec_of(self)
        own = {name: value for name, value in spec.given().items() if name in _OF_THE_SEARCH}
        return KernelJob(spec, Options(**own).updated(options))

    def title(self) -> str:
        return "".join(Path(file).stem for file in self.files[:1] if not is_code(file))

    def rerun_words(self, params: Mapping[str, Value]) -> list[str] | None:
        """The command for one configuration alone, or None where the job holds Python objects."""
        args = {name: params.get(name, given) for name, given in self.args.items()}
        values = (*args.values(), *self.expect.values(), self.reference or "", self.check or "")
        plain = all(isinstance(value, str | int | float | os.PathLike) for value in values)
        if not plain or any(map(is_code, (*self.files, str(self.reference)))):
            return None
        point = {
            "files": self.files if self.join else params["file"],
            "kernel": params.get("kernel"),
            "global_size": params.get("global"),
            "local": params.get("local"),
            "defines": {name: params[name] for name in self.defines},
            "args": args,
        }
        whole_grid = dict.fromkeys(("zipped", "where", "exhaustive", *_OF_THE_SEARCH))
        device = [f"--device={params['device']}"] if "device" in params else []
        return ["kernel", *self.from_keywords(self.given() | point | whole_grid).words(), *device]


class CompilerWords(NamedTuple):
    """A job's options for the compiler. Drivers would split a folder or a define at its spaces."""

    folders: tuple[str, ...]
    defines: dict[str, Value]
    others: tuple[str, ...]


def compiler_words(spec: KernelSpec) -> CompilerWords:
    """From --include and --build-option."""
    try:
        words = iter([word for text in spec.build_options for word in shlex.split(text)])
    except ValueError as error:
        raise InputError(f"--build-option: {error}.") from None
    folders, defines, others = list(spec.include), dict[str, Value](), []
    for word in words:
        if word.startswith("-I"):
            folders.append(word[2:] or next(words, ""))
        elif word.startswith("-D"):
            name, sign, value = (word[2:] or next(words, "")).partition("=")
            defines[name] = value if sign else 1
        else:
            others.append(word)
    for folder in folders:
        if not Path(folder).is_dir():
            raise InputError(f"-I {folder}: no such folder.")
    for name in defines.keys() & spec.defines.keys():
        raise InputError(f"{name} is defined both by -D and by --build-option.")
    return CompilerWords(
        tuple(str(Path(each).resolve()) for each in folders), defines, tuple(others)
    )
