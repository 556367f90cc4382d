import shutil

import pytest
from hypothesis import settings

from helpers import missing

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def program():
    """Finds a system program."""
    return lambda name: shutil.which(name) or missing(f"the program {name}")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, tmp_path_factory, monkeypatch):
    # No test meets another's earlier runs, but all share compiled kernels and the list of fonts.
    for name in ("POCL_CACHE_DIR", "MPLCONFIGDIR"):
        monkeypatch.setenv(name, str(tmp_path_factory.getbasetemp().parent / name))
    monkeypatch.setenv("POCL_WORK_GROUP_SPECIALIZATION", "0")  # One build for all local sizes.
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # Its threads spin for 0.1 s in every import.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYOPENCL_CTX", raising=False)
