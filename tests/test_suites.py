import subprocess
from pathlib import Path

import pytest

from conftest import missing
from helpers import EXAMPLES, QUICK, QUICKLY, cli, fixture_file, write
from microbench import InputError, load, run_suite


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


def test_the_built_in_suite(cpu):
    result = run_suite("device", QUICK | {"device": cpu, "warmup": 0, "iterations": 1})
    assert all(case.measured for case in result.cases)
    assert {"launch-latency", "transfer", "bandwidth", "flops"} < {c.fixture for c in result.cases}


def test_a_suite_is_never_overwritten_by_its_result():
    write("s.toml", '[[benchmark]]\nfixture = "clock"')
    with pytest.raises(InputError, match="overwrite"):
        run_suite("s.toml", {"json": "s.toml"})


def test_filters():
    assert len(run_suite(EXAMPLES / "suite.toml", QUICK, filter="s*t").cases) == 3
    with pytest.raises(InputError, match="Did you mean 'sort'"):
        run_suite(EXAMPLES / "suite.toml", filter="srot")


def test_a_suite_saved_on_windows_in_an_awkward_folder():
    body = "from pathlib import Path\nfile: Path = Path()\ndef run(self): self.file.read_text()"
    fixture_file(body, "mes données/b.py")
    write("mes données/é.txt", "")
    text = '\ufeff[[benchmark]]\r\nname = "durée"\r\nfixture = "b.py"\r\nparams.file = "é.txt"\r\n'
    Path("mes données/s.toml").write_bytes(text.encode())
    ascii_only = {"PYTHONIOENCODING": "ascii"}
    assert "durée" in cli(f"suite 'mes données/s.toml' {QUICKLY}", env=ascii_only).stdout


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


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[benchmarks]]", "'benchmarks'. Did you mean 'benchmark'"),
        ('[[benchmark]]\nname = "x"\nfixtrue = "clock"', "x: Unknown key 'fixtrue'.*'fixture'"),
        ('[[benchmark]]\nfixture = "clock"\nparams.timr = 1', "Did you mean 'timer'"),
        ('[options]\nmaxtime = 1\n[[benchmark]]\nfixture = "clock"', "Did you mean 'max_time'"),
        ('[[benchmark]]\nkernel = {files = "k.cl", globl = 1}', "Did you mean 'global'"),
        ("[[benchmark]]\nfixture = 3", "got `int` - at `fixture`"),
        ('[[benchmark]]\nfixture = "clock"\nthreshold = 5', "threshold: 5 is ambiguous"),
        ('[[benchmark]]\nfixture = "clock"\noptions.seed = 5', "whole run"),
        ('[[benchmark]]\nfixture = "clock"\n' * 2, "two benchmarks"),
        ('[[benchmark]]\nfixture = "transfer"\nzip = [["size", "memory"]]', "size has 3"),
        ("[[benchmark]]", "either fixture"),
        ("threshold = 0,5", "line 1"),
        ("", "benchmark"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(InputError, match=message):
        run_suite(write("s.toml", text))
