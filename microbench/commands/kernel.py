"""The options of a kernel job."""

from typing import Any

import click

from microbench.commands.options import Values
from microbench.errors import InputError
from microbench.plan.options import OPTION_NAMES
from microbench.tuning.spec import KernelSpec


def _one(*names: str, **settings: Any) -> click.Option:
    return click.Option(names, **settings)


def _each(*names: str, **settings: Any) -> click.Option:
    return click.Option(names, multiple=True, **settings)


def kernel_options() -> list[click.Parameter]:
    """The files and options that describe the job."""
    return [
        click.Argument(["files"], nargs=-1, required=True, metavar="FILE.cl..."),
        _one(
            "--global", "global_size", required=True, metavar="SIZE", help="As 1e6, n/W or 512x512."
        ),
        _one(
            "--local", metavar="SIZES", help="As 64,128 or 16x16, or auto. [default: the driver's]"
        ),
        _each(
            "-D", "--define", "defines", metavar="NAME=VALUES", help="A define, or a sweep of it."
        ),
        _each(
            "--arg",
            "args",
            metavar="NAME=VALUE",
            help="A number or a sweep, a vector as (1,2), or a buffer: random:LENGTH, "
            "random:LENGTH:LOW:HIGH, zeros:LENGTH, local:LENGTH or FILE.npy.",
        ),
        _each(
            "--type",
            "types",
            metavar="NAME=TYPE",
            help="The built-in type of a typedef or argument.",
        ),
        _each("--kernel", metavar="NAMES", help="Which of a file's kernels; several are variants."),
        _each("-I", "--include", metavar="DIR", help="Another folder of headers."),
        _each("--build-option", "build_options", metavar="TEXT", help="Passed to the compiler."),
        _each(
            "--where", metavar="EXPR", help="Keep only cases where it holds, as 'W*local <= 512'."
        ),
        _one("--pad", is_flag=True, help="Round the global size up to a multiple of the local."),
        _one("--cold", is_flag=True, help="Evict the device's caches before every launch."),
        _one("--bytes", metavar="EXPR", help="Bytes that one launch moves, to get a rate."),
        _one("--operations", metavar="EXPR", help="Operations in one launch, to get a rate."),
        _each(
            "--expect", metavar="NAME=FILE.npy", help="A buffer's right content after one launch."
        ),
        _one("--reference", metavar="FILE", help="A .cl or .py file that gives the right outputs."),
        _one("--reference-global", metavar="SIZE", help="The global size of a .cl reference."),
        _each(
            "--output",
            "outputs",
            metavar="NAMES",
            help="Compare only these. [default: all not const]",
        ),
        _each(
            "--job-define",
            "job_defines",
            metavar="NAMES",
            help="Defines that change the job itself.",
        ),
        _one(
            "--rtol", metavar="X", help="[default: 1e-4 for float, 1e-9 for double, 0 for integers]"
        ),
        _one("--atol", metavar="X", help="[default: a tenth of --rtol times a typical output]"),
        _one("--verify/--no-verify", default=True, help="Compare outputs. [default: on]"),
        _one("--budget", metavar="N", help="Measure a random sample of this many configurations."),
        _one("--exhaustive", is_flag=True, help="Drop no configuration early."),
    ]


def spec_in(values: Values) -> KernelSpec:
    """The kernel job that a command line's values describe."""
    own = {n: value for n, value in values.items() if n not in OPTION_NAMES and n[0] != "_"}
    own["defines"] = [text if "=" in text else f"{text}=1" for text in own["defines"]]
    for key, option in {
        "defines": "-D",
        "args": "--arg",
        "types": "--type",
        "expect": "--expect",
    }.items():
        own[key] = _pairs(option, own[key])
    return KernelSpec(**own)


def _pairs(option: str, texts: list[str]) -> dict[str, str]:
    pairs = {}
    for text in texts:
        name, sign, value = text.partition("=")
        if not (name and sign):
            raise InputError(f"Write {option} {text} as {option} NAME=VALUE.")
        if name in pairs:
            raise InputError(f"{option} {name} is given twice. To sweep it, use commas.")
        pairs[name] = value
    return pairs
