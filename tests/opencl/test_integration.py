"""The plugin inside the core's commands: comparisons, suites, limits and the wheel."""

import resource
import subprocess
from pathlib import Path

import pytest

from helpers import EXAMPLES, QUICK, QUICKLY, ROOT, cli, install, missing, write
from microbench import InputError, load, run_suite
from test_kernels import FAULTY


def test_a_kernel_is_verified_against_the_other_side(cpu):
    write("k.cl", FAULTY)
    a, b = (f"'kernel k.cl --global 64 -D FAULT={fault}'" for fault in (0, 1))
    assert "B is wrong" in cli(f"ab {a} {b} --device {cpu} {QUICKLY}", status=1).stdout
    write("more.cl", FAULTY.replace("*in)", "*in, int n)"))
    b = "'kernel more.cl --global 64 -D FAULT=1 --arg n=1'"
    assert "B is wrong" in cli(f"ab {a} {b} --device {cpu} {QUICKLY}", status=1).stdout
    assert "matches the baseline" in cli(f"ab {a} {a} --device {cpu} {QUICKLY}").stdout


def test_the_example_suite_from_another_folder(cpu):
    result = run_suite(EXAMPLES / "suite.toml", QUICK | {"device": cpu})
    assert [case.name for case in result.cases if case.measured] == [
        "chain size=10 wait_by=block",
        "chain size=100 wait_by=poll",
        *(f"sort size={size}" for size in (100, 1000, 10000)),
        "scale W=1",
        "scale W=4",
    ]
    assert [result.cases[index].threshold for index in (0, 2)] == [0.1, 0.05]


def test_the_built_in_suite(quick_cpu):
    result = run_suite("device", QUICK | {"device": quick_cpu, "warmup": 0, "iterations": 1})
    assert all(case.measured for case in result.cases)
    assert {"launch-latency", "transfer", "bandwidth", "flops"} < {c.fixture for c in result.cases}


def test_a_comma_locale_changes_no_number(program, cpu, tmp_path):
    made = subprocess.run([program("localedef"), "-i", "de_DE", "-f", "UTF-8", tmp_path / "de"])
    if made.returncode:
        missing("the locale sources (Debian's locales)")
    env = {"LOCPATH": str(tmp_path), "LC_ALL": "de"}
    write("k.cl", "kernel void k(global float *y, float a) { y[0] = a * HALF; }")
    write("right.py", "def reference(): return [0.75]")
    job = "k.cl --global 1 --arg a=1.5 -D HALF=0.5 --reference right.py"
    shown = cli(f"kernel {job} --device {cpu} {QUICKLY} --format csv --json r.json", env=env).stdout
    assert load("r.json").cases[0].verification == "matches the reference"
    assert ",0.5,1.5," in shown


def test_the_wheel_runs_the_main_job_outside_the_checkout(cpu):
    env = install(ROOT)
    tops = {path.name for path in Path("site").iterdir() if "dist-info" not in path.name}
    assert tops == {"bin", "microbench", "microbench_fixtures"}
    for kind in ("*.cl", "*.html", "*.toml"):
        ours = [*(ROOT / "microbench").rglob(kind), *(ROOT / "fixtures").rglob(kind)]
        assert len(list(Path("site").rglob(kind))) == len(ours)
    cli(f"launch-latency --size 100 --device {cpu} {QUICKLY} --json r.json", env=env)
    assert all(env["PYTHONPATH"] in file for file in load("r.json").environment["sources"])


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"launch-latency --size {size}"
            for size in ("0", "-1", "1.5", "1e15", "1..1e15", "9^999")
        ),
        "launch-latency --size 1..9999 --arguments 1..999",
        "launch-latency --iterations 1e12",
        "kernel k.cl --global 9^9^9",
        "kernel k.cl --global 0",
        "kernel k.cl --global 1.5",
        "kernel k.cl --global 64 -D A=1..9999 -D B=1..9999 --budget all",
    ],
)
def test_absurd_sizes_are_refused_under_a_cap(line):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    write("k.cl", "kernel void k() {}")
    assert cli(line, status=2, preexec_fn=cap, env={"OPENBLAS_NUM_THREADS": "1"}).stderr


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('kernel = {files = "k.cl", globl = 1}', "Did you mean 'global'"),
        ('kernel = {files = "k.cl"}', "global is required"),
        ('kernel = {files = "k.cl", global = 1, pad = "yes"}', "--pad: 'yes' is not True"),
        ('kernel = {files = "k.cl", global = 1, defines = 3}', "not a table"),
        ("kernel = 3", "not a table"),
        ('fixture = "transfer"\nzip = [["size", "memory"]]', "size has 3"),
    ],
)
def test_mistakes_in_a_suite(entry, message):
    write("k.cl", "")
    with pytest.raises(InputError, match=message):
        run_suite(write("s.toml", f"[[benchmark]]\n{entry}"))
