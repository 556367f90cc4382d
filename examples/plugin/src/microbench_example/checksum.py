"""A fixture that an entry point registers as `microbench checksum`."""

import hashlib
import random
from typing import Literal

from microbench import Fixture, param


class Checksum(Fixture):
    """Hash a block of random bytes."""

    size: int = param(65_536, minimum=1, help="Bytes to hash.")
    algorithm: Literal["sha256", "blake2s"] = param(sweep=("sha256", "blake2s"), variant=True)

    def setup(self) -> None:
        self.data = random.Random(self.seed).randbytes(self.size)
        self.hash = getattr(hashlib, self.algorithm)
        self.declare_work(bytes=self.size)

    def run(self) -> None:
        self.digest = self.hash(self.data).digest()

    def verify(self) -> None:
        assert len(self.digest) == 32
