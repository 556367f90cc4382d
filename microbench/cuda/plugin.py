"""What CUDA adds to microbench. Every command imports this, so it only names things."""

from microbench import hookimpl


@hookimpl
def microbench_backends() -> dict[str, str]:
    """The back end of CUDAFixture, and of any other code that turns out to use CUDA."""
    return {"cuda": "microbench.cuda.backend:CUDA"}
