"""Searching a kernel's grid, T1 jobs, and what is made of the winners."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import QUICKLY, cli, missing, write
from kernels import AXPY, JOB
from microbench import export, load
from microbench.output.charts import overview

PLAIN_PYOPENCL = """
import json, numpy as np, pyopencl as cl
winner = json.load(open("winners.json"))["winners"][-1]
(device,) = [d for p in cl.get_platforms() for d in p.get_devices() if d.name == winner["device"]]
queue = cl.CommandQueue(context := cl.Context([device]))
source = winner["preamble"] + "".join(open(file).read() for file in winner["files"])
(launch,) = winner["launches"]
kernel = cl.Kernel(cl.Program(context, source).build(winner["build_options"]), launch["kernel"])
y = np.ones(winner["job"]["n"], np.float32)
flags = cl.mem_flags.COPY_HOST_PTR
buffers = [cl.Buffer(context, flags, hostbuf=y) for _ in "yx"]
scalars = np.float32(2), np.int32(len(y))
kernel(queue, launch["global_size"], launch["local_size"], *buffers, *scalars)
cl.enqueue_copy(queue, y, buffers[0])
print(len(y), set(y.tolist()))
"""
USES_THE_HEADER = """
#include <stdio.h>
#include "winners.h"
int main(void) {
    const struct microbench_winner *w = &microbench_winners[MICROBENCH_WINNER_COUNT - 1];
    printf("%s|%s|%s=%g|%zu", w->device, w->build_options, w->sizes[1].name, w->sizes[1].value,
           w->launches[0].global_size[0]);
}
"""


def test_each_size_has_the_budget_and_the_output_says_so(kernel):
    line = f"axpy.cl -D W=1,2,3 --local 1..64 {JOB.replace('n=64', 'n=64,128')} --budget 4"
    result = kernel(line)
    assert [[result.cases[i].params["n"] for i in s.cases] for s in result.searches] == [
        [64] * 4,
        [128] * 4,
    ]
    assert [search.size for search in result.searches] == [13, 14]
    assert "Tried 4 of 13 configurations of axpy.cl n=64, by guided search" in export(
        result, "table"
    )
    assert "--budget" not in result.rankings[0].command
    assert [c.name for c in kernel(f"{line} --resume").cases] == [c.name for c in result.cases]
    assert "other cases or settings" in kernel(f"{line.replace('1,2,3', '1,2')} --resume", 2)


def test_bad_input_in_a_search_leaves_no_file(kernel):
    assert "a needs a value" in kernel("axpy.cl -D W=1,2,4 --global 64 --arg n=64 --budget 2", 2)
    assert not list(Path().glob("r.json*"))


def test_a_t1_job_in_a_suite(quick_cpu):
    write("job/axpy.cl", AXPY)
    vector = {"Type": "float", "MemoryType": "Vector", "Size": "ProblemSize[0] + 0 * max(W)"}
    job = {
        "ConfigurationSpace": {
            "TuningParameters": [
                {"Name": "W", "Type": "int", "Values": "[2**i for i in range(3)]"},
                {"Name": "block_size_x", "Type": "int", "Values": "[4, 8, 16]"},
            ],
            "Conditions": [{"Expression": "W in [1, 2] or block_size_x == 4", "Parameters": []}],
        },
        "Search": {"Name": "random_sample"},
        "Budget": [{"Type": "ConfigurationCount", "BudgetValue": 3}],
        "KernelSpecification": {
            "Language": "OpenCL",
            "KernelName": "axpy",
            "KernelFile": "axpy.cl",
            "LocalSize": {"X": "block_size_x", "Y": "1"},
            "GlobalSize": {"X": "0"},
            "ProblemSize": [100],
            "GridDivX": ["block_size_x", "W"],
            "Arguments": [
                {"Name": "out", "FillType": "Constant", "FillValue": 1.5, **vector},
                {"Name": "in", "FillType": "Constant", "FillValue": 2, **vector},
                {"Name": "scale", "Type": "float", "MemoryType": "Scalar", "FillValue": 0.25},
                {"Name": "count", "Type": "int32", "MemoryType": "Scalar", "FillValue": 100},
            ],
            "ReferenceArguments": [
                {"Name": "r", "TargetName": "out", "FillType": "Constant", "FillValue": 2}
            ],
        },
    }
    Path("job/t1.json").write_text("\ufeff" + json.dumps(job))
    write("job/suite.toml", '[[benchmark]]\n[benchmark.kernel]\nfiles = "t1.json"')
    cli(f"suite job/suite.toml --device {quick_cpu} {QUICKLY} --json r.json")
    result = load("r.json")
    assert [case.verification for case in result.cases] == ["matches --expect"] * 3
    assert [(search.strategy, search.size) for search in result.searches] == [("random", 7)]

    job["ConfigurationSpace"]["TuningParameters"][0]["Values"] = "__import__('os').getpid()"
    Path("job/t1.json").write_text(json.dumps(job))
    assert "can't work out" in cli("kernel job/t1.json", 2).stderr


def test_exported_winners_build_and_run_without_microbench(kernel, cpu):
    write("in c/one.h", "#define ONE 1")
    write(
        "k.cl", '#include "in c/one.h"\n' + AXPY.replace("int k", "T k").replace("* a", "* a * ONE")
    )
    job = JOB.replace("--arg n=64", "") + " --arg n=64,128 --local 8"
    result = kernel(f"k.cl -D W=2,4 -D 'T=unsigned int' {job}", 0, cpu)
    write("winners.json", cli("show r.json --format winners").stdout)
    winners = json.loads(Path("winners.json").read_text())["winners"]
    assert {w["name"] for w in winners} == {result.cases[r.cases[0]].name for r in result.rankings}
    done = subprocess.run([sys.executable, "-c", PLAIN_PYOPENCL], capture_output=True, text=True)
    assert done.stdout == "128 {3.0}\n", done.stderr

    write("winners.h", export(result, "header"))
    compiler = shutil.which("cc") or missing("a C compiler")
    subprocess.run([compiler, "-Wall", "-Werror", write("main.c", USES_THE_HEADER)], check=True)
    printed = subprocess.run(["./a.out"], capture_output=True, text=True).stdout
    last = winners[-1]
    assert (
        printed == f"{last['device']}|{last['build_options']}|n=128|{128 // last['defines']['W']}"
    )


def test_rates_as_shares_of_the_measured_ceilings(kernel):
    result = kernel(f"axpy.cl -D W=1,2 {JOB} --bytes 12*n --operations 2*n --ceilings")
    case, peaks = result.cases[0], result.cases[2:]
    assert case.ceilings == {
        work: max(each.rates[work].value for each in peaks if work in each.rates)
        for work in ("bytes", "operations")
    }
    share = case.rates["bytes"].value / case.ceilings["bytes"]
    assert f"{100 * share:.3g}%" in export(result, "table")
    title, chart = next(overview(result))
    roof, points, _ = chart.axes[0].lines
    assert title.startswith("Roofline")
    assert max(roof.get_ydata()) == pytest.approx(case.ceilings["operations"])
    assert list(points.get_xdata()) == pytest.approx([1 / 6] * 2)
