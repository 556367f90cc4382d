"""What runs in Dask's workers: saying which machine this is, and watching over one share."""

import fcntl
import hashlib
import os
import pickle
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import dask.config
from distributed import Queue, get_worker

import microbench
from microbench.engine.cluster import measuring
from microbench.engine.cluster.share import as_the_client_sees
from microbench.engine.post_mortem import exit_cause, last_lines
from microbench.errors import MicrobenchError
from microbench.result.environment import machine, system_file
from microbench.result.journal import journal_path

NAME_VARIABLE = "MICROBENCH_MACHINE"
_POLL_SECONDS, _STOP_SECONDS = 0.1, 10
_DASKS_HASH_SEED = "6640"
_START = "from microbench.engine.cluster.measuring import main; main()"


def release() -> str:
    """Equal only for copies of microbench that can read each other's pickles."""
    digest = hashlib.sha256()
    for file in sorted(Path(microbench.__file__).parent.rglob("*.py")):
        digest.update(file.read_bytes())
    version = machine()["versions"].get("microbench-cl")
    return "{} ({:.6}) on Python {}.{}".format(version, digest.hexdigest(), *sys.version_info)


def identify(dask_worker: Any) -> dict[str, Any]:
    """The key and the name of this worker's machine, its release of microbench, and its facts.

    Workers that share a running kernel share a machine, even from separate containers. Different
    loopback addresses, or the variable, can only be meant to stand for different machines.
    """
    host = dask_worker.ip if dask_worker.ip.startswith("127.") else ""
    kernel = system_file("/proc/sys/kernel/random/boot_id") or dask_worker.ip
    lasting = f"{system_file('/etc/machine-id')}{platform.node()}{host}"  # Across a reboot.
    given = os.environ.get(NAME_VARIABLE)
    return {
        "key": given or f"{kernel}{host}",
        "name": given or hashlib.sha256(lasting.encode()).hexdigest()[:6],
        "release": release(),
        "facts": machine(),
    }


def measure(order: bytes, machine_key: str, queue_name: str) -> bytes | None:
    """Returns a pickled answer. Meanwhile it sends the journal's lines, and at the end None."""
    worker, queue = get_worker(), Queue(queue_name)
    key = worker.get_current_task()

    def cancelled() -> bool:
        """As it is once the client has asked for that, or has gone."""
        return getattr(worker.state.tasks.get(key), "state", "cancelled") == "cancelled"

    try:
        with (
            _alone_on(machine_key, cancelled),
            tempfile.TemporaryDirectory(prefix="microbench-", ignore_cleanup_errors=True) as made,
        ):
            (folder := Path(made).resolve()).joinpath(measuring.ORDER).write_bytes(order)
            return (
                None
                if cancelled()
                else _watch(folder, lambda data: queue.put([key, data]), cancelled)
            )
    finally:
        with suppress(Exception):
            queue.put([key, None])


@contextmanager
def _alone_on(machine_key: str, cancelled: Callable[[], bool]) -> Iterator[None]:
    """Wait until no other share, of any user's run, is on this machine."""
    lock = f"/tmp/microbench-{hashlib.sha256(machine_key.encode()).hexdigest()[:12]}.lock"
    with suppress(FileExistsError):
        os.close(os.open(lock, os.O_CREAT | os.O_EXCL, 0o444))
    with open(lock, "rb") as file:  # noqa: PTH123
        while not cancelled():
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(_POLL_SECONDS)
        yield


def _watch(
    folder: Path, send: Callable[[bytes], object], cancelled: Callable[[], bool]
) -> bytes | None:
    with ExitStack() as stack:
        printed = stack.enter_context(tempfile.TemporaryFile())
        words = [sys.executable, "-P", "-c", _START, str(folder)]
        process = subprocess.Popen(
            words,
            stdin=subprocess.PIPE,
            stdout=printed,
            stderr=printed,
            env=_variables(),
            process_group=0,
        )
        stack.callback(_stop, process)
        journal: IO[bytes] | None = None
        unsent = b""
        while not cancelled():
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            if process.returncode is not None:
                if (folder / measuring.ANSWER).exists():
                    return (folder / measuring.ANSWER).read_bytes()
                printed.seek(0)
                said = last_lines(printed.read().decode(errors="replace"))
                return pickle.dumps(
                    measuring.Answer(
                        error=MicrobenchError(f"{exit_cause(process.returncode)}. {said}")
                    )
                )
            with suppress(FileNotFoundError):
                journal = journal or stack.enter_context(
                    journal_path(folder / measuring.RESULT).open("rb")
                )
                lines, end, unsent = (unsent + journal.read()).rpartition(b"\n")
                if end:
                    send(as_the_client_sees(lines + end, folder / measuring.MIRROR))
    return None


def _stop(process: "subprocess.Popen[bytes]") -> None:
    try:
        process.communicate(timeout=_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _variables() -> dict[str, str]:
    """This machine's, less what Dask has set: one thread for BLAS, a hash seed and so on."""
    settings = (
        dask.config.get(f"distributed.nanny.{each}", {})
        for each in ("environ", "pre-spawn-environ")
    )
    dasks = {
        ("PYTHONHASHSEED", _DASKS_HASH_SEED),
        *((n, str(v)) for each in settings for n, v in each.items()),
    }
    return {
        n: v for n, v in os.environ.items() if (n, v) not in dasks and not n.startswith("DASK_")
    }
