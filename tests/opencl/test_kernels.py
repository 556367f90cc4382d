"""`microbench kernel`. Some of these kernels hang or stray, so they run on CPU devices only."""

import shlex
from pathlib import Path

import numpy as np
import pytest

from helpers import QUICK, cli, start, wait_until, write
from kernels import AXPY, JOB, statuses
from microbench import load, tune
from microbench.opencl.kernel.axes import axis

FAULTY = """
kernel void negate(global float *out, global const float *in) {
    size_t i = get_global_id(0), last = get_global_size(0) - 1;
    out[i] = FAULT == 1 && i == last ? 7 : FAULT == 7 && i == 3 ? NAN : -in[i];
#if FAULT == 2
    no such statement;
#endif
    if (FAULT == 3) out[i + (1ul << 45)] = 0;
    if (FAULT == 4) for (volatile global float *at = out + i; *at == *at;) *at = 0;
    if (FAULT == 5 && i == last) out[i + 1] += in[i + 1];
    if (FAULT == 8 && i == 0) *(out - 1) = 0;
}
"""


def test_every_iteration_starts_from_the_original_buffers(driver):
    x, y = np.random.default_rng(0).random((2, 64), np.float32)
    result = tune(
        write("axpy.cl", AXPY),
        {"device": driver, "processes": 2, "iterations": 5},
        global_size="n/W",
        local=[4, 8],
        defines={"W": [1, 2, 4]},
        args={"n": 64, "a": 2.0, "x": x, "y": y},
        expect={"y": y + 2 * x},
        bytes="12*n",
    )
    assert [case.verification for case in result.cases] == ["matches --expect"] * 6
    assert result.case(W=2, local=8).work == {"bytes": 768}
    assert len(result.rankings[0].cases) == 6


def test_every_fault_keeps_its_row(kernel, driver):
    write("faulty.cl", FAULTY)
    result = kernel("faulty.cl --global 256 -D FAULT=0..8 --timeout 4", 1, driver)
    expected = "ok wrong failed crashed timeout wrong ok wrong wrong"
    assert statuses(result) == expected.split()
    reasons = [case.reason for case in result.cases]
    assert "out[255] is 7.0" in reasons[1]
    assert "--job-define FAULT" in reasons[1]
    assert "faulty.cl:6:5" in reasons[2].splitlines()[0]
    assert "past the end of out" in reasons[5]
    assert "out[3] is nan" in reasons[7]
    assert "before the start of out" in reasons[8]
    assert sorted(result.rankings[0].cases) == [0, 6]


def test_the_baseline_is_the_first_clean_case_in_declared_order(kernel):
    write("faulty.cl", FAULTY)
    result = kernel("faulty.cl --global 256 -D FAULT=2,5,6,1,0", 1)
    assert statuses(result) == ["failed", "wrong", "ok", "wrong", "ok"]
    assert result.cases[2].verification == "baseline; 1 more agrees"


def test_cases_with_nothing_to_compare_with_are_unverified(kernel):
    write("faulty.cl", FAULTY)
    for line in ("-D FAULT=1", "-D FAULT=0,1 --job-define FAULT", "-D FAULT=0,1 --no-verify"):
        result = kernel(f"faulty.cl --global 256 {line}")
        assert all(case.verification.startswith("unverified") for case in result.cases)


def test_files_as_people_save_them(kernel, driver):
    Path("dir é/in c").mkdir(parents=True)
    Path("dir é/bom.cl").write_bytes(("\ufeff" + AXPY).replace("\n", "\r\n").encode())
    Path("dir é/latin.cl").write_bytes(("// durée" + AXPY).encode("latin-1"))
    write("dir é/header.cl", '#include "in c/a.h"\n' + AXPY.replace("* a", "* a * ONE"))
    write("dir é/in c/a.h", "#include <b.h>")
    write("else where/b.h", "#define ONE 1")
    line = f"axpy.cl 'dir é' -I 'else where' -D W=2 {JOB}"
    assert statuses(kernel(line, 0, driver)) == ["ok"] * 4

    write("else where/b.h", "#define ONE 2")
    assert "b.h has changed" in kernel(f"{line} --resume", 2, driver)
    line = line.replace("'dir é'", "'dir é/header.cl'")
    assert statuses(kernel(line, 1, driver)) == ["ok", "wrong"]
    write("else where/b.h", "\n#error spoiled")
    assert "else where/b.h:2" in kernel(line, 1, driver).cases[1].reason


