"""Tune a Triton kernel's block size: `microbench run examples/triton_add.py --budget 12`."""

import torch
import triton
import triton.language as tl

from microbench import param
from microbench.cuda import CUDAFixture


@triton.jit
def add(x, y, out, size, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    inside = at < size
    tl.store(out + at, tl.load(x + at, inside) + tl.load(y + at, inside), inside)


class Add(CUDAFixture):
    """Add two vectors. Triton compiles each variant at its first call, which is warm-up."""

    size: int = 2**24
    block: int = param(sweep=[2**power for power in range(6, 14)], variant=True)
    warps: int = param(sweep=[1, 2, 4, 8, 16], variant=True)

    ranked_on = "device"
    shares_process = True

    def setup(self) -> None:
        self.x, self.y, self.out = torch.rand(3, self.size, device="cuda")
        self.declare_work(bytes=3 * self.out.nbytes)

    def run(self) -> None:
        grid = (triton.cdiv(self.size, self.block),)
        add[grid](self.x, self.y, self.out, self.size, self.block, num_warps=self.warps)

    def verify(self) -> bool:
        return torch.equal(self.out, self.x + self.y)
