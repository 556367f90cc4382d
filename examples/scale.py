"""An OpenCL fixture: microbench run examples/scale.py --size 64Ki,1Mi"""

import numpy as np
import pyopencl as cl

from microbench import param
from microbench.opencl import OpenCLFixture


class Scale(OpenCLFixture):
    """Double a vector in place."""

    size: int = param(2**20, minimum=1, help="Floats in the vector.")

    def setup(self) -> None:
        self.values = np.random.default_rng(self.seed).random(self.size, np.float32)
        self.original, self.vector = self.buffer(self.values), self.buffer(self.values)
        program = self.build("kernels/scale.cl", {"W": 1})
        arguments = self.vector, np.float32(2), np.int32(self.size)
        self.launch = self.launcher(program, "scale", (self.size,), None, *arguments)
        self.declare_work(bytes=2 * self.values.nbytes)

    def reset(self) -> None:
        cl.enqueue_copy(self.queue, self.vector, self.original)

    def run(self) -> cl.Event:
        return self.launch()

    def verify(self) -> None:
        np.testing.assert_array_equal(self.read(self.vector, np.float32), 2 * self.values)
