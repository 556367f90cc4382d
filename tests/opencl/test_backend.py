"""Devices and the OpenCL base class, on real drivers."""

import subprocess
import sys
from dataclasses import replace
from math import isnan

import numpy as np
import pyopencl as cl
import pytest

from drivers import working_cpus
from helpers import QUICK, QUICKLY, cli, fixture_file, write
from microbench import load, measure, param
from microbench.engine.doctor import device_checks
from microbench.extension import Probed
from microbench.opencl import OpenCLFixture, Stamps
from microbench.opencl.backend import OpenCL
from microbench.opencl.caches import cache_bound
from microbench.opencl.stamps import busy_time
from microbench_fixtures.launch_latency import LaunchLatency

SLOW = """
kernel void slow(global uint *x) {
    uint value = 1;
    for (int i = 0; i < 3000000; i++) value = (value ^ value >> 7) * 2654435761u;
    *x = value;
}
"""
ELSEWHERE = []


class Passes(OpenCLFixture):
    """Enqueues slow kernels and never waits. The event's state shows whether the runner did."""

    queue_of: str = "runner"

    def setup(self):
        self.kernel = cl.Kernel(self.build(write("slow.cl", SLOW).resolve()), "slow")
        self.out = self.buffer(4)
        self.kernel.set_args(self.out)
        self.own = [cl.CommandQueue(self.context)] if self.queue_of == "fixture" else []
        ELSEWHERE[:] = [cl.CommandQueue(self.context)] if self.queue_of == "module" else []

    def enqueue(self, queue=None):
        return cl.enqueue_nd_range_kernel(
            queue or [*self.own, *ELSEWHERE, self.queue][0], self.kernel, (1,), (1,)
        )

    def reset(self):
        self.untimed = self.enqueue()

    def run(self):
        assert self.untimed.command_execution_status == 0, "the queue was not drained"
        queue = cl.CommandQueue(self.context) if self.queue_of == "iteration" else None
        self.events = [self.enqueue(queue), self.enqueue(queue)]
        return [self.events[:1], self.events[1]]

    def metrics(self):
        profiled = self.queue.properties & cl.command_queue_properties.PROFILING_ENABLE
        return {"pending": self.events[-1].command_execution_status, "profiled": int(profiled)}

    def verify(self):
        if self.queue_of == "runner":
            self.note(sum(event.profile.end - event.profile.start for event in self.events))


def test_the_main_job(driver):
    shown = cli(f"launch-latency --size 100 --device {driver} --processes 6 --json r.json").stdout
    (case,) = load("r.json").cases
    assert case.params["size"] == 100
    assert case.p50.low <= case.p50.value <= case.p50.high
    assert set(case.metrics) == {"host"}
    assert "per launch" in shown
    assert cli("show r.json").stdout == shown


def test_host_time_is_unprofiled_and_device_time_covers_every_pass(driver):
    (case,) = measure(Passes, QUICK | {"device": driver}).cases
    assert case.ranked_on == "device", case.reason
    assert not case.samples("pending").any()
    assert not case.samples("profiled").any()
    assert case.samples("device")[-1] == int(case.notes[0])


@pytest.mark.parametrize("owner", ["fixture", "module", "iteration"])
def test_a_queue_of_the_fixtures_own_is_waited_for(cpu, owner):
    (case,) = measure(Passes, QUICK | {"device": cpu}, queue_of=owner).cases
    assert case.ranked_on == "host", case.reason
    assert not case.samples("pending").any()
    assert any("self.queue" in text for text in case.warnings)


