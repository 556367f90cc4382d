"""Five kinds of PyTorch work that timers get wrong in different ways."""

import torch

small = torch.rand(1024, device="cuda")
a256, a4096, a8192 = (
    torch.randn(n, n, device="cuda", dtype=torch.bfloat16) for n in (256, 4096, 8192)
)
side = torch.cuda.Stream()


def bench_add() -> None:
    torch.add(small, small)


def bench_small_product() -> None:
    torch.mm(a256, a256)


def bench_twenty_kernels() -> None:
    for _ in range(20):
        torch.add(small, small)


def bench_side_stream() -> None:
    with torch.cuda.stream(side):
        torch.mm(a4096, a4096)


def bench_large_product() -> None:
    torch.mm(a8192, a8192)
