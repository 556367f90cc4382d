import os
import shlex
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from forked_cli import run_forked
from microbench.analysis.figures import conclude
from microbench.output.wording import put_in_words
from microbench.result.model import Case, Process, Result

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
MICROBENCH = [sys.executable, "-m", "microbench"]
QUICK = {"processes": 1, "iterations": 2, "warmup": 1}
QUICKLY = "--processes 1 --iterations 2 --warmup 1"


def cli(line, status=0, env=None, **how):
    """Run the command line. It must exit as expected, and show no traceback of ours."""
    if env or how:
        words, variables = [*MICROBENCH, *shlex.split(line)], os.environ | (env or {})
        done = subprocess.run(
            words, capture_output=True, text=True, env=variables, timeout=300, **how
        )
    else:
        done = run_forked(shlex.split(line))
    assert status in (done.returncode, None), done.stdout + done.stderr
    assert f'File "{ROOT / "microbench"}' not in done.stdout + done.stderr
    return done


def missing(what):
    """A user's machine may lack it; CI may not."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def start(line, **how):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*MICROBENCH, *shlex.split(line)], **pipes | how)


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def fixture_file(body, name="bench.py", top=""):
    """A file with one fixture, `Bench`, that has this body."""
    head = (
        "import ctypes, os, signal, subprocess, sys, time\nfrom microbench import Fixture, param\n"
    )
    indented = textwrap.indent(textwrap.dedent(body), "    ")
    return str(write(name, f"{head}{top}\nclass Bench(Fixture):\n{indented}\n"))


def install(project, folder="site"):
    """Build and install a project into a folder. Returns the variables that make it visible."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index"]
    subprocess.run([*pip, "--no-build-isolation", "--target", folder, project], check=True)
    return {"PYTHONPATH": str(Path(folder).resolve())}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def made_up_case(level=1000.0, seed=0, processes=10, samples=200, arrays=None, **fields):
    """A case with simulated samples around a level, or with the given arrays."""
    rng = np.random.default_rng(seed)
    if arrays is None:
        offsets = rng.normal(0, 0.003, (processes, 1))
        arrays = level * np.exp(offsets + rng.normal(0, 0.02, (processes, samples)))
    visits = [Process({"host": row}, round=index) for index, row in enumerate(arrays)]
    case = Case(**{"fixture": "made-up", "params": {}, "processes": visits} | fields)
    conclude(case)
    put_in_words(made_up(case))
    return case


def made_up(*cases, **environment):
    return Result(cases=list(cases), environment=environment)
