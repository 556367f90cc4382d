"""The folder that the workers of a run share."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from microbench.errors import RunSpoiled

_LEAST_FREE_BYTES = 2**20
"""With less than this left, a compiler or a saved array has most likely just run out of room."""


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that is removed even if this process is killed."""
    folder = Path(tempfile.mkdtemp(prefix="microbench-"))
    # The shell waits for a line, or for its input to close.
    cleaner = subprocess.Popen(
        ["/bin/sh", "-c", "trap '' HUP INT TERM; read _; rm -rf -- \"$0\"", folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    )
    try:
        yield folder
    finally:
        cleaner.communicate(b"\n")


def check_room(scratch: Path) -> None:
    """Raise if the folder is full. Called before a failure is laid on anything else."""
    if shutil.disk_usage(scratch).free < _LEAST_FREE_BYTES:
        raise RunSpoiled(
            f"The temporary folder {scratch.parent} is full. Free some room, or set TMPDIR."
        )
