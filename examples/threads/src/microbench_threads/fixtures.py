"""The base class that the back end's users subclass, and one such fixture."""

import hashlib
import random

from microbench import param
from microbench.extension import DeviceFixture
from microbench_threads.backend import Tasks


class ThreadFixture(DeviceFixture):
    """`run` calls `self.tasks.submit(function, *arguments)`, and need not wait."""

    runs_on = "threads"
    tasks: Tasks


class HashPieces(ThreadFixture):
    """Hash a block of bytes in pieces, on a pool of threads."""

    size: int = param(2**22, minimum=1, help="Bytes to hash.")
    pieces: int = param(2, minimum=1, variant=True, help="Tasks to split them into.")

    def setup(self) -> None:
        data, step = random.Random(self.seed).randbytes(self.size), -(-self.size // self.pieces)
        self.parts = [data[start : start + step] for start in range(0, self.size, step)]
        self.declare_work(bytes=self.size)

    def run(self) -> None:
        for part in self.parts:
            self.tasks.submit(hashlib.sha256, part)
