"""Which outputs count as right: checks, references, pipelines, and lengths that were guessed."""

import numpy as np
import pytest

from helpers import write
from kernels import reasons, statuses
from microbench import InputError
from microbench.opencl.kernel.reading import keeps_to_own_element, unused

SUMS = """
kernel void sums(global const int *values, global int *partial, int n) {
    int sum = 0;
    for (int i = get_global_id(0); i < n - SHORT; i += get_global_size(0)) sum += values[i];
    partial[get_global_id(0)] = sum;
}
kernel void alone(global const int *values, global int *total, int n) {
    for (int i = 0; i < n; i++) *total += values[i];
}
"""
DATA = {"n": 256, "values": "random:n:1:9"}


def test_a_check_sees_outputs_and_defines_so_partial_sums_are_ranked(tuned):
    def check(values, partial, ITEMS, inputs):
        assert len(partial) == ITEMS
        assert not inputs["partial"].any()
        return partial.sum() == values.sum()

    job = {"kernel": "sums", "global_size": "ITEMS", "args": DATA | {"partial": "zeros:ITEMS"}}
    result = tuned(SUMS, defines={"ITEMS": [8, 16], "SHORT": [0, 1]}, check=check, **job)
    assert statuses(result) == ["ok", "wrong", "ok", "wrong"]
    assert [sorted(ranking.cases) for ranking in result.rankings] == [[0, 2]]
    careless = {"True or False": lambda partial: partial.sum(), "nonsense": lambda partial: None}
    for message, function in careless.items():
        with pytest.raises(InputError, match=message):
            tuned(SUMS, defines={"ITEMS": 8, "SHORT": 0}, check=function, **job)


def test_a_pipeline_is_timed_by_stage_and_ranked_against_one_kernel(tuned, driver):
    result = tuned(
        SUMS,
        driver,
        kernel=["sums(global=G)+sums(partial, total, G, global=1)", "alone(global=1)"],
        defines={"G": [8, 16], "SHORT": 0},
        args=DATA | {"partial": "zeros:G", "total": "zeros:1"},
    )
    assert [len(ranking.cases) for ranking in result.rankings] == [4], reasons(result)
    assert result.cases[0].verification == "baseline; 3 more agree"
    whole, *stages = (
        result.cases[0].samples(n) for n in ("device", "stage 1 sums", "stage 2 sums")
    )
    assert (whole >= stages[0] + stages[1]).all()
    assert result.cases[0].unit("stage 2 sums") == "ns"
    assert [each["global_size"] for each in result.cases[1].recipe["launches"]] == [[16], [1]]


def test_a_reference_kernel_may_have_other_names(tuned):
    source = "kernel void k(global float *y, global const float *x) {"
    source += "y[get_global_id(0)] = x[get_global_id(0)] * V; }"
    right = "kernel void r({}) {{ out[get_global_id(0)] = in[get_global_id(0)] * 2; }}"
    out, given = "global float *out", "global const float *in"
    job = {"global_size": 8, "defines": {"V": [2, 3]}}
    assert statuses(tuned(source, reference=right.format(f"{out}, {given}"), **job)) == [
        "ok",
        "wrong",
    ]
    other = right.format(f"{given}, int spare, {out}")
    named = tuned(source, reference=other, reference_kernel="r(x, 0, out=y)", **job)
    assert statuses(named) == ["ok", "wrong"]
    with pytest.raises(InputError, match="--reference-kernel"):
        tuned(source, reference=right.format(f"{given}, {out}"), **job)


@pytest.mark.parametrize(
    "how", ["writes.cl idle.cl", "idle.cl writes.cl", "idle.cl writes.cl --reference r.py"]
)
def test_a_kernel_that_lacks_an_output_is_wrong(kernel, how):
    write(
        "writes.cl", "kernel void k(global float *x, global float *y) { y[get_global_id(0)] = 2; }"
    )
    write("idle.cl", "kernel void k(global float *x) {}")
    write("r.py", "def reference(y): y[:] = 2")
    result = kernel(f"{how} --global 8", 1)
    assert result.case(file="writes.cl").measured
    assert "it lacks y" in result.case(file="idle.cl").reason


READS = [
    "float sum = 0; for (int c = 0; c < 64; c++) sum += x[i * 64 + c]; y[i] = sum",
    "y[i] = fmax(x[i], x[i + 1])",
    "y[i] = x[i - 1] > 0.99f",
    "y[i] = x[i * 40000]",
    "y[i] += x[i] + 1e-9f * y[i + 64]",
    "y[i] = x[i] + (x[i + 64] - x[i + 65])",
    "y[i] = x[i] + 0 * x[i + 64]",
    "if (x[i + 1] == 12345) y[i] = 0",
]


def test_no_time_comes_from_memory_outside_a_guessed_buffer(tuned):
    bodies = [*READS, "y[i] = x[63 - i]", "y[i] = 1; y[i + 100000] = 0"]
    start = "kernel void k(global const float *x, global float *y) { long i = get_global_id(0);"
    result = tuned([f"{start} {body}; }}" for body in bodies], global_size=64, verify=False)
    assert statuses(result) == ["failed"] * len(READS) + ["ok", "wrong"], reasons(result)
    assert all(
        "whose length was guessed as 64" in reason for reason in filter(None, reasons(result))
    )


@pytest.mark.parametrize(
    ("body", "safe"),
    [
        ("size_t i = get_global_id(0); y[i] = x[i] + x[ get_global_id(0) ];", True),
        ("int i = get_global_id(0); if (i == 3 && i < n) y[0] = x[i];", True),
        ("", True),
        ("int i = get_global_id(0) * 2; x[i] = 0;", False),
        ("int i = get_global_id(0); i += 1; x[i] = 0;", False),
        ("for (int i = get_global_id(0); i < n; i++) x[i] = 0;", False),
        ("int i = get_global_id(0); { int i = 99; x[i] = 0; }", False),
        ("int i = get_global_id(0); vstore4(0, 0, &x[i]);", False),
        ("int i = get_global_id(0); x += 5; x[i] = 0;", False),
        ("helper(x);", False),
        ("x[n] = 0;", False),
    ],
)
def test_only_the_plainest_indexing_is_taken_on_trust(body, safe):
    assert keeps_to_own_element("x", body, "") == safe
    assert not keeps_to_own_element("x", body, "#define AT(k) x[k]")


def test_a_define_that_may_be_pasted_together_is_not_called_unused():
    code = "#define CAT(a, b) a##b\nint x = CAT(TILE_, X) + PLAIN;"
    assert unused(("TILE_X", "TILE_Y", "PLAIN"), code) == ["TILE_Y"]


def test_an_expected_array_may_be_wider_than_its_buffer(tuned):
    source = "kernel void k(global float *y) { y[get_global_id(0)] = 0.1f; }"
    assert tuned(source, global_size=2, expect={"y": np.full(2, 0.1)}).ok
