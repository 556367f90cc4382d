"""Runs on a real Dask scheduler, with workers on loopback that each have a folder of their own."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from distributed import Client

import microbench
from helpers import QUICK, QUICKLY, cli, gone, start, wait_until, write

LOGGING = """
    import os, time
    from pathlib import Path
    from microbench import Fixture, param

    class Nap(Fixture):
        job: str = "a"
        way: int = param(1, variant=True)
        log: str = ""
        data: Path | None = None

        def setup(self):
            self.began = time.monotonic()
            if self.log:
                Path(self.log.removeprefix("at "), str(os.getpid())).touch()

        def run(self): time.sleep(0.002 * self.way)
        def metrics(self): return {"began": self.began, "now": time.monotonic()}
"""


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        words = (
            "--host",
            "127.0.0.1",
            "--port",
            "0",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        )
        self._start("scheduler", "scheduler", *words, "--scheduler-file", folder / "address")
        wait_until(
            lambda: (folder / "address").exists() and "}" in (folder / "address").read_text()
        )
        self.address = json.loads((folder / "address").read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def _start(self, name, *words, **variables):
        (home := self.folder / f"{name}-{len(self.processes)}").mkdir()
        variables = {n: v for n, v in os.environ.items() if "NUM_THREADS" not in n} | variables
        variables |= dict.fromkeys(("TMPDIR", "XDG_CACHE_HOME"), str(home))
        words = [sys.executable, "-m", "dask", *map(str, words)]
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        self.processes.append(
            subprocess.Popen(words, cwd=home, env=variables, process_group=0, **quiet)
        )
        return self.processes[-1]

    def add(self, *machines):
        count, local = len(self.client.nthreads()), ("--host", "127.0.0.1", "--no-dashboard")
        # With the folder in its name, no other test's machine is taken for this one.
        names = [f"{name}-{self.folder.parent.name}" for name in machines]
        added = [
            self._start(n, "worker", self.address, *local, MICROBENCH_MACHINE=n) for n in names
        ]
        self.client.wait_for_workers(count + len(machines), 60)
        return added

    def close(self):
        self.client.close()
        for process in self.processes:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two machines, of which the first has two workers."""
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    cluster.add("one", "one", "two")
    yield cluster
    cluster.close()


def machines(case):
    return {process.machine.partition("-")[0] for process in case.processes}


def test_groups_are_spread_whole_and_a_machine_times_one_thing(cluster):
    write("nap.py", LOGGING)
    line = "run nap.py --job a,b,c,d --way 1,2 --processes 2 --iterations 2"
    cli(f"{line} --cluster {cluster.address} --json r.json")
    result = microbench.load("r.json")
    assert [case.name for case in result.cases[:3]] == [
        "Nap job=a way=1",
        "Nap job=a way=2",
        "Nap job=b way=1",
    ]
    homes = [
        set.union(*(machines(result.cases[i]) for i in each.cases)) for each in result.rankings
    ]
    assert sorted(map(sorted, homes)) == [["one"], ["one"], ["two"], ["two"]]
    assert {result.cases[each.cases[0]].params["way"] for each in result.rankings} == {1}
    visits = [
        process for case in result.cases for process in case.processes if "one" in process.machine
    ]
    spans = sorted((each.samples["began"][0], each.samples["now"][-1]) for each in visits)
    assert sorted(sum(spans, ())) == list(sum(spans, ()))
    assert list(result.environment["sources"]) == [str(Path("nap.py").resolve())]
    assert not Path("r.json.journal").exists()


def test_files_travel_and_dasks_variables_do_not(cluster):
    write("project/helper.py", "from package.inner import FACTOR")
    write("project/package/__init__.py", "")
    write("project/package/inner.py", "FACTOR = 2")
    write("project/table.txt", "beside")
    write("project/passwords.txt", "")
    write("project/private/notes.txt", "")
    write("project/tables/one.txt", "")
    write("inputs/given.txt", "given")
    write(
        "project/b.py",
        """
        import os, helper, microbench
        from pathlib import Path

        def bench_it(data: Path, out: Path = microbench.param(output=True), api_token: str = ""):
            here = Path(__file__).parent
            assert "cluster" in str(here) and "cluster" in str(data.resolve())
            assert not any(each.startswith(("pass", "priv")) for each in os.listdir(here))
            kind = "private"
            assert (here / "tables").exists()
            assert not {"PYTHONHASHSEED", "OMP_NUM_THREADS"} & {*os.environ}
            out.write_text(data.read_text() + (here / "table.txt").read_text() * helper.FACTOR)
        """,
    )
    given = {
        "data": Path("inputs/given.txt").resolve(),
        "out": "inputs/out.txt",
        "api_token": "xyzzy" * 20,
    }
    result = microbench.measure("project/b.py", QUICK | {"cluster": cluster.address}, **given)
    assert result.ok, result.cases[0].reason
    assert Path("inputs/out.txt").read_text() == "givenbesidebeside"
    assert "xyzzy" not in microbench.export(result, "json")
    write("near.py", "")
    setup = "import near; text = open('inputs/given.txt').read()"
    assert microbench.timeit("text", setup=setup, options=QUICK | {"cluster": cluster.address}).ok


def test_resuming_keeps_the_figures_of_a_machine_that_has_gone(cluster):
    line = f"clock {QUICKLY} --cluster {cluster.address} --each-machine --json r.json"
    cli(line)
    result = microbench.load("r.json")
    result.cases[0].machine, result.interrupted = "gone", True
    microbench.save(result, "r.json")
    assert "machines: gone" in cli(f"{line} --resume", 2).stderr
    assert len(microbench.load("r.json").cases) == len(result.cases)