def test_arguments_of_every_kind(driver):
    source = """
        typedef double real;
        kernel void k(global real *out, constant short *table, local float4 *room, float3 v,
                      uchar small, long big, real r, global const int2 *pairs) {
            room[get_local_id(0)] = v.xyzz;
            size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
            out[i] = room[get_local_id(0)].z + table[1] + small + (real)big + r + pairs[i].y;
        }
    """

    def reference(table, v, small, big, r, pairs):
        return float(v[2] + table[1] + small) + float(big) + r + pairs[:, 1]

    args = {"table": "random:2:-5:-1", "room": "local:local", "v": (1, 2, 3)}
    result = tune(
        write("k.cl", source),
        QUICK | {"device": driver},
        global_size=(4, 2),
        local=(2, 1),
        args=args | {"small": 255, "big": "2^40", "r": 0.25},
        reference=reference,
        rtol=0,
    )
    assert result.cases[0].verification == "matches the reference", result.cases[0].reason


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("a=2.0", "a=1e39", "a=1e39 does not fit its type, float"),
        ("n=64", "n=2^31", "does not fit its type, int"),
        ("--arg a=2.0", "", "a needs a value"),
        ("a=2.0", "alpha=2.0", "alpha is not in the signature"),
        ("a=2.0", "a=2.0 --arg z=1", "Unknown argument 'z'"),
        ("--arg x=random:n", "", "x is a global buffer"),
        ("x=random:n", "x=doubles.npy", "holds float64, but x needs float32"),
        ("x=random:n", "x=local:n", "x is a global buffer"),
        ("a=2.0", "a=2.0 --type x=int", "--type x"),
    ],
)
def test_a_bad_argument_shows_the_signature(kernel, old, new, message):
    np.save("doubles.npy", np.zeros(64))
    error = kernel(f"axpy.cl -D W=1 {JOB.replace(old, new)}", 2)
    assert message in error
    assert "axpy(global float *y, global const float *x, float a, int n)" in error


def test_picking_a_kernel(kernel):
    write("k.cl", "typedef int cell; kernel void a(global cell *x) {} kernel void b() {}")
    assert "--kernel: a, b" in kernel("k.cl --global 4", 2)
    result = kernel(f"k.cl axpy.cl --kernel a,b,axpy -D W=1 {JOB} --type cell=int")
    assert statuses(result) == ["ok", "ok", "skipped", "skipped", "skipped", "ok"]


def test_references_and_tolerances(kernel):
    line = f"axpy.cl -D W=1,2 {JOB}"
    write("in_place.py", "def reference(y, x, a):\n    y += a * x")
    write("off.py", "def f(y, x, a):\n    return {'y': (y + a * x) * 1.001}")
    write("raises.py", "def f(y):\n    raise KeyError('mine')")
    write("same.cl", AXPY.replace("W", "1"))
    assert kernel(f"{line} --reference in_place.py").ok
    assert kernel(f"{line.replace('1,2', '2,4')} --reference same.cl --reference-global n").ok
    assert statuses(kernel(f"{line} --reference off.py", 1)) == ["wrong"] * 2
    assert kernel(f"{line} --reference off.py:f --rtol 0.01").ok
    assert 'raises.py", line 2' in kernel(f"{line} --reference raises.py", 2)


def test_variants_with_other_buffers_never_win_unchecked(kernel):
    fill = "kernel void k(global float *{}) {{ {}[get_global_id(0)] = {}; }}"
    write("good.cl", fill.format("y", "y", 1))
    write("scratch.cl", fill.format("y, global int *spare", "y", 2))
    write("renamed.cl", fill.format("z", "z", 3))
    result = kernel("good.cl scratch.cl renamed.cl --global 8 --local 4,8", 1)
    assert statuses(result) == ["ok", "ok", "wrong", "wrong", "ok", "ok"]
    assert [sorted(ranking.cases) for ranking in result.rankings] == [[0, 1], [4, 5]]
    assert "ranked apart" in " ".join(result.cases[0].warnings)


def test_an_output_that_the_reference_lacks_is_named(kernel):
    write("k.cl", "kernel void k(global int *y, global int *z) { *y = 1; *z = -1; }")
    write("part.py", "def reference(): return {'y': [1]}")
    write("big.py", "def reference(): return {'y': [2**32 + 1]}")
    assert "also writes z" in kernel("k.cl --global 1 --reference part.py").cases[0].warnings[0]
    assert "does not give z" in kernel("k.cl --global 1 --reference part.py --output y,z", 2)
    assert "do not fit int32" in kernel("k.cl --global 1 --reference big.py", 2)


def test_sizes_that_follow_the_local_size(kernel):
    write("k.cl", "kernel void k(global int *y, local int *t) { y[get_group_id(0)] = 1; }")
    line = "k.cl --global 48 --arg y=zeros:48/local --arg t=local:local"
    assert "Add --local" in kernel(line, 2)
    result = kernel(f"{line} --local auto --reference k.cl")
    assert [case.params["local"] for case in result.cases if case.measured] == [8, 16]


def test_the_padding_of_three_lanes_is_ignored(kernel):
    write("k.cl", "kernel void k(global float3 *y) { *(global float4 *)y = (float4)(1, 2, 3, V); }")
    write("three.py", "def reference(): return [[1, 2, 3]]")
    assert kernel("k.cl --global 1 -D V=4,5 --reference three.py").ok