def test_the_parent_never_loads_a_driver(cpu):
    code = f"""import microbench, sys
assert microbench.measure("launch-latency", {QUICK | {"device": cpu}}).ok
assert "pyopencl" not in sys.modules"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_cold_runs_a_pass_over_more_than_the_caches_before_every_iteration(driver):
    class Watched(OpenCLFixture):
        def setup(self):
            enqueue, self.sizes = cl.enqueue_nd_range_kernel, []

            def noting(queue, kernel, size, local):
                self.sizes += [16 * size[0]] * (kernel.function_name == "evict")
                return enqueue(queue, kernel, size, local)

            cl.enqueue_nd_range_kernel = noting

        def run(self):
            pass

        def metrics(self):
            return {"caches": sum(self.sizes) // cache_bound(self.device)}

    warm, cold = measure(Watched, QUICK | {"device": driver}, cold=[False, True]).cases
    assert (list(warm.samples("caches")), list(cold.samples("caches"))) == ([0, 0], [6, 9])


def test_a_command_that_failed_has_no_time(cpu):
    class Failing(OpenCLFixture):
        def run(self):
            event = cl.UserEvent(self.context)
            event.set_status(-5)
            return [event]

    (case,) = measure(Failing, QUICK | {"device": cpu}).cases
    assert (case.status, "status -5" in case.reason) == ("failed", True)


def test_polling_does_not_take_an_error_for_completion(cpu):
    class Spoiled(LaunchLatency):
        def reset(self):
            failed = cl.UserEvent(self.context)
            failed.set_status(-5)
            cl.enqueue_nd_range_kernel = lambda *_: failed

    result = measure(Spoiled, QUICK | {"device": cpu}, wait_by=["poll", "finish"], call="direct")
    assert ["status -5" in case.reason for case in result.cases] == [True, True]


def test_a_variant_with_no_events_puts_all_on_the_hosts_clock(cpu):
    class Mixed(Passes):
        quiet: bool = param(sweep=(False, True), variant=True)

        def run(self):
            events = super().run()
            return None if self.quiet else events

        def verify(self):
            pass

    result = measure(Mixed, QUICK | {"device": cpu})
    assert [case.ranked_on for case in result.cases] == ["host", "host"]
    assert len(result.rankings[0].cases) == 2


def test_a_fixture_whose_import_opens_a_device_is_not_forked(driver):
    source = """
        import pyopencl as cl
        from microbench.opencl import OpenCLFixture
        QUEUE = cl.CommandQueue(cl.create_some_context(interactive=False))
        class Own(OpenCLFixture):
            n: int = 0
            def run(self): cl.enqueue_marker(QUEUE).wait()
    """
    assert measure(write("own.py", source), QUICK | {"device": driver}, n=[1, 2]).ok


def test_a_kernel_file_is_found_beside_the_class_that_builds_it(cpu):
    base = """
        from microbench.opencl import OpenCLFixture
        class Base(OpenCLFixture):
            def setup(self): self.note(self.build("k.cl").kernel_names)
            def run(self): pass
    """
    write("library/base.py", base)
    write("mine/child.py", "import base\nclass Child(base.Base):\n def run(self): pass")
    for folder in ("library", "mine", "."):
        write(f"{folder}/k.cl", f"kernel void {folder.strip('.') or 'here'}() {{}}")
    options = QUICK | {"device": cpu, "env": {"PYTHONPATH": "library"}}
    assert measure("mine/child.py", options).cases[0].notes == ["library"]


@pytest.mark.parametrize(
    "stamps", [[(0, 0)], [(9, 5)], [(1, 10**9)], [(1, 5), (10**9, 10**9 + 5)], [(1, 5), (0, 9)]]
)
def test_impossible_stamps_give_no_time(stamps):
    assert isnan(busy_time([Stamps(0, 0, *pair) for pair in stamps], host=1000))


def test_stamps_are_subtracted_as_integers_and_overlap_counts_once():
    late = 2**62
    commands = [
        Stamps(0, 0, late + start, late + end) for start, end in ((1, 8), (4, 11), (20, 23))
    ]
    assert busy_time(commands, host=1000) == 13


def test_bad_stamps_are_counted_and_not_averaged_in(cpu):
    class Flaky(Passes):
        calls = 0

        def stamps(self, event):
            self.calls += 1
            return Stamps(0, 0, 0, 0) if self.calls == 3 else super().stamps(event)

    (case,) = measure(Flaky, QUICK | {"device": cpu, "iterations": 3}).cases
    assert (case.counts["device"].samples, case.counts["device"].discarded) == (2, 1)
    assert np.all(case.samples("device") > 0)
    assert any("1 of 3 readings of device" in text for text in case.warnings)


def test_choosing_devices(cpu):
    def chosen(option="", **env):
        cli(f"launch-latency {option} {QUICKLY} --json r.json", env=env)
        return [case.device for case in load("r.json").cases]

    last = working_cpus()[-1]
    assert chosen(f"--device '{last.platform[:8].upper()}'") == [last.title]
    assert chosen(PYOPENCL_CTX="{}:{}".format(*last.address)) == [last.title]
    assert chosen("--device cpu", PYOPENCL_CTX="nonsense") == [working_cpus()[0].title]
    assert set(chosen("--device all")) >= {device.title for device in working_cpus()}
    assert last.name in cli("launch-latency --device 99", status=2).stderr


@pytest.mark.parametrize("driver", ["pocl"], indirect=True)
def test_a_driver_named_twice_is_listed_once(driver):
    assert cli("devices", env={"OCL_ICD_FILENAMES": "libpocl.so.2"}).stdout == cli("devices").stdout


def test_doctor(cpu):
    shown = cli("doctor").stdout
    assert all(words in shown for words in ("Driver:", "ran the probe", "clock reads", "busy"))
    device = working_cpus()[0]
    broken = Probed(device, "build failed\nerror: unknown target CPU 'generic'")
    assert any("pip uninstall" in (check.fix or "") for check in device_checks(OpenCL(), [broken]))
    fast = list(device_checks(OpenCL(), [Probed(replace(device, clock_ratio=42), None)]))[-1]
    assert (fast.level, "42" in fast.text) == ("warning", True)


def test_a_device_that_cannot_build_is_not_used(cpu):
    error = cli("launch-latency", 1, {"PYOPENCL_BUILD_OPTIONS": "-Dsteps=+"}).stderr
    assert "No working OpenCL device" in error
    assert "does not work" in error
    assert "install" in error


def test_with_no_driver_plain_fixtures_still_run(tmp_path):
    # The data folder is where the cpu extra's runtime is looked for.
    write("hide/sitecustomize.py", "import sysconfig; sysconfig.get_path = lambda *_: '/nowhere'")
    env = {"OCL_ICD_VENDORS": str(tmp_path), "PYTHONPATH": str(tmp_path / "hide")}
    for line in ("launch-latency", "devices"):
        error = cli(line, status=1, env=env).stderr
        assert len(error.splitlines()) <= 3
        assert "pocl-opencl-icd" in error
    assert "Fix:" in cli("doctor", status=1, env=env).stdout
    cli(f"run {fixture_file('def run(self): pass')} {QUICKLY}", env=env)
