"""A CuPy kernel that spins for a known time."""

from pathlib import Path

import cupy

kernel = cupy.RawKernel(Path(__file__).with_name("spin.cu").read_text(), "spin")
streams = cupy.cuda.Stream.null, cupy.cuda.Stream(non_blocking=True)


def bench_spin(nanoseconds: int = 100_000, side: bool = False) -> None:
    kernel((1,), (1,), (nanoseconds,), stream=streams[side])