def test_headers_named_by_a_macro_or_a_build_option_count_as_sources(kernel):
    write("k.cl", '#define NAME "h.h"\n#include NAME\nkernel void k() {}')
    header = write("inc/h.h", "")
    result = kernel("k.cl --global 1 --build-option '-I inc'")
    assert str(header.resolve()) in result.environment["sources"]


def test_large_outputs_are_compared_to_their_last_byte(tuned):
    source = "kernel void k(global uchar *y) { y[0] = 1; y[N - 1] = V; }"
    defines = {"N": 2**20 + 3, "V": [1, 2, 1.0]}
    result = tuned(source, global_size=1, defines=defines, args={"y": "zeros:N"})
    assert statuses(result) == ["ok", "wrong", "ok"]


def test_tiny_outputs_are_not_all_taken_as_equal(kernel):
    write("k.cl", "kernel void k(global float *y) { y[get_global_id(0)] = K * 1e-20f; }")
    assert statuses(kernel("k.cl --global 4 -D K=1,2", 1)) == ["ok", "wrong"]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("--global 1Mi --local 1Mi", "local size of 1,048,576 in dimension 0"),
        ("--global 1Kix1Ki --local 1Kix1Ki", "work-group of 1,048,576 items"),
        ("--global 1x1x1x1", "4 dimensions"),
        ("--global 64 --local 16 -D REQUIRED", "requires 8x1x1"),
        ("--global 64 --local 48", "48 does not divide global size 64"),
        ("--global 64/D -D D=3", "not a whole number"),
        ("--global 64 --arg room=local:1Gi", "4,294,967,296 bytes of local memory"),
        ("--global 64 --arg x=zeros:2^45", "the device's limit"),
    ],
)
def test_limits_are_checked_before_launch(kernel, line, reason):
    attribute = "#ifdef REQUIRED\n__attribute__((reqd_work_group_size(8, 1, 1)))\n#endif\n"
    write("k.cl", attribute + "kernel void k(global int *x, local int *room) {}")
    (case,) = kernel(f"k.cl {line} {'' if 'room' in line else '--arg room=local:1'}", 1).cases
    assert (case.status, reason in case.reason) == ("skipped", True), case.reason


def test_padding_and_automatic_local_sizes(kernel):
    result = kernel(f"axpy.cl -D W=3 {JOB} --local auto --pad --where 'local <= 32'")
    assert [case.params["local"] for case in result.cases] == [8, 16, 32, "driver"]
    assert statuses(result) == ["ok"] * 4


def test_zipped_values_advance_together(kernel):
    result = kernel(f"axpy.cl -D W=1,2 {JOB} --local 4,8 --zip W,local")
    assert [(case.params["W"], case.params["local"]) for case in result.cases] == [(1, 4), (2, 8)]


def test_defines_keep_the_meaning_that_they_have_in_c():
    values = axis("-D V", "1,1.0,1e3,2^4,0100,2.f,int")
    assert repr(values) == repr([1, 1.0, "1e3", 16, "0100", "2.f", "int"])


GRIND = """
kernel void grind(global uint *out, uint zero) {
    uint x = 1;
    for (int i = 0; i < STEPS; i++) x = (x ^ x >> 7) * 2654435761u;
    out[0] = x * zero;
}
"""


def test_tuning_drops_the_slow_survives_a_kill_and_reruns_its_winner(cpu):
    write("grind.cl", GRIND)
    grid = "--global 1 --arg zero=0 -D STEPS=1k,1M,2M -D COPY=1..3"
    line = f"kernel grind.cl {grid} --device {cpu} --iterations 3 --precision 900% --json r.json"
    process, journal = start(line), Path("r.json.journal")
    wait_until(lambda: journal.exists() and journal.read_text().count("\n") > 4)
    process.kill()
    process.communicate()
    before = {case.name: case for case in load(journal).cases if case.measured}

    assert "Winner: grind.cl STEPS=1000" in cli(f"{line} --resume").stdout
    result = load("r.json")
    dropped = [case for case in result.cases if case.stopped == "dropped"]
    finalists = [case for case in result.cases if case.finalist]
    assert [case.params["STEPS"] for case in finalists] == [1000] * 3
    assert len(dropped) == 6
    assert min(p.round for c in finalists for p in c.processes) > dropped[0].processes[0].round
    assert all(len(case.processes) >= 10 for case in finalists)
    for case in dropped:
        assert (
            case.name not in before or case.processes[0].pid == before[case.name].processes[0].pid
        )
    rerun = shlex.split(result.rankings[0].command)[1:]
    cli(f"{shlex.join(rerun)} --processes 1 --json again.json")
    assert load("again.json").cases[0].params == result.cases[result.rankings[0].cases[0]].params
