"""The user's own Python files: never run from stale bytecode, and hashed as they are imported."""

import hashlib
import importlib.util
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from microbench.worker.failures import is_ours
from microbench.worker.protocol import Imports

imported: Imports = {}
"""Each file that this process has run, and that is not installed."""


def watch_imports() -> None:
    """Take over loading such files from now on."""
    usual = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
        file = loader.get_filename(fullname)
        if is_installed(file):
            return usual(loader, fullname)
        source = note_import(Path(file))
        return usual(loader, fullname) if _is_cached(file) else loader.source_to_code(source, file)

    setattr(SourceFileLoader, "get_code", get_code)  # noqa: B010


def note_import(file: Path) -> bytes:
    """Add a file to `imported`. Returns its content."""
    source, modified = file.read_bytes(), file.stat().st_mtime_ns
    imported[str(file.resolve())] = hashlib.sha256(source).hexdigest(), modified
    return source


def modules() -> dict[str, str]:
    """The file of each imported module, but for Python's and microbench's own."""
    files = {
        name: object.__getattribute__(module, "__dict__").get("__file__")  # Wakes no lazy module.
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType) and name.partition(".")[0] not in sys.stdlib_module_names
    }
    return {name: f for name, f in files.items() if isinstance(f, str) and not is_ours(f)}


def is_installed(file: str) -> bool:
    """Whether a file belongs to the Python environment."""
    libraries = (f"{prefix}/lib" for prefix in (sys.prefix, sys.base_prefix))
    return file.startswith(tuple(libraries)) or "-packages/" in file or is_ours(file)


def _is_cached(file: str) -> bool:
    """Python's own check, of size and whole seconds, misses a quick edit of equal length."""
    with suppress(OSError):
        cached = Path(importlib.util.cache_from_source(file))
        return cached.stat().st_mtime_ns > Path(file).stat().st_ctime_ns
    return False
