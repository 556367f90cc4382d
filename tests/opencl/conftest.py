from pathlib import Path

import pytest

from drivers import working_cpus
from helpers import QUICK, QUICKLY, cli, missing, write
from kernels import AXPY
from microbench import load, tune

DRIVERS = {"pocl": "Portable Computing Language", "intel": "Intel(R) OpenCL"}


@pytest.fixture(params=DRIVERS)
def driver(request):
    """The index of a CPU device of each supported driver in turn."""
    found = [device for device in working_cpus() if device.platform == DRIVERS[request.param]]
    return found[0].index if found else missing(f"the {request.param} OpenCL driver")


@pytest.fixture
def cpu():
    """The index of one CPU device. Tests never use a GPU: some of their kernels hang or stray."""
    return working_cpus()[0].index if working_cpus() else missing("an OpenCL driver for the CPU")


@pytest.fixture
def quick_cpu(cpu):
    """Intel's runtime where it is installed, for tests of many kernels: it builds them sooner."""
    return working_cpus()[-1].index


@pytest.fixture
def kernel(quick_cpu):
    """Runs `microbench kernel` quickly, beside axpy.cl, and gives the result or the error."""
    write("axpy.cl", AXPY)

    def run(line, status=0, device=quick_cpu):
        if "--resume" not in line:
            Path("r.json").unlink(missing_ok=True)
        done = cli(f"kernel {line} --device {device} {QUICKLY} --json r.json", status)
        return done.stderr if status == 2 else load("r.json")

    return run


@pytest.fixture
def tuned(quick_cpu):
    """Runs `microbench.tune` quickly."""
    return lambda files, device=quick_cpu, **more: tune(files, QUICK | {"device": device}, **more)
