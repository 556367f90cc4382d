"""Time and peak memory of each interface as its input grows."""

import os
import shlex
import subprocess
import sys
from time import perf_counter

from common import HERE, MICROBENCH, arguments, find_device, run, scratch
from microbench import load
from microbench.analysis.figures import conclude

args = arguments(__doc__, slow=1)
device = find_device(args.device).index
BUSY, SCALE = f"{HERE / 'busy.py'}:Busy", HERE.parents[1] / "examples" / "kernels" / "scale.cl"


def cost(*words: object) -> str:
    start = perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, usage = os.wait4(subprocess.Popen(list(map(str, words)), **quiet).pid, 0)
    return f"{perf_counter() - start:6.2f} s {usage.ru_maxrss // 1024:4} MB" + " FAILED" * bool(
        status
    )


def row(template: str, sizes: tuple[object, ...]) -> None:
    """One line of `microbench ...` or of Python, with N standing for each size in turn."""
    costs = []
    for size in sizes:
        line = template.replace("{N}", str(size)).replace("BUSY", BUSY).replace("SCALE", str(SCALE))
        python = sys.executable, "-c", f"from microbench import *; {line}"
        costs.append(cost(*python) if "(" in line else cost(*MICROBENCH, *shlex.split(line)))
    print(
        f"{template[:58]:58}", *(f"{n}: {c}" for n, c in zip(sizes, costs, strict=True)), sep=" | "
    )


def reading(sizes: tuple[int, ...], file: str) -> None:
    for line in (
        f"show {file}",
        f"show {file} --format csv",
        f"show {file} --format pyperf",
        f"compare {file} {file}",
        f"report {file}",
        f"load('{file}')",
    ):
        row(line, sizes)


with scratch() as folder:
    os.chdir(folder)
    sys.stdout.reconfigure(line_buffering=True)

    print("Cases")
    sizes = 1, 1000, 10_000
    few = "--processes 6 --iterations 5 --warmup 1 --batch 1"
    row(f"run BUSY --size 9 --copy 1..{{N}} {few} --json c{{N}}.json", sizes)
    row(
        "measure('BUSY', dict(processes=1, iterations=5, warmup=1), size=9, copy=range({N}))", sizes
    )
    row(f"ab 'run BUSY --size 9 --copy 1..{{N}}' 'run BUSY --size 9 --copy 1..{{N}}' {few}", sizes)
    reading(sizes, "c{N}.json")
    job = f"--global n --local 1 -D W=1 --arg n=64 --arg factor=1..{{N}} --device {device}"
    job += " --arg v=random:n"
    row(f"kernel SCALE {job} --no-verify --processes 1 --iterations 1 --warmup 0", (1, 100, 1000))
    plan = (
        "from microbench.engine.workspace import *; from microbench.opencl.kernel.spec import *; "
        "w = open_workspace(); KernelSpec(files='SCALE', budget='all', "
        "global_size='n/W', local='1..100', "
        "defines=dict(W='1..{N}'), args=dict(n='1e6'), pad=True).job(Options()).plan(w.__enter__())"
    )
    row(f"'plan 100 × N kernel cases'; {plan}", (1, 10, 100))

    print("Samples, in each of 10 processes")
    sizes = 100, 100_000, 1_000_000
    row("run BUSY --size 0 --batch 1 --processes 10 --iterations {N} --json s{N}.json", sizes)
    row("measure('BUSY', dict(batch=1, processes=10, iterations={N}), size=0)", sizes)
    reading(sizes, "s{N}.json")
    (folder / "p.json").write_text(
        run(*MICROBENCH, "show", "s100000.json", "--format=pyperf").output
    )
    print(
        "pyperf stats on a million samples:",
        cost(sys.executable, "-m", "pyperf", "stats", "p.json"),
    )

    print("Chains, and lengths of an iteration")
    row(
        f"launch-latency --size {{N}} --device {device} --json l{{N}}.json",
        (1, 100, 10_000, 100_000),
    )
    row("run BUSY --size {N} --json b{N}.json", (0, 10**5, 10**7) + (2 * 10**8,) * args.slow)
    for file in ("l100.json", "b0.json"):
        result, start = load(file), perf_counter()
        conclude(result.cases[0])
        share = (perf_counter() - start) / result.environment["seconds"]
        print(f"Statistics of {file}: {share:.1%} of its run")

    print("Further installed fixtures")
    os.environ["PYTHONPATH"] = str(folder)
    (folder / "many-1.dist-info").mkdir()
    (folder / "many-1.dist-info" / "METADATA").write_text("Name: many\nVersion: 1\n")
    for count in (1, 200):
        entries = "".join(f"f{index} = f{index}:Empty\n" for index in range(count))
        (folder / "many-1.dist-info" / "entry_points.txt").write_text(
            f"[microbench.fixtures]\n{entries}"
        )
        for index in range(count):
            (folder / f"f{index}.py").write_text((HERE / "busy.py").read_text())
        for line in ("list", "--help", "f0 --processes 1"):
            row(line, (count,))
