import pytest

from drivers import working_cpus
from helpers import missing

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
