"""Each visit has a process of its own, and forking it changes nothing that a fixture can see."""

import os
import pickle
from pathlib import Path

import pytest

from helpers import fixture_file, write
from microbench import Options, ab, job, measure, run_suite
from microbench.engine.pool import Pool
from microbench.engine.round import Request, Task, run_round
from microbench.engine.templates import Need
from microbench.plan.host import Host, Interpreter
from microbench.worker.protocol import Target, Visit

QUICK = {"processes": 1, "iterations": 2, "warmup": 1, "batch": 1}
COUNTS_IMPORTS = "open('imports', 'a').write('x')"
SWEPT = "n: int = 0\ndef run(self): pass\n"


def imports():
    return len(Path("imports").read_text())


def pids(result):
    return [process.pid for case in result.cases for process in case.processes]


def test_a_case_sees_nothing_that_another_did():
    body = """
        n: int = 0
        def setup(self):
            assert gc.isenabled() and not SEEN
            gc.disable()
            SEEN.append(self.n)
        def run(self): pass
    """
    file = fixture_file(body, top="import gc\nSEEN = []")
    result = measure(file, QUICK | {"processes": 2}, n=range(4))
    assert (result.ok, len(set(pids(result))), result.cases[0].warnings) == (True, 8, [])
    assert ab(job(file, n=1), job(file, n=2), options=QUICK).ok


def test_one_modules_import_does_not_reach_another():
    fixture_file(SWEPT, "vandal.py", top="import gc; gc.disable()")
    fixture_file("def run(self): assert gc.isenabled()", "victim.py", top="import gc")
    entries = (f'[[benchmark]]\nfixture = "{name}:Bench"\n' for name in ("vandal", "victim"))
    assert run_suite(write("s.toml", "".join(entries)), QUICK | {"processes": 3}).ok


def test_each_round_has_one_import_and_its_own_hash_seed():
    body = f"{SWEPT}def metrics(self): return {{'hash': hash('text') % 2**40}}"
    result = measure(fixture_file(body, top=COUNTS_IMPORTS), QUICK | {"processes": 3}, n=range(3))
    assert imports() == 3
    (by_round,) = {tuple(case.by_round("hash").values()) for case in result.cases}
    assert len(set(by_round)) == (1 if os.environ.get("PYTHONHASHSEED") else 3)


def test_a_slow_import_serves_several_rounds_but_not_one_side_of_ab():
    slow = f"{COUNTS_IMPORTS}\nwhile time.process_time() < 0.7: pass"
    first, second = (fixture_file(SWEPT, name, top=slow) for name in ("a.py", "b.py"))
    assert len(set(pids(measure(first, QUICK | {"processes": 3})))) == 3
    assert imports() == 1
    ab(job(first), job(second), options=QUICK | {"processes": 2})
    assert imports() == 1 + 4


def test_sharing_is_declared_and_not_inherited_nor_carried_across_sides():
    file = fixture_file(f"{SWEPT}shares_process = True")
    assert len(set(pids(measure(file, QUICK | {"processes": 2}, n=range(3))))) == 2
    assert len(set(pids(ab(job(file, n=[1, 2]), job(file, n=[1, 2]), options=QUICK)))) == 2
    write("child.py", "import bench\nclass Child(bench.Bench): pass")
    assert len(set(pids(measure("child.py", QUICK, n=range(3))))) == 3