def test_each_machine_comparisons_pytest_and_code_on_the_spot(cluster):
    write("nap.py", LOGGING)
    options = {"cluster": cluster.address, "processes": 7, "iterations": 1, "warmup": 0}
    result = microbench.ab(
        "run nap.py", "run nap.py --way 9", options=options | {"each_machine": True}
    )
    assert [each.verdict for each in result.comparisons] == ["slower"] * 2
    assert [machines(case) for case in result.cases] == [{"one"}, {"one"}, {"two"}, {"two"}]
    assert len({case.name for case in result.cases}) == 4
    write(
        "bench/test_it.py",
        "def test_a(benchmark): benchmark(int)\ndef test_b(benchmark): benchmark(str)",
    )
    result = microbench.run_pytest("bench", options=QUICK | {"cluster": cluster.address})
    assert [machines(case) for case in result.cases] == [{"one"}, {"two"}]
    assert microbench.measure(lambda: len(options), QUICK | {"cluster": cluster.address}).ok


def test_a_search_is_shared_and_its_finalists_meet_on_one_machine(cluster):
    text = "def bench_it(data: Path, way: int = microbench.param(0, variant=True)):"
    write(
        "s.py", f"import time, microbench\nfrom pathlib import Path\n{text} time.sleep(way / 1e4)"
    )
    options = {"cluster": cluster.address, "budget": 24, "max_time": 2}
    result = microbench.measure("s.py", options, data=Path("s.py").resolve(), way=range(60))
    finalists = [case for case in result.cases if case.stopped != "dropped"]
    assert len(set.union(*map(machines, finalists))) == 1
    assert set.union(*map(machines, result.cases)) == {"one", "two"}
    assert result.ok
    assert len(result.searches[0].cases) == len(result.cases) > 12


@contextmanager
def midway(cluster, processes, more="", count=3):
    """Gives a run that has saved some rounds, and its command. It has whole paths and a secret."""
    write("nap.py", LOGGING)
    Path("log").mkdir(exist_ok=True)
    line = f"run nap.py --job a,b,c --log 'at {Path('log').resolve()}' --cluster {cluster.address}"
    line += f" --processes {processes} --iterations 30 --json r.json {more}"
    line += f" --data {Path('nap.py').resolve()} --env LD_LIBRARY_PATH={Path('log').resolve()}"
    line += f" --env HERE={Path('log').resolve()} --env MY_TOKEN=first"

    def saved():
        cases = microbench.load("r.json.journal").cases if Path("r.json.journal").exists() else []
        return len(cases) == count and all(case.processes for case in cases)

    with start(line) as running:
        wait_until(saved)
        yield running, line


def test_ctrl_c_leaves_nothing_running_and_the_run_resumes(cluster):
    with midway(cluster, 12) as (running, line):
        running.send_signal(signal.SIGINT)
        assert running.wait() == 130
    families = (psutil.Process(each.pid).children(recursive=True) for each in cluster.processes)
    assert not [
        each for family in families for each in family if "microbench" in str(each.cmdline()[1:])
    ]
    assert all(gone(int(file.name)) for file in Path("log").iterdir())
    before = [[each.pid for each in case.processes] for case in microbench.load("r.json").cases]
    assert "a hidden value" in cli(f"{line.replace('=first', '=other')} --resume", 2).stderr
    cli(f"{line} --resume")
    after = [[each.pid for each in case.processes] for case in microbench.load("r.json").cases]
    assert [pids[: len(kept)] for pids, kept in zip(after, before, strict=True)] == before
    assert list(map(len, after)) == [12] * 3


def test_a_lost_worker_costs_only_its_unfinished_round(cluster):
    (third,) = cluster.add("three")
    with midway(cluster, 12) as (running, _):
        for each in [third, *psutil.Process(third.pid).children()]:
            each.kill()
        assert running.wait() == 0, running.stderr.read()
    result = microbench.load("r.json")
    assert [len(case.processes) for case in result.cases] == [12] * 3
    assert sorted(len(machines(case)) for case in result.cases) == [1, 1, 2]
    assert "was lost" in result.warnings[-1]
    wait_until(lambda: not any(cluster.folder.glob("three*/microbench-*")))


def test_the_other_machines_finish_when_one_is_lost_for_good(cluster):
    (fourth,) = cluster.add("four")
    with midway(cluster, 5, "--each-machine", count=9) as (running, _):
        for each in [fourth, *psutil.Process(fourth.pid).children()]:
            each.kill()
        assert (running.wait(), "lost four" in running.stderr.read()) == (1, True)
    cases = microbench.load("r.json").cases
    assert [len(case.processes) for case in cases if machines(case) != {"four"}] == [5] * 6
    assert all(case.processes for case in cases)


def test_a_cluster_that_can_not_serve_says_why(cluster, monkeypatch):
    monkeypatch.setattr("microbench.engine.cluster.task.release", lambda: "9.9")
    with pytest.raises(microbench.MicrobenchError, match=r"needs microbench 9\.9"):
        microbench.measure("clock", {"cluster": cluster.address})
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        said = cli(f"clock {QUICKLY} --cluster 127.0.0.1:{closed.getsockname()[1]}", 1).stderr
    assert "Can't reach" in said
    assert "needs certificates" in cli(f"clock --cluster tls{cluster.address[3:]}", 2).stderr
    assert "needs --cluster" in cli("clock --each-machine", 2).stderr
