"""Several kinds of work, to record traces of."""

import asyncio
import json
import re
import tempfile
import zlib
from typing import Literal, get_args

import numpy as np

from microbench import Fixture, param

Kind = Literal["json", "regex", "matmul", "gather", "asyncio", "file", "zlib"]


class Kinds(Fixture):
    """Work that leans on the interpreter, the caches, memory, threads or the system."""

    kind: Kind = param(sweep=get_args(Kind))

    def setup(self) -> None:
        rng = np.random.default_rng(0)
        self.rows = [{f"key{k}": float(v) for k, v in enumerate(r)} for r in rng.random((40, 9))]
        self.text = json.dumps(self.rows)
        self.matrix = rng.random((200, 200))
        if self.kind == "gather":
            self.table, self.places = np.ones(2**22), rng.integers(2**22, size=20_000)
        self.loop = asyncio.new_event_loop()
        self.run = getattr(self, f"_{self.kind}")

    def run(self) -> None:
        """`setup` replaces this with one of the methods below."""

    def _json(self) -> None:
        json.loads(json.dumps(self.rows))

    def _regex(self) -> None:
        re.findall(r'"(\w+)": 0\.(\d+)7\b', self.text)

    def _matmul(self) -> None:
        self.matrix @ self.matrix

    def _gather(self) -> None:
        self.table[self.places].sum()

    def _asyncio(self) -> None:
        self.loop.run_until_complete(asyncio.sleep(0))

    def _file(self) -> None:
        with tempfile.TemporaryFile("w") as file:
            file.write(self.text)

    def _zlib(self) -> None:
        zlib.compress(self.text.encode())
