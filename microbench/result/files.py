"""Reading and writing files: results as JSON, and any output atomically."""

import os
import re
import secrets
import shutil
from pathlib import Path, PurePath
from typing import Any, TypeVar

import msgspec
import numpy as np

from microbench.errors import InputError, MicrobenchError
from microbench.result.model import FORMAT, Result

T = TypeVar("T")


class _Header(msgspec.Struct):
    format: int


def encode(value: object) -> bytes:
    """A result, or a part of one, as one line of JSON."""
    try:
        return msgspec.json.encode(value, enc_hook=_to_json)
    except UnicodeEncodeError:  # A file's name that is not UTF-8 reaches Python as such text.
        return msgspec.json.encode(_escaped(msgspec.to_builtins(value, enc_hook=_to_json)))


def _escaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {_escaped(key): _escaped(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_escaped, value))
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def decode(data: bytes, kind: type[T]) -> T:
    """The reverse of `encode`. It checks every type, and runs no code from the data."""
    return msgspec.json.decode(data, type=kind, dec_hook=_from_json)


def _to_json(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return str(value) if isinstance(value, PurePath) else repr(value)


def _from_json(kind: type, value: Any) -> object:
    return np.array(msgspec.convert(value, list[float]), dtype=np.float64)


def read_text(path: str | os.PathLike[str]) -> str:
    """A user's UTF-8 file, with or without a byte-order mark."""
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. If it is text, save it as UTF-8.") from None


def parse(text: str, path: str | os.PathLike[str]) -> Result:
    """The result that a file's text holds."""
    _check_references(result := parse_as(Result, text, path), path)
    return result


def parse_as(kind: type[T], text: str, path: str | os.PathLike[str]) -> T:
    """The part of a result that a Struct names."""
    data, start = text.encode(), re.match(r'\{"format":(\d+),', text)
    try:
        version = int(start[1]) if start else decode(data, _Header).format
        if version > FORMAT:
            raise InputError(
                f"{path} is in format {version}, from a newer microbench; this one reads up to "
                f"format {FORMAT}. Upgrade microbench to open it."
            )
        return decode(data, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is not a microbench result: {error}.") from None
    except (msgspec.DecodeError, RecursionError) as error:
        ours = re.match(r'\s*(\{\s*"format"|$)', text)
        cause = "truncated or damaged" if ours else "not a microbench result"
        raise InputError(f"{path} is {cause}: {error}.") from None


def _check_references(result: Result, path: str | os.PathLike[str]) -> None:
    timed = [index for fit in result.fits for index in fit.cases]
    timed += [index for each in result.rankings for index in each.cases + each.tied]
    sides = [index for each in result.comparisons for index in (each.a, each.b)]
    known = range(len(result.cases))
    if not all(index is None or index in known for index in timed + sides) or not all(
        "p50" in figures for case in result.cases for figures in case.metrics.values()
    ):
        raise InputError(f"{path} is damaged: it refers to cases or figures that it lacks.")


def save(result: Result, path: str | os.PathLike[str]) -> None:
    """Write a result file, whole or not at all."""
    check_writable(path)
    write_output(path, encode(result) + b"\n")


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse, before any work is done, a path that `write_atomically` would fail on."""
    target = Path(path).resolve()
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"Can't write {path}: it is not a plain file.")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"Can't write {path}: it is read-only.")
        trial = _beside(target)
        try:
            trial.write_bytes(b"\n")
        finally:
            trial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror}.") from None


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace a file whole or not at all."""
    target = Path(path).resolve()
    draft = _beside(target)
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_output(path: str | os.PathLike[str], data: bytes) -> None:
    """`write_atomically`, with a failure put in words."""
    try:
        write_atomically(path, data)
    except OSError as error:
        raise MicrobenchError(f"Can't write {path}: {error.strerror}.") from None


def _beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}")
