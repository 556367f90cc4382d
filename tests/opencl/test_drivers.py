"""What differs between drivers and machines."""

import os
from types import SimpleNamespace

import numpy as np
import pyopencl as cl

from drivers import working_cpus
from helpers import EXAMPLES, QUICK, QUICKLY, cli, missing, write
from microbench import ab, compare, job, measure
from microbench.opencl import OpenCLFixture, discovery, fixture
from microbench.opencl.caches import cpu_caches


def test_two_platforms_with_one_name_are_both_listed(monkeypatch):
    def platform(handle):
        return SimpleNamespace(
            name="Intel(R) OpenCL Graphics",
            version="3.0",
            int_ptr=handle,
            get_devices=lambda: [handle],
        )

    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(cl, "get_platforms", lambda: [platform(1), platform(2), platform(1)])
    assert discovery.devices_by_platform.__wrapped__() == [[1], [2]]


def test_the_cpu_extra_is_found_where_pip_puts_data(monkeypatch):
    library = write("data/lib/libintelocl.so", "").resolve()
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(cl, "get_platforms", list)
    monkeypatch.setattr("sysconfig.get_path", {"data": library.parents[1]}.get)
    discovery.devices_by_platform.__wrapped__()
    assert os.environ == {"OCL_ICD_FILENAMES": str(library)}


def test_every_chiplets_cache_counts(tmp_path):
    for cpu in range(4):
        for index, size, sharing in ((2, "1024K", cpu), (3, "32768K", ("0-1", "2-3")[cpu // 2])):
            write(f"cpu{cpu}/cache/index{index}/size", f"{size}\n")
            write(f"cpu{cpu}/cache/index{index}/shared_cpu_list", f"{sharing}\n")
    assert cpu_caches(tmp_path) == 64 * 2**20


def test_a_large_fill_is_made_in_pieces(cpu):
    class Filled(OpenCLFixture):
        def setup(self):
            fixture._LARGEST_FILL, enqueue, self.sizes = 64, cl.enqueue_fill_buffer, []
            cl.enqueue_fill_buffer = lambda *given: (self.sizes.append(given[-1]), enqueue(*given))
            self.out = self.buffer(np.zeros(40, np.uint32))
            self.fill(self.out, np.uint32(7))

        def run(self):
            pass

        def verify(self):
            self.note((self.sizes, set(self.read(self.out, np.uint32).tolist())))

    assert measure(Filled, QUICK | {"device": cpu}).cases[0].notes == ["([64, 64, 32], {7})"]


def test_pyopencls_cache_is_left_on_and_is_not_needed(driver):
    class Caching(OpenCLFixture):
        def run(self):
            assert not cl._PYOPENCL_NO_CACHE

    assert measure(Caching, QUICK | {"device": driver}).ok
    nowhere = {"XDG_CACHE_HOME": str(write("a-file", "").resolve())}
    cli(f"launch-latency --device {driver} {QUICKLY}", env=nowhere)


def test_the_stamps_of_different_drivers_are_not_compared():
    devices = {each.platform: each.index for each in working_cpus()}
    if len(devices) < 2:
        missing("two OpenCL drivers for the CPU")
    sides = [{"device": index} for index in devices.values()][:2]
    paired = ab(*(job(EXAMPLES / "scale.py", side) for side in sides), options=QUICK)
    saved = [measure(EXAMPLES / "scale.py", QUICK | side) for side in sides]
    assert [result.cases[0].ranked_on for result in saved] == ["device", "device"]
    assert {each.metric for each in paired.comparisons} == {"host"}
    assert {each.metric for each in compare(*saved).comparisons} == {"host"}
