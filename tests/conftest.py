import functools
import os
import shutil

import pytest
from hypothesis import settings

from microbench.devices.selection import survey
from microbench.plan.host import Host
from microbench.scheduler.pool import Pool

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

DRIVERS = {"pocl": "Portable Computing Language", "intel": "Intel(R) OpenCL"}


def missing(what):
    """A user's machine may lack it; CI may not."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@functools.cache
def working_cpus():
    with Pool() as pool:
        probed = survey(pool, Host())
    return [each.device for each in probed if not each.problem and each.device.kind == "cpu"]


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
def program():
    """Finds a system program."""
    return lambda name: shutil.which(name) or missing(f"the program {name}")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYOPENCL_CTX", raising=False)
