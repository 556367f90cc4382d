"""The sources and data that a kernel job reads."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import cloudpickle
import numpy as np

from microbench import InputError
from microbench.extension import digest
from microbench.extension.commands import Workspace, split_file
from microbench.opencl.kernel.files import GENERATED, GIVEN, DataFile
from microbench.opencl.kernel.launch import Function
from microbench.opencl.kernel.spec import KernelSpec, compiler_words, is_code
from microbench.opencl.sources import Part, Text, hashes, read_source

_IN_PARAMS_OR_HASHED = ("files", "args", "expect", "reference", "check")


def programs(spec: KernelSpec) -> dict[str, tuple[Part, ...]]:
    """The parts of each of a job's programs, by the name that its cases show.

    A folder stands for the .cl files in it, apart from the reference.
    """
    found: dict[str, Part] = {}
    for number, given in enumerate(spec.files, start=1):
        if is_code(given):
            name = "source" + f"-{number}" * (len(spec.files) > 1)
            found[name] = Text(name, given)
        elif os.path.isdir(given):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
            reference = (
                part_of(spec.reference, "reference")
                if isinstance(spec.reference, str | os.PathLike)
                else None
            )
            inside = [
                file for file in sorted(Path(given).glob("*.cl")) if file.absolute() != reference
            ]
            if not inside:
                raise InputError(f"{given} holds no .cl file.")
            found |= {str(file): file.absolute() for file in inside}
        elif os.path.isfile(given):  # noqa: PTH113
            found[str(Path(given))] = Path(given).absolute()
        else:
            raise InputError(f"{given}: no such file.")
    if not found:
        raise InputError("Give at least one .cl file.")
    if spec.join:
        with_kernels = [name for name, part in found.items() if "kernel void" in read_source(part)]
        return {(with_kernels or list(found))[-1]: tuple(found.values())}
    return {name: (part,) for name, part in found.items()}


def part_of(given: object, name: str) -> Part:
    """A file, or code under this name."""
    return Text(name, str(given)) if is_code(str(given)) else Path(str(given)).absolute()


def function_of(given: object) -> Function | None:
    """A Python function as a worker can find it, if that is what was given."""
    if callable(given):
        return bytes(cloudpickle.dumps(given))
    if given is not None and not is_code(str(given)) and (named := split_file(str(given))):
        return str(Path(named[0]).resolve()), named[1]
    return None


def buffers_in(args: Mapping[str, Any], workspace: Workspace) -> dict[str, str]:
    """Those of the arguments that are no numbers to sweep, as text."""

    def is_data(value: object) -> bool:
        if isinstance(value, str):
            return bool(GENERATED.match(value) or DataFile.of(value))
        return isinstance(value, np.ndarray | np.void | os.PathLike)

    return as_text({name: value for name, value in args.items() if is_data(value)}, workspace)


def as_text(given: Mapping[str, Any], workspace: Workspace) -> dict[str, str]:
    """Data as the command line gives it: an array from Python goes to a file."""
    texts = {}
    for name, value in given.items():
        if isinstance(value, np.ndarray | np.void):
            if value.dtype.hasobject or hasattr(value, "mask"):
                raise InputError(f"The array for {name} must hold only numbers, with no mask.")
            texts[name] = str(workspace.scratch / f"{GIVEN}{uuid4().hex}.npy")
            np.save(texts[name], value)
            continue
        if not isinstance(value, str | os.PathLike):
            raise InputError(f"{name}: give a numpy array or a file.")
        texts[name] = text = value if isinstance(value, str) else str(Path(value).absolute())
        if not GENERATED.match(text) and not ((file := DataFile.of(text)) and file.path.is_file()):
            raise InputError(f"{name}={text}: no such file.")
    return texts


def record(
    spec: KernelSpec, buffers: Mapping[str, str], defined: Iterable[object], workspace: Workspace
) -> None:
    """Note all that a job depends on, so that a resumed run can tell if it has changed."""
    names = (each.name for each in fields(spec) if each.name not in _IN_PARAMS_OR_HASHED)
    settings = {
        name: getattr(spec, name)
        for name in names
        if name not in ("global_size", "local", "defines")
    }
    sources = list(programs(spec).values())
    for name, given in (("reference", spec.reference), ("check", spec.check)):
        function = function_of(given)
        if isinstance(function, bytes):
            settings[name] = sha256(function).hexdigest()
        elif given is not None:
            sources.append((part := Path(function[0]) if function else part_of(given, name),))
            settings[name] = function and function[1]
            if isinstance(part, Path) and not part.is_file():
                raise InputError(f"--{name} {given}: no such file.")
    folders, values = [*map(Path, compiler_words(spec).folders)], list(defined)
    for parts in sources:
        workspace.sources |= hashes(parts, folders, values)
    texts = (part.code for parts in sources for part in parts if isinstance(part, Text))
    settings["code"] = [sha256(text.encode(errors="replace")).hexdigest() for text in texts]
    settings["buffers"] = contents = dict(buffers)
    for name, text in buffers.items():
        if file := DataFile.of(text):
            contents[name] = (found := digest(file.path)) + file.detail
            if file.path.parent != workspace.scratch:
                workspace.sources[str(file.path.resolve())] = found
    workspace.settings.append(settings)