@pytest.mark.parametrize(
    ("top", "check"),
    [
        (
            "import concurrent.futures as f; POOL = f.ThreadPoolExecutor(1); POOL.submit(int)",
            "POOL.submit(int).result(5) == 0",
        ),
        ("FILE = open(__file__, 'rb', buffering=0)", "FILE.read(6) == b'import'"),
        ("import mmap; MAP = mmap.mmap(-1, 1)", "MAP[0] == 0 and MAP.write(b'x')"),
        ("CHILD = subprocess.Popen(['true'])", "os.waitpid(CHILD.pid, 0)"),
        ("import random; random.seed(1)", "random.random() == random.Random(1).random()"),
        ("import numpy as np; A = np.ones((300, 300)); A @ A", "(A @ A)[0, 0] == 300"),
        ("import socket; socket.setdefaulttimeout(0.001)", "time.sleep(0.01) is None"),
        ("import psutil; KEPT = [psutil.Process()]", "KEPT[0].pid == os.getpid()"),
        ("PID = os.getpid()", "PID == os.getpid()"),
        (
            "class Own: status = f'/proc/{os.getpid()}/status'",
            "os.path.samefile(Own.status, '/proc/self/status')",
        ),
    ],
    ids=[
        *("thread", "file", "shared memory", "child", "seed", "BLAS", "socket timeout"),
        *("psutil", "own id", "own folder in /proc"),
    ],
)
def test_what_an_import_made_works_in_every_visit(top, check, monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS")
    file = fixture_file(f"{SWEPT}def setup(self): assert {check}", top=top)
    result = measure(file, QUICK, n=range(3))
    assert [case.reason for case in result.cases] == [None] * 3


def test_numpy_does_not_prevent_forking(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS")
    measure(fixture_file(SWEPT, top=f"import numpy\n{COUNTS_IMPORTS}"), QUICK, n=range(3))
    assert imports() == 1


def test_a_fixture_can_ask_for_a_fresh_interpreter():
    body = f"{SWEPT}needs_fresh_interpreter = True\ndef setup(self): assert PID == [os.getpid()]"
    assert measure(fixture_file(body, top="PID = [os.getpid()]"), QUICK, n=range(2)).ok


def test_a_large_table_from_the_import_is_not_timed_while_it_is_copied():
    body = """
        def setup(self): self.faults, self.at = faults(), 0
        def verify(self): self.note(faults() - self.faults < 4000)
        def run(self):
            TABLE[self.at] = 2
            self.at += 4096
    """
    top = "import resource\nfaults = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_minflt"
    file = fixture_file(body, top=f"{top}\nTABLE = bytearray(b'x') * 2**26")
    options = {"processes": 1, "warmup": 0, "iterations": 16_000, "batch": 1}
    assert measure(file, options).cases[0].notes == ["True"]


def test_exit_handlers_run_in_the_process_that_registered_them():
    top = "import atexit, tempfile\nKEPT = tempfile.TemporaryDirectory(dir='.')"
    body = f"""{SWEPT}
def setup(self):
    assert os.path.isdir(KEPT.name)
    sys.own = tempfile.TemporaryDirectory(dir='.')
    atexit.register(lambda: open('exits', 'a').write('x'))
"""
    assert measure(fixture_file(body, top=top), QUICK, n=range(3)).ok
    assert Path("exits").read_text() == "xxx"
    assert not list(Path().glob("tmp*"))


def test_what_a_visit_left_running_is_gone_before_the_next():
    body = f"""{SWEPT}
def setup(self):
    if os.path.exists('pid'): assert not os.path.exists('/proc/' + open('pid').read().strip())
    subprocess.run('env -i setsid sleep 999 & echo $! > pid', shell=True)
"""
    assert measure(fixture_file(body), QUICK, n=range(3)).ok


@pytest.mark.parametrize("fault", ["os.abort()", "raise OSError('busy')"])
def test_a_worker_that_fails_to_start_is_replaced(fault):
    top = f"""
try: os.mkdir('2' if os.path.exists('1') else '1')
except OSError: pass
else:
    if os.path.exists('2'): {fault}
"""
    result = measure(fixture_file(SWEPT, top=top), QUICK | {"processes": 4}, n=range(2))
    assert Path("2").exists()
    assert [(case.status, len(case.processes)) for case in result.cases] == [("ok", 4)] * 2


def test_workers_that_can_no_longer_start_fail_with_the_cause():
    top = "if os.path.exists('visited'): raise OSError('licence expired')"
    file = fixture_file("def run(self): open('visited', 'w')", top=top)
    (case,) = measure(file, QUICK | {"processes": 9}).cases
    assert case.status == "failed"
    assert "no worker could be started: import raised OSError: licence expired" in case.reason


def test_a_visit_that_kills_its_template_costs_no_other_case():
    body = f"{SWEPT}def setup(self):\n if self.n == 1: os.kill(os.getppid(), 9)"
    result = measure(fixture_file(body), QUICK | {"processes": 2}, n=range(4))
    assert all(result.case(n=n).measured for n in (0, 2, 3))


def test_a_round_is_a_function_of_plain_data():
    body = "n: int = 0\ndef run(self): pass\ndef metrics(self): return {'n': 1 / self.n}"
    target = Target("Bench", file=str(Path(fixture_file(body)).resolve()))
    need = Need(Host(Interpreter.of(Options())), target)
    visits = (Visit(target, "b", {"n": n}, None, 0, True, 0.1, 2, 0, 1) for n in (4, 0, 2))
    request = pickle.loads(pickle.dumps(Request(tuple(Task(need, each, 60) for each in visits))))
    with Pool(Path.cwd()) as pool:
        first, second, third = pickle.loads(pickle.dumps(list(run_round(pool, request))))
    assert list(first.answer.samples["n"]) == [0.25, 0.25]
    assert second.answer.status == "failed"
    assert list(third.answer.samples["n"]) == [0.5, 0.5]
