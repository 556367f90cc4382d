from pathlib import Path

import pytest

from helpers import QUICK, QUICKLY, cli, fixture_file, write
from microbench import InputError, load, run_suite


def test_a_suite_is_never_overwritten_by_its_result():
    write("s.toml", '[[benchmark]]\nfixture = "clock"')
    with pytest.raises(InputError, match="overwrite"):
        run_suite("s.toml", {"json": "s.toml"})


def test_what_is_typed_wins_even_where_it_is_the_default():
    write("s.toml", '[options]\nprecision = "20%"\ntimeout = 5\n[[benchmark]]\nfixture = "clock"')
    cli(f"suite s.toml --precision 2% {QUICKLY} --json r.json")
    options = load("r.json").environment["options"]
    assert (options["precision"], options["timeout"]) == (0.02, 5)


@pytest.mark.parametrize(
    ("file", "fixture"),
    [
        ("bench/pytorch_ops.py", "bench.pytorch_ops:Bench"),
        ("bench/inner/pyramid.py", "inner.pyramid:Bench"),
        ("bench/B.PY", "B.PY"),
        ("bench/my.py.d/B.Py", "my.py.d/B.Py:Bench"),
    ],
)
def test_modules_and_files_are_told_apart(file, fixture):
    fixture_file("def run(self): pass", file)
    result = run_suite(write("bench/s.toml", f'[[benchmark]]\nfixture = "{fixture}"'), QUICK)
    assert result.ok
    assert str(Path(file).resolve()) in result.environment["sources"]


def test_filters():
    entry = '[[benchmark]]\nname = "{}"\nfixture = "clock"\nparams.timer = "time"\n'
    file = write("s.toml", "".join(map(entry.format, ("sort", "scan", "split"))))
    assert [case.benchmark for case in run_suite(file, QUICK, "s*t").cases] == ["sort", "split"]
    with pytest.raises(InputError, match="Did you mean 'sort'"):
        run_suite(file, filter="srot")


def test_a_suite_saved_on_windows_in_an_awkward_folder():
    body = "from pathlib import Path\nfile: Path = Path()\ndef run(self): self.file.read_text()"
    fixture_file(body, "mes données/b.py")
    write("mes données/é.txt", "")
    text = '\ufeff[[benchmark]]\r\nname = "durée"\r\nfixture = "b.py"\r\nparams.file = "é.txt"\r\n'
    Path("mes données/s.toml").write_bytes(text.encode())
    ascii_only = {"PYTHONIOENCODING": "ascii"}
    assert "durée" in cli(f"suite 'mes données/s.toml' {QUICKLY}", env=ascii_only).stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[benchmarks]]", "'benchmarks'. Did you mean 'benchmark'"),
        ('[[benchmark]]\nname = "x"\nfixtrue = "clock"', "x: Unknown key 'fixtrue'.*'fixture'"),
        ('[[benchmark]]\nfixture = "clock"\nparams.timr = 1', "Did you mean 'timer'"),
        ('[options]\nmaxtime = 1\n[[benchmark]]\nfixture = "clock"', "Did you mean 'max_time'"),
        ("[[benchmark]]\nfixture = 3", "got `int` - at `fixture`"),
        ('[[benchmark]]\nfixture = "clock"\nthreshold = 5', "threshold: 5 is ambiguous"),
        ('[[benchmark]]\nfixture = "clock"\noptions.seed = 5', "whole run"),
        ('[[benchmark]]\nfixture = "clock"\n' * 2, "two benchmarks"),
        ('[[benchmark]]\nfixture = "clock"\nzip = [["timer", "size"]]', "parameter to zip"),
        ("[[benchmark]]", "either fixture"),
        ("threshold = 0,5", "line 1"),
        ("", "benchmark"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(InputError, match=message):
        run_suite(write("s.toml", text))
