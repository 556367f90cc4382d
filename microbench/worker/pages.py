"""The memory that a fork shares with its template, and has to copy when it first writes there."""

import ctypes
import re
import resource
import time
from contextlib import suppress
from pathlib import Path

_LARGE_KIB = 24 * 1024
"""Above what importing numpy takes. A smaller template's pages are copied during warm-up."""
_COPY_SECONDS_PER_KIB = 0.5e-6
"""A write to a page that is shared with the template costs about 2 µs."""
_NEGLIGIBLE_KIB, _NEGLIGIBLE_SHARE = 1024, 0.02
_MOST_COPIED_KIB = 2 * 1024**2
_POPULATE_READ, _POPULATE_WRITE = 22, 23
_MAPPING = r"(?m)^(\w+)-(\w+) (\S{4}) (?s:.*?)^Shared_Dirty: +(\d+)"

_large = False
_shared_kib = 0
"""What this fork had yet to copy when last asked. Asking takes milliseconds."""


def weigh(forkable: bool) -> None:
    """In a process that is about to be forked: note whether its forks have much to copy."""
    global _large, _shared_kib
    _large, _shared_kib = forkable and _kibibytes("Anonymous") > _LARGE_KIB, 0


def copy_all() -> None:
    """Take every page fault now that a fork would otherwise take while it is timed."""
    global _shared_kib
    _shared_kib = 0
    with suppress(OSError):
        mappings = re.findall(_MAPPING, Path("/proc/self/smaps").read_text(errors="replace"))
        advise, wanted = ctypes.CDLL(None).madvise, []
        for start, end, access, shared in mappings:
            size = int(end, 16) - int(start, 16)
            if access == "r-xp" or (access == "rw-p" and int(shared)):
                advice = _POPULATE_READ if access == "r-xp" else _POPULATE_WRITE
                wanted.append((int(start, 16), size, advice))
        if sum(size for _, size, _ in wanted) <= 1024 * _MOST_COPIED_KIB:
            for start, size, advice in wanted:
                advise(ctypes.c_void_p(start), ctypes.c_size_t(size), advice)


def copying_so_far() -> tuple[int, float] | None:
    """The kibibytes of page faults, and the time now. None unless the template is large."""
    global _shared_kib
    if not _large:
        return None
    _shared_kib = _shared_kib or _kibibytes("Shared_Dirty")
    return _faulted_kib(), time.perf_counter()


def slowed_by_copying(before: tuple[int, float] | None) -> bool:
    """Whether copying the template's pages has taken a share of the time since `copying_so_far`.

    That happens where the import built a large table that the timed code goes on touching.
    """
    global _shared_kib
    if not before:
        return False
    seconds = time.perf_counter() - before[1]
    allowed = _NEGLIGIBLE_KIB + _NEGLIGIBLE_SHARE * seconds / _COPY_SECONDS_PER_KIB
    if _faulted_kib() - before[0] <= allowed:  # Each copy is a fault, and those are quick to count.
        return False
    earlier, _shared_kib = _shared_kib, _kibibytes("Shared_Dirty")
    return earlier - _shared_kib > allowed


def _faulted_kib() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt * resource.getpagesize() // 1024


def _kibibytes(field: str) -> int:
    try:
        text = Path("/proc/self/smaps_rollup").read_text()
    except OSError:
        return 0
    return sum(map(int, re.findall(rf"^{field}: +(\d+)", text, re.MULTILINE)))
