"""Whatever goes wrong: the cause is named, results survive, and no process is left."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from helpers import QUICK, QUICKLY, cli, fixture_file, gone, start, wait_until, write
from microbench import InputError, export, load, measure

PHASES = ("setup", "reset", "run", "verify", "teardown")
FAULTS = {
    "raise": ("raise KeyError('mine')", "failed", "KeyError"),
    "exit": ("sys.exit(0)", "failed", "exit(0)"),
    "_exit": ("os._exit(7)", "crashed", "status 7"),
    "segfault": ("ctypes.string_at(0)", "crashed", "SIGSEGV"),
    "killed": ("os.kill(os.getpid(), 9)", "crashed", "SIGKILL"),
    "hang": ("ctypes.PyDLL(None).sleep(999)", "timeout", "no progress"),
    "babble": ("while True: print('x' * 999)", "timeout", "no progress"),
    "stdin": ("input()", "failed", "EOFError"),
}
SPAWN = "open('pids', 'a').write(f'{subprocess.Popen([\"sleep\", \"999\"]).pid} {os.getpid()} ')"


def pids():
    return list(map(int, Path("pids").read_text().split()))


def in_any_phase(code):
    steps = "".join(f"def {phase}(self): self.at('{phase}')\n" for phase in PHASES)
    return fixture_file(
        f"phase: str = ''\n{steps}def at(self, now):\n if now == self.phase:\n  {code}"
    )


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_any_phase_costs_one_row(fault):
    code, status, cause = FAULTS[fault]
    timeout = 1 if status == "timeout" else 60
    result = measure(in_any_phase(code), QUICK | {"timeout": timeout}, phase=[*PHASES, "never"])
    assert result.case(phase="never").measured
    for phase in PHASES:
        case = result.case(phase=phase)
        raised_in_verify = phase == "verify" and fault in ("raise", "stdin")
        assert case.status == ("wrong" if raised_in_verify else status)
        assert cause in case.reason
        assert not case.metrics
        if fault not in ("_exit", "killed"):  # These leave no trace that tells reset from run.
            assert phase in case.reason.splitlines()[0]
            assert "bench.py" in case.reason
    assert "/microbench/" not in export(result).replace(str(Path.cwd()), "")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_on_import_is_bad_input(fault):
    code, status, cause = FAULTS[fault]
    file = fixture_file("def run(self): pass", top=code)
    error = cli(f"run {file} --timeout {1 if status == 'timeout' else 60}", status=2).stderr
    assert cause in error
    assert "import" in error


def test_a_users_exception_shows_the_users_traceback():
    shown = cli(f"run {fixture_file('def run(self): 1 / 0')}", status=1).stdout
    assert 'bench.py", line 5, in run' in shown
    assert "ZeroDivisionError" in shown


def test_a_flood_of_output_stays_out_of_the_results():
    file = in_any_phase("print('x' * 5_000_000)")
    done = cli(f"run {file} --phase {','.join(PHASES)} {QUICKLY} --format csv")
    assert len(done.stdout.splitlines()) == 6
    assert "printed output" in done.stderr
    assert len(done.stderr) < 2000


@pytest.mark.parametrize("detached", [False, True])
@pytest.mark.parametrize("then", ["pass", "os._exit(1)"])
def test_children_do_not_outlive_their_worker(detached, then):
    code = SPAWN.replace('"])', f'"], start_new_session={detached})')
    assert measure(in_any_phase(f"{code}; {then}"), QUICK, phase=list(PHASES)).ok == (
        then == "pass"
    )
    wait_until(lambda: all(map(gone, pids())))


def test_a_case_is_not_blamed_for_what_another_did():
    body = """
        role: str = ""
        shares_process = True
        def run(self):
            if self.role == "vandal": os.environ["SPOILED"] = "1"
            elif "SPOILED" in os.environ: ctypes.string_at(0)
    """
    result = measure(
        fixture_file(body), QUICK | {"processes": 8, "seed": 1}, role=["vandal", "victim"]
    )
    victim = result.case(role="victim")
    assert (victim.status, len(victim.processes)) == ("ok", 8)
    assert any("not alone" in text for text in victim.warnings)


def hangs_in_the_third_round():
    body = f"""
        def setup(self): {SPAWN.replace('"])', '"], start_new_session=True)')}
        def run(self):
            if len(open("pids").read().split()) == 6: ctypes.PyDLL(None).sleep(999)
    """
    line = f"run {fixture_file(body)} --processes 4 --iterations 2 --json r.json"
    Path("tmp").mkdir()
    process = start(line, env=os.environ | {"TMPDIR": str(Path("tmp").resolve())})
    wait_until(lambda: Path("pids").exists() and len(pids()) == 6)
    return line, process


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_stopped_run_keeps_its_rounds_and_resumes(name):
    line, process = hangs_in_the_third_round()
    process.send_signal(getattr(signal, name))
    shown, errors = process.communicate()
    wait_until(lambda: all(map(gone, pids())) and not any(Path("tmp").iterdir()))
    assert "Traceback" not in errors
    if name != "SIGKILL":
        assert process.returncode == 130
        assert "2 processes" in shown
    partial = load("r.json.journal" if name == "SIGKILL" else "r.json")
    assert partial.interrupted
    assert partial.cases[0].measured

    cli(f"{line} --resume")
    (case,) = load("r.json").cases
    assert len(case.processes) == 4
    assert list(case.samples()[:4]) == list(partial.cases[0].samples())
    assert not Path("r.json.journal").exists()


def test_a_killed_runs_journal_survives_a_new_run_and_a_torn_line():
    line, process = hangs_in_the_third_round()
    process.kill()
    process.communicate()
    with Path("r.json.journal").open("a") as journal:
        journal.write('[0,2,{"fixt')
    assert "r.json.1.journal" in cli(line).stderr
    assert len(load("r.json.1.journal").cases[0].processes) == 2


def test_resume_refuses_other_work():
    file = fixture_file("n: int = 1\ndef run(self): pass")
    cli(f"run {file} {QUICKLY} --json r.json")
    saved = Path("r.json").read_bytes()
    assert "other cases" in cli(f"run {file} --n 2 --json r.json --resume", status=2).stderr
    fixture_file("n: int = 1\ndef run(self): 0")
    assert "bench.py has changed" in cli(f"run {file} --json r.json --resume", status=2).stderr
    assert Path("r.json").read_bytes() == saved


def test_a_closed_pipe_loses_nothing():
    process = start(f"run {fixture_file('def run(self): pass')} {QUICKLY} --json r.json")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)
    assert load("r.json").ok


def test_a_full_stdout_is_named():
    with Path("/dev/full").open("w") as full:
        process = start("list", stdout=full)
        assert process.communicate()[1].strip().endswith("No space left on device")
    assert process.returncode == 1


@pytest.mark.parametrize(
    "option",
    ["--json no/r.json", "--json .", "--json /dev/null", "--json bench.py", "--plot x.gif"],
)
def test_a_bad_output_path_is_found_before_measuring(option):
    file = fixture_file("def run(self): open('ran', 'w')")
    assert option.split()[1] in cli(f"run {file} {option}", status=2).stderr
    assert not Path("ran").exists()
    assert "class Bench" in Path(file).read_text()


def test_a_full_disk_leaves_the_old_file_and_shows_the_result():
    write("r.json", "old")
    done = cli(
        f"run {fixture_file('def run(self): pass')} --processes 2 --iterations 9000 --json r.json",
        status=1,
        env={"TMPDIR": str(Path.cwd())},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert "Can't write r.json: File too large" in done.stderr
    assert "p50" in done.stdout
    assert Path("r.json").read_text() == "old"


def test_a_run_that_measured_nothing_writes_only_to_a_new_path():
    file = fixture_file("def run(self): self.skip('not today')")
    write("old.json", "old")
    assert "left as it was" in cli(f"run {file} --json old.json", status=1).stderr
    assert Path("old.json").read_text() == "old"
    cli(f"run {file} --json new.json", status=1)
    assert load("new.json").cases[0].reason == "not today"


def test_a_python_that_is_not_one():
    for python in ("no-such-python", subprocess.getoutput("which false")):
        with pytest.raises(InputError, match=r"Can't (start|load)"):
            measure(fixture_file("def run(self): pass"), {"python": python})
