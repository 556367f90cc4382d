"""Telling when a fork waits for ever on a thread that only its parent has."""

from pathlib import Path

from microbench.result.environment import system_file


def has_threads() -> bool:
    """Whether a fork of this process would lack some of its threads."""
    return len(list(Path("/proc/self/task").glob("*"))) > 1


def blocked_on_lock(pid: int) -> str | None:
    """If all of a process's threads wait for locks, text that changes as soon as one has run."""
    threads = list(Path(f"/proc/{pid}/task").glob("*"))
    waits = [system_file(f"{each}/wchan") or "" for each in threads]
    children = (system_file(f"{each}/children") for each in threads)
    if not (threads and all("futex" in each for each in waits)) or any(children):
        return None
    return str([system_file(f"{each}/schedstat") for each in threads])
