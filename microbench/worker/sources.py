"""The user's own Python files: never run from stale bytecode, and hashed as they are imported."""

import hashlib
import importlib.util
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType

from microbench.worker.failures import is_ours
from microbench.worker.protocol import Imports

imported: Imports = {}
"""Each file that this process has run, and that is not installed."""


def watch_imports() -> None:
    """Take over loading such files from now on."""
    usual = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
        file = loader.get_filename(fullname)
        if _is_installed(file):
            return usual(loader, fullname)
        source, modified = Path(file).read_bytes(), Path(file).stat().st_mtime_ns
        imported[str(Path(file).resolve())] = hashlib.sha256(source).hexdigest(), modified
        return usual(loader, fullname) if _is_cached(file) else loader.source_to_code(source, file)

    setattr(SourceFileLoader, "get_code", get_code)  # noqa: B010


def _is_installed(file: str) -> bool:
    libraries = (f"{prefix}/lib" for prefix in (sys.prefix, sys.base_prefix))
    return file.startswith(tuple(libraries)) or "-packages/" in file or is_ours(file)


def _is_cached(file: str) -> bool:
    """Python's own check, of size and whole seconds, misses a quick edit of equal length."""
    with suppress(OSError):
        cached = Path(importlib.util.cache_from_source(file))
        return cached.stat().st_mtime_ns > Path(file).stat().st_ctime_ns
    return False
