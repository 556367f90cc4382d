"""The hash by which results, and both ends of the pipe, identify a file's content."""

import hashlib
from pathlib import Path


def digest(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
