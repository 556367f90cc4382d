"""The files and arrays that a kernel job reads."""

import os
import re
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
from microbench.opencl.kernel.spec import KernelSpec, compiler_words
from microbench.opencl.sources import hashes

_BUFFER = re.compile(r"(random|zeros|local):|.*\.npy$")
_IN_PARAMS_OR_HASHED = ("files", "global_size", "local", "defines", "args", "expect", "reference")


def kernel_files(spec: KernelSpec) -> list[str]:
    """The .cl files of a job. A folder stands for those in it, apart from the reference."""
    files: list[Path] = []
    for path in map(Path, spec.files):
        if path.is_dir():
            reference = None if callable(spec.reference) else Path(spec.reference or "").resolve()
            inside = [file for file in sorted(path.glob("*.cl")) if file.resolve() != reference]
            if not inside:
                raise InputError(f"{path} holds no .cl file.")
            files += inside
        elif path.is_file():
            files.append(path)
        else:
            raise InputError(f"{path}: no such file.")
    if not files:
        raise InputError("Give at least one .cl file.")
    return list(dict.fromkeys(map(str, files)))


def buffers_in(args: Mapping[str, Any], workspace: Workspace) -> dict[str, str]:
    """Those of the arguments that are buffers, as text."""

    def is_buffer(value: object) -> bool:
        return (
            bool(_BUFFER.match(value))
            if isinstance(value, str)
            else isinstance(value, np.ndarray | os.PathLike)
        )

    return as_text({name: value for name, value in args.items() if is_buffer(value)}, workspace)


def as_text(given: Mapping[str, Any], workspace: Workspace) -> dict[str, str]:
    """Buffers as the command line gives them: an array from Python goes to a file."""
    texts = {}
    for name, value in given.items():
        if isinstance(value, np.ndarray):
            texts[name] = str(workspace.scratch / f"given-{uuid4().hex}.npy")
            np.save(texts[name], value)
            continue
        if not (isinstance(value, str | os.PathLike) and _BUFFER.match(text := str(value))):
            raise InputError(f"{name}: give a numpy array or a .npy file.")
        if text.endswith(".npy") and not Path(text).is_file():
            raise InputError(f"{name}={text}: no such file.")
        texts[name] = text
    return texts


def record(
    spec: KernelSpec, buffers: Mapping[str, str], defined: Iterable[object], workspace: Workspace
) -> None:
    """Note all that a job depends on, so that a resumed run can tell if it has changed."""
    settings = {
        f.name: getattr(spec, f.name) for f in fields(spec) if f.name not in _IN_PARAMS_OR_HASHED
    }
    files, reference = kernel_files(spec), spec.reference
    if callable(reference):
        settings["reference"] = sha256(cloudpickle.dumps(reference)).hexdigest()
    elif reference is not None:
        files.append((split_file(str(reference)) or [str(reference)])[0])
        if not Path(files[-1]).is_file():
            raise InputError(f"--reference {reference}: no such file.")
    folders, values = [*map(Path, compiler_words(spec)[0])], list(defined)
    for file in files:
        workspace.sources |= hashes(Path(file), folders, values)
    settings["buffers"] = contents = dict(buffers)
    for name, text in buffers.items():
        if text.endswith(".npy"):
            contents[name] = digest(Path(text))
            if Path(text).parent != workspace.scratch:
                workspace.sources[str(Path(text).resolve())] = contents[name]
    workspace.settings.append(settings)
