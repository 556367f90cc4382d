"""Plain functions as benchmarks: `microbench run examples/functions.py --size 10,1k`."""

import asyncio


def bench_join(size: int = 100) -> str:
    """Join numbers into one string."""
    return ",".join(map(str, range(size)))


async def bench_gather(size: int = 100) -> None:
    """Start tasks, and wait for them all."""
    await asyncio.gather(*(asyncio.sleep(0) for _ in range(size)))
