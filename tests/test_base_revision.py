"""`ab --base`, and the check of what each side imported."""

import mmap
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import microbench
from helpers import ROOT, cli, start, wait_until, write

GATE = "--processes 7 --iterations 1 --warmup 0 --batch 1 --fail-slower 5%"
BENCH = "from made_up_clock import spend\nfrom lib.cost import COST\ndef bench_it(): spend(COST)\n"
FINDER = """
    import importlib.util, sys

    class Finder:
        def find_spec(self, name, path=None, target=None):
            file = {{"lib": "{0}/__init__.py", "lib.cost": "{0}/cost.py"}}.get(name)
            return file and importlib.util.spec_from_file_location(name, file)

    sys.meta_path.insert(0, Finder())
    """


def git(line):
    words = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.run([*words, *shlex.split(line)], check=True, capture_output=True).stdout


@pytest.fixture
def project(program, tmp_path, monkeypatch):
    """Makes a committed project whose package lies in some folder. Returns its module of costs."""
    program("git")
    (tmp_path / "tmp").mkdir()
    (tmp_path / "my project").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.chdir(tmp_path / "my project")

    def make(folder="src"):
        write("pyproject.toml", "")
        write(f"{folder}/lib/__init__.py", "")
        write("bench/b.py", BENCH)
        cost = write(f"{folder}/lib/cost.py", "COST = 10_000")
        for step in ("init -q", "add .", "commit -qm base"):
            git(step)
        return cost

    return make


