"""Edits, rival runs, suspension and full disks: the cause is named, and nothing is lost."""

import os
import py_compile
import shutil
import signal
import sys
import time
from pathlib import Path

import psutil
import pytest

from helpers import QUICK, QUICKLY, cli, fixture_file, start, wait_until, write
from microbench import InputError, MicrobenchError, export, load, measure, report, save
from microbench.engine.doctor import noise_checks

WAITS = """
    def setup(self):
        open("visits", "a").write("x")
        while os.path.exists("wait") and os.path.getsize("visits") > 1: time.sleep(0.01)
    def run(self): pass
"""


def waiting_in_its_second_round(options):
    write("wait", "")
    write("visits", "")
    process = start(f"run bench.py --processes 3 --iterations 2 {options}")
    wait_until(lambda: Path("visits").stat().st_size == 2)
    return process


@pytest.mark.parametrize(
    ("where", "edit"), [("top", "COST = 2"), ("setup", "COST = 2"), ("top", "COST = (")]
)
def test_an_edit_during_the_run_stops_it(where, edit):
    write("library.py", "COST = 1")
    body = f"""
        def setup(self): import library; self.cost = library.COST
        def run(self): pass
        def metrics(self): return {{"cost": self.cost}}
        def teardown(self): open("library.py", "w").write({edit!r})
    """
    fixture_file(body, top="import library" * (where == "top"))
    done = cli("run bench.py --processes 9 --iterations 1 --json r.json", status=1)
    assert "library.py was changed during the run" in done.stderr
    assert set(load("r.json").cases[0].samples("cost")) == {1}


def test_modules_and_data_that_a_fixture_writes_are_no_edits():
    body = """
        from pathlib import Path
        log: Path
        def setup(self):
            self.log.write_text(str(os.getpid()))
            open("generated.py", "w").write(f"PID = {os.getpid()}")
            import generated
            assert generated.PID == os.getpid()
        def run(self): pass
    """
    assert measure(fixture_file(body), QUICK | {"processes": 3}, log=write("log", "")).ok


def test_a_quick_edit_of_equal_length_counts():
    library = write("library.py", "COST = 1")
    py_compile.compile(library)
    before = library.stat()
    write("library.py", "COST = 2")
    os.utime(library, ns=(before.st_atime_ns, before.st_mtime_ns))
    file = fixture_file("def run(self): assert COST == 2", top="from library import COST")
    assert measure(file, QUICK).ok


def test_an_interrupted_rerun_leaves_the_finished_result_and_can_be_resumed():
    cli(f"run {fixture_file(WAITS)} {QUICKLY} --json r.json")
    finished = Path("r.json").read_bytes()
    process = waiting_in_its_second_round("--json r.json")
    process.send_signal(signal.SIGINT)
    assert "r.json is left as it was" in process.communicate()[1]
    assert Path("r.json").read_bytes() == finished
    partial = load("r.json.journal").cases[0].processes
    Path("wait").unlink()
    cli("run bench.py --processes 3 --iterations 2 --json r.json --resume")
    assert load("r.json").cases[0].processes[0].pid == partial[0].pid


def test_a_second_run_to_one_file_is_refused():
    fixture_file(WAITS)
    process = waiting_in_its_second_round("--json r.json")
    Path("link.json").symlink_to("r.json")
    for file in ("r.json", "link.json"):
        assert "Another run is saving" in cli(f"run bench.py --json {file}", status=2).stderr
    Path("wait").unlink()
    process.communicate()
    assert len(load("r.json").cases[0].processes) == 3


def test_a_run_that_was_suspended_goes_on():
    fixture_file(WAITS)
    process = waiting_in_its_second_round("--timeout 2 --json r.json")
    family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
    for each in family:
        each.suspend()
    time.sleep(2.6)
    Path("wait").unlink()
    for each in family:
        each.resume()
    process.communicate()
    assert len(load("r.json").cases[0].processes) == 3
    assert Path("visits").read_text() == "xxxx"  # The visit that it cut through was done again.


@pytest.mark.parametrize(
    ("change", "message"),
    [({"cpu": "Z80"}, "the CPU has changed from Z80"), ({"versions": {}}, "python has changed")],
)
def test_resume_refuses_another_machine(change, message):
    result = measure(fixture_file("def run(self): pass"), QUICK)
    result.environment |= change
    save(result, "r.json")
    with pytest.raises(InputError, match=message):
        measure("bench.py", QUICK | {"json": "r.json", "resume": True})


def test_resume_retries_a_timeout_and_keeps_warnings():
    body = """
        n: int = 0
        def setup(self):
            if self.first_visit: print("hello")
            if self.n and os.path.exists("wait"): time.sleep(99)
        def run(self): pass
    """
    write("wait", "")
    options = QUICK | {"json": "r.json", "resume": True, "batch": 1}
    first = measure(fixture_file(body), options | {"timeout": 1}, n=[0, 1])
    assert [case.status for case in first.cases] == ["ok", "timeout"]
    Path("wait").unlink()
    second = measure("bench.py", options, n=[0, 1])
    assert second.ok
    assert "hello" in second.cases[0].warnings[0]


def test_text_that_is_not_utf_8_costs_nothing():
    body = """
        name: str = ""
        def setup(self):
            self.note(self.name)
            if "bad" in self.name: raise ValueError(self.name)
        def run(self): pass
    """
    names = [os.fsdecode(each) for each in (b"caf\xe9", b"th\xe9", b"bad\xe9")]
    file = fixture_file(body, os.fsdecode(b"d\xe9j\xe0/bench.py"))
    result = measure(file, QUICK | {"json": "r.json"}, name=names)
    assert [case.status for case in load("r.json").cases] == ["ok", "ok", "failed"]
    assert "bad\\udce9" in export(result).encode().decode()
    report(result, "report.html")


def test_an_annotation_may_name_a_typing_only_import():
    hint = "Decimal" if sys.version_info >= (3, 14) else "'Decimal'"
    body = (
        f"size: int = 1\nheld: {hint}\ndef __init__(self, size: {hint}): pass\ndef run(self): pass"
    )
    assert measure(fixture_file(body), QUICK).cases[0].params == {"size": 1}


def test_a_closed_stdout_is_named_and_a_closed_stdin_or_stderr_is_no_matter():
    def closing(*descriptors):
        return {"preexec_fn": lambda: [os.close(each) for each in descriptors]}

    line = f"run {fixture_file('def run(self): pass')} {QUICKLY}"
    assert "Standard output is closed" in cli(line, status=1, **closing(1)).stderr
    assert "p50" in cli(line, **closing(0, 2)).stdout


def test_a_full_temporary_folder_is_not_laid_on_the_case(monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(MicrobenchError, match=r"temporary folder .* is full"):
        measure(fixture_file("def run(self): raise OSError(28, 'No space')"), QUICK)


@pytest.mark.parametrize(("plugged", "warned"), [(OSError, 0), (None, 0), (True, 0), (False, 1)])
def test_doctor_says_battery_only_where_it_knows(monkeypatch, plugged, warned):
    def battery():
        if plugged is OSError:
            raise FileNotFoundError
        return type("Battery", (), {"power_plugged": plugged})

    monkeypatch.setattr(psutil, "sensors_battery", battery)
    assert sum("battery" in check.text for check in noise_checks()) == warned
