"""The process that measures a share. It is apart from Dask's, and stops when its input closes."""

import os
import pickle
import shutil
import signal
import sys
import threading
from dataclasses import dataclass, field
from pathlib import Path

from microbench.engine.cluster.bundle import Bundle, is_whole_path
from microbench.engine.cluster.files import is_file
from microbench.engine.cluster.share import Share, as_the_client_sees
from microbench.engine.run import execute
from microbench.engine.saving import Unfinished
from microbench.engine.workspace import open_workspace
from microbench.errors import MicrobenchError
from microbench.plan.options import Options
from microbench.result.files import decode, encode
from microbench.result.model import Result

ORDER, RESULT, ANSWER, MIRROR = "order", "result.json", "answer", "files"
"""The names in its folder."""


@dataclass(frozen=True)
class Order:
    """What the client asks of a machine."""

    bundle: Bundle
    share: Share
    seed: int
    command: str | None
    """The command line, if there was one, before secrets are hidden."""
    earlier: bytes | None


@dataclass
class Answer:
    """Paths in it are the client's."""

    result: bytes | None = None
    error: MicrobenchError | None = None
    outputs: dict[str, bytes] = field(default_factory=dict)


def _measure(order: Order, folder: Path) -> Answer:
    run, call = order.bundle.unpack(mirror := folder / MIRROR)
    given = {
        n: v
        for n, v in run.options.given().items()
        if n not in ("cluster", "each_machine", "resume")
    }
    run.options = Options.of(given | {"json": folder / RESULT, "seed": order.seed})
    order.share.mirror = str(mirror)
    if order.earlier:
        order.share.earlier = _moved(decode(order.earlier, Result), order.bundle, mirror)
    before = _named_files(order.bundle, mirror)
    answer = Answer()
    try:
        with open_workspace() as workspace:
            workspace.command = order.command
            answer.result = as_the_client_sees(encode(execute(run, call, order.share)), mirror)
    except MicrobenchError as error:
        kind = MicrobenchError if isinstance(error, Unfinished) else type(error)
        answer.error = kind(str(error).replace(str(mirror), ""))
    after = _named_files(order.bundle, mirror).items()
    answer.outputs = {
        text: file.read_bytes()
        for text, (file, stamp) in after
        if before.get(text) != (file, stamp)
    }
    return answer


def _moved(earlier: Result, bundle: Bundle, mirror: Path) -> Result:
    """An earlier try with this one's paths, so that its sources and cases are recognised."""
    for files in (earlier.environment["sources"], *(case.sources for case in earlier.cases)):
        for file in [each for each in files if Path(f"{mirror}{each}").exists()]:
            files[f"{mirror}{file}"] = files.pop(file)
    for case in earlier.cases:
        for name, value in case.params.items():
            if isinstance(value, str) and is_whole_path(value):
                case.params[name] = bundle.moved(value, mirror)
    return earlier


def _named_files(bundle: Bundle, mirror: Path) -> dict[str, tuple[Path, int]]:
    files = {text: Path(f"{mirror}{Path(bundle.folder, text)}") for text in bundle.texts}
    return {text: (f, f.stat().st_mtime_ns) for text, f in files.items() if is_file(f)}


def _stop_when_input_closes() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGINT)


def main() -> None:
    """Carry out the order in the folder that is named, and leave the answer beside it."""
    folder = Path(sys.argv[1])
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A launcher may have ignored it.
    threading.Thread(target=_stop_when_input_closes, daemon=True).start()
    try:
        answer = _measure(pickle.loads((folder / ORDER).read_bytes()), folder)
        (folder / ANSWER).write_bytes(pickle.dumps(answer))
    except KeyboardInterrupt:  # Dask's worker may be gone, and so can't clean up.
        shutil.rmtree(folder, ignore_errors=True)