def environment(install):
    """Options for an interpreter in the project's folder, given a way to install the package."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    (site,) = Path(".venv").resolve().glob("lib/*/site-packages")
    shutil.copy(ROOT / "tests" / "made_up_clock.py", site)
    install(site)
    return f"--python {shlex.quote(str(Path('.venv/bin/python').absolute()))}"


def editable_by_path(folder):
    return lambda site: write(site / "lib.pth", str(Path(folder).resolve()))


def editable_by_table(folder):
    def install(site):
        write(site / "finder.py", FINDER.format(Path(folder, "lib").resolve()))
        write(site / "lib.pth", "import finder")

    return install


def copied(folder):
    return lambda site: shutil.copytree(Path(folder, "lib"), site / "lib")


def gate(command, status, more=""):
    done = cli(f"ab --base HEAD {shlex.quote(command)} {GATE} {more} --json ../r.json", status)
    return microbench.load("../r.json"), done.stderr


@pytest.mark.parametrize(
    ("folder", "install"),
    [("src", copied), (".", copied), ("odd", editable_by_path), ("odd", editable_by_table)],
)
def test_each_side_imports_its_own_code(project, folder, install):
    cost = project(folder)
    python = environment(install(folder))
    cost.write_text("COST = 11_200")
    before = git("status --porcelain"), git("worktree list"), git("for-each-ref")
    result, _ = gate(f"run bench/b.py {python}", 3)
    assert [case.p50.value for case in result.cases] == [10_030, 11_230]
    assert result.environment["base"]["commit"] == git("rev-parse HEAD").decode().strip()
    assert before == (git("status --porcelain"), git("worktree list"), git("for-each-ref"))
    assert not os.listdir("../tmp")  # noqa: PTH208


def test_both_sides_run_the_working_trees_benchmarks(project, monkeypatch):
    project()
    write("bench/b.py", BENCH.replace("(COST)", "(2 * COST)"))
    write("bench/new.py", BENCH.replace("cost import", "newer import"))
    write("src/lib/newer.py", "COST = 1")
    monkeypatch.chdir("bench")
    result, warned = gate("run b.py", 0)
    assert [case.p50.value for case in result.cases] == [20_030] * 2
    assert "working tree's bench/b.py" in warned
    result, warned = gate("run .", 0, "--on p50 --processes 8")
    assert "skipped" in [case.status for case in result.cases]


def test_removing_a_benchmark_does_not_pass_a_gate(project):
    project()
    write("bench/b.py", f"{BENCH}def bench_other(): spend(COST)")
    git("commit -qam two")
    write("bench/b.py", BENCH)
    for command in ("run bench/b.py", "run bench"):
        result, _ = gate(command, 3)
        assert [each.reason for each in result.comparisons] == [None, "missing from B"]
    gate("run bench", 0, "--allow-missing")


def test_a_new_benchmark_excuses_no_other_failure_of_the_base(project):
    project()
    write("bench/old.py", "from lib.cost import COST\ndef bench_it(): assert COST != 10_000")
    git("add .")
    git("commit -qm old")
    write("src/lib/cost.py", "COST = 9_999")
    write("bench/new.py", BENCH)
    result, _ = gate("run bench", 1, "--on p50 --processes 8")
    assert [case.side for case in result.cases if case.status == "failed"] == ["A"]


def test_code_in_the_benchmarks_own_file_is_judged(project):
    project()
    alone = write("bench/b.py", "from made_up_clock import spend\ndef bench_it(): spend(1000)")
    git("commit -qam alone")
    alone.write_text(alone.read_text().replace("1000", "2000"))
    gate(f"run {shlex.quote(str(alone.resolve()))}", 3)


def test_pytest_and_suites_are_commands_too(project):
    cost = project()
    write("bench/s.toml", 'threshold = "5%"\n[[benchmark]]\nfixture = "b.py"')
    git("add .")
    git("commit -qm suite")
    write("bench/s.toml", 'threshold = "90%"\n[[benchmark]]\nfixture = "b.py"')
    write("bench/test_b.py", f"{BENCH}def test_it(benchmark): benchmark(bench_it)")
    cost.write_text("COST = 12_000")
    gate("suite bench/s.toml", 3)
    result = microbench.ab("pytest bench", base="HEAD", options={"processes": 1, "batch": 1})
    assert [case.p50.value for case in result.cases] == [10_030, 12_030]


def test_a_project_that_must_be_built(project):
    project().rename("cost.in")
    write(".gitignore", "cost.py")
    git("add -A")
    git("commit -qm generated")
    write("cost.in", "COST = 15_000")
    result, _ = gate("run bench/b.py", 3, "--build 'cp cost.in src/lib/cost.py'")
    assert [case.p50.value for case in result.cases] == [10_030, 15_030]
    assert not Path("src/lib/cost.py").exists()
    failed = cli("ab --base HEAD 'run bench/b.py' --build 'echo oh no; false'", 1).stderr
    assert "For the base" in failed
    assert "oh no" in failed


@pytest.mark.parametrize("install", [editable_by_path, copied])
def test_checkouts_that_ran_the_same_files_are_an_error(project, install):
    cost = project()
    python = environment(install("src"))
    git("worktree add -q --detach ../old")
    cost.write_text("COST = 90_000")
    sides = [shlex.quote(f"run {at}bench/b.py {python}") for at in ("../old/", "")]
    done = cli(f"ab {' '.join(sides)} {GATE}", 1)
    assert "both imported" in done.stderr
    assert "same" not in done.stdout.split()
    sides = [f"PYTHONPATH={at}src run bench/b.py {python}" for at in ("../old/", "")]
    cli(f"ab {shlex.join(sides)} {GATE}", 3)


def test_bad_input_and_a_kill_leave_nothing(project):
    assert "not a git repository" in cli("ab --base HEAD 'run b.py'", 2).stderr
    project()
    assert "no revision 'nope'" in cli("ab --base nope 'run bench/b.py'", 2).stderr
    assert "one command" in cli("ab --base HEAD 'run a.py' 'run b.py'", 2).stderr
    write("slow.py", "import time\ndef bench_it(): open('../started', 'w'); time.sleep(60)")
    with start("ab --base HEAD 'run slow.py'") as running:
        wait_until(lambda: any(Path("..").glob("**/started")))
        running.send_signal(signal.SIGKILL)
    wait_until(lambda: not any(Path("../tmp").iterdir()))
    assert len(git("worktree list").splitlines()) == 1


def test_compiled_code_needs_a_build(project):
    if not hasattr(mmap, "__file__"):
        pytest.skip("this Python has no extension module to borrow")
    project()
    compiled = Path(mmap.__file__)
    write("src/lib/__init__.py", "try: from . import mmap\nexcept ImportError: pass")
    write(".gitignore", "*.so")
    git("add .")
    git("commit -qm optional")
    shutil.copy(compiled, "src/lib")
    assert "--build" in cli(f"ab --base HEAD 'run bench' {GATE}", 1).stderr
    gate("run bench", 0, shlex.join(["--build", f"cp {compiled} src/lib"]))
    write("src/lib/cost.py", "import nowhere")
    git("commit -qam broken")
    write("src/lib/cost.py", "COST = 1")
    said = cli("ab --base HEAD 'run bench'", 2).stderr
    assert all(words in said for words in ("nowhere", "--build"))


def test_pip_builds_each_side_apart_from_the_users_environment(project):
    cost = project("odd")
    write("setup.py", "import setuptools\nsetuptools.setup(name='x', package_dir={'': 'odd'})")
    git("add .")
    git("commit -qm packaged")
    cost.write_text("COST = 15_000")
    result, _ = gate("run bench", 3, "--build 'pip install --no-index --no-build-isolation .'")
    assert [case.p50.value for case in result.cases] == [10_030, 15_030]
    assert subprocess.run([sys.executable, "-c", "import lib.cost"], capture_output=True).returncode
